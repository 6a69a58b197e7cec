package etcdnode

import (
	"reflect"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

func TestHealthTellsALostMemberFromALostQuorum(t *testing.T) {
	led, alone := &pb.StatusResponse{Leader: 1}, new(pb.StatusResponse)
	full := &pb.StatusResponse{Leader: 1, Errors: []string{"memberID:1 alarm:NOSPACE "}}
	for name, c := range map[string]struct {
		states   []*pb.StatusResponse
		readable bool
		want     Health
	}{
		"sound":       {[]*pb.StatusResponse{led, led, led}, true, Health{}},
		"one dead":    {[]*pb.StatusResponse{led, nil, led}, true, Health{Down: []string{"b"}}},
		"one cut off": {[]*pb.StatusResponse{led, led, alone}, true, Health{Down: []string{"c"}}},
		"two dead":    {[]*pb.StatusResponse{alone, nil, nil}, false, Health{Down: []string{"b", "c"}, NoQuorum: true}},
		"all dead":    {[]*pb.StatusResponse{nil, nil, nil}, false, Health{Down: []string{"a", "b", "c"}, Unreachable: true}},
		"full":        {[]*pb.StatusResponse{full, led, led}, true, Health{OutOfSpace: true}},
	} {
		got := judge([]string{"a", "b", "c"}, c.states, c.readable)
		if got.versions = nil; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestOnlyKnownVersionsAreTrustedWithProgress(t *testing.T) {
	for version, want := range map[string]bool{
		"": false, "nightly": false, "3.3.40": false, "3.4.23": false, "3.5.7": false, "3.5.0-beta.4": false,
		"3.4.31": true, "3.5.13": true, "3.6.0-rc.1": true, "3.10.0": true, "4.0.0": true,
	} {
		if ordersProgress(version) != want {
			t.Errorf("%q: want %t", version, want)
		}
	}
}
