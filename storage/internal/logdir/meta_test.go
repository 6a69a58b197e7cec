package logdir

import "testing"

func TestAnyClusterIDIsReadBack(t *testing.T) {
	for _, id := range []string{"MkU3OEVBNTcwNTJENDM2Qk", `a\b"c`, "a\nnode.id=9", "${HOME}", "Sázava 🌊", " x", "a\x01\v"} {
		want := Meta{Level: 2, ClusterID: id, StoreID: "s", NodeID: 3, DirectoryID: "-d", BrokerEpoch: 1 << 40}
		if got, err := decodeMeta(want.encode()); err != nil || got != want {
			t.Errorf("%q gave %+v, %v", id, got, err)
		}
	}
}
