package controller

import (
	"testing"

	"sazava/controller/keys"
	"sazava/internal/metadata"
)

// foundedByFirstRelease gives the cluster that release's identity, and a broker 9 that is down.
func foundedByFirstRelease(t *testing.T) *cluster {
	c := newCluster(t, 0)
	for key, value := range map[string]string{
		keys.ClusterKey:  `{"version":1,"cluster_id":"c","store_id":"s"}`,
		keys.KnownKey(9): `{"version":1,"endpoints":[],"directory":"d","process":"p","since":1}`,
	} {
		_, err := c.etcd.Put(c.ctx, "/sazava"+key, value)
		must(t, err)
	}
	return c
}

func TestLevelWaitsForABrokerThatIsDown(t *testing.T) {
	c := foundedByFirstRelease(t)
	n := c.start(1, disk{id: "a"})
	must(t, n.tryToRaiseLevel())
	if got := n.Latest().Level(); got != metadata.Level1 {
		t.Fatalf("the level is %d while a broker of the first release is known", got)
	}
	must(t, n.UnregisterBroker(c.ctx, 9))
	c.eventually("the level rises", func() bool { return n.Image().Level() == metadata.NewestLevel })
}

func TestLevelBeyondThisReleaseIsRefused(t *testing.T) {
	c := newCluster(t, 0)
	_, err := c.etcd.Put(c.ctx, "/sazava"+keys.ClusterKey, keys.Cluster{ClusterID: "c", StoreID: "s", Level: metadata.NewestLevel + 1}.Value())
	must(t, err)
	_, err = c.open(1)
	wantMention(t, err, "run a newer release")
	if keys := c.keys("/"); len(keys) != 1 {
		t.Errorf("the refused node wrote: %v", keys)
	}
}
