package broker

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/api"
)

func metadataOf(version int16, create bool, names ...string) *kmsg.MetadataRequest {
	req := &kmsg.MetadataRequest{Version: version, AllowAutoTopicCreation: create}
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return req
}

func TestMetadataTellsAllTopicsFromNone(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 2)
	none := []kmsg.MetadataRequestTopic{}
	for _, tc := range []struct {
		req  *kmsg.MetadataRequest
		want int
	}{
		{&kmsg.MetadataRequest{Version: 0, Topics: none}, 1},
		{&kmsg.MetadataRequest{Version: 1, Topics: none}, 0},
		{&kmsg.MetadataRequest{Version: 1}, 1},
		{&kmsg.MetadataRequest{Version: 13, Topics: none}, 0},
		{&kmsg.MetadataRequest{Version: 13}, 1},
		{metadataOf(13, false, "t", "t"), 1},
	} {
		resp := request(t, b, tc.req)
		if len(resp.Topics) != tc.want || len(resp.Brokers) != 1 || tc.req.Version > 0 && resp.ControllerID != resp.Brokers[0].NodeID {
			t.Errorf("%+v: got %+v, want %d topics", tc.req, resp, tc.want)
		}
	}
}

func TestMetadataCreatesTopicsOnlyWhenAllowed(t *testing.T) {
	b := startBroker(t, "num.partitions=3")
	for _, req := range []*kmsg.MetadataRequest{metadataOf(1, false, "old"), metadataOf(12, true, "new")} {
		got := request(t, b, req).Topics[0]
		if got.ErrorCode != 0 || len(got.Partitions) != 3 || got.Partitions[2].Leader != b.static.NodeID {
			t.Errorf("v%d: got %+v, want a topic that is ready", req.Version, got)
		}
	}
	wantCode(t, request(t, b, metadataOf(12, false, "unasked")).Topics[0].ErrorCode, kerr.UnknownTopicOrPartition)
	for _, bad := range []string{"", "..", "../up", "a b"} {
		wantCode(t, request(t, b, metadataOf(12, true, bad)).Topics[0].ErrorCode, kerr.InvalidTopicException)
	}
	b = restartBroker(t, b, "auto.create.topics.enable=false")
	wantCode(t, request(t, b, metadataOf(12, true, "forbidden")).Topics[0].ErrorCode, kerr.UnknownTopicOrPartition)
}

func TestMetadataFindsTopicsByID(t *testing.T) {
	b := startBroker(t)
	id := createTopic(t, b, "t", 1)
	got := request(t, b, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{TopicID: id}, {TopicID: [16]byte{9}}}}).Topics
	if *got[0].Topic != "t" || got[1].Topic != nil || got[1].TopicID != [16]byte{9} {
		t.Fatalf("got %+v", got)
	}
	wantCode(t, got[1].ErrorCode, kerr.UnknownTopicID)
}

func TestEachListenerAdvertisesItsOwnAddress(t *testing.T) {
	b := startBroker(t, "listeners=INSIDE://127.0.0.1:0,OUTSIDE://127.0.0.1:0", "inter.broker.listener.name=INSIDE",
		"advertised.listeners=INSIDE://127.0.0.1:0,OUTSIDE://example.test:1234", "listener.security.protocol.map=INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT")
	got, err := metadataOf(12, false).RequestWith(testContext(t), connectTo(t, b, b.listeners[1].socket.Addr().String()))
	must(t, err)
	if got.Brokers[0].Host != "example.test" || got.Brokers[0].Port != 1234 {
		t.Fatalf("got %+v", got.Brokers)
	}
	described := request(t, b, &kmsg.DescribeClusterRequest{Version: 2, EndpointType: 1})
	if described.ClusterID != *got.ClusterID || described.Brokers[0].Host != "127.0.0.1" {
		t.Fatalf("got %+v", described)
	}
}

func TestGreetingForAnotherBrokerIsRefused(t *testing.T) {
	b := startBroker(t)
	greet := func(cluster *string, node int32) *kmsg.ApiVersionsResponse {
		return request(t, b, &kmsg.ApiVersionsRequest{Version: 5, ClientSoftwareName: "a", ClientSoftwareVersion: "1", ClusterID: cluster, NodeID: node})
	}
	ours := b.image().ClusterID
	wantCode(t, greet(&ours, b.static.NodeID+1).ErrorCode, kerr.RebootstrapRequired)
	wantCode(t, greet(new("other"), b.static.NodeID).ErrorCode, kerr.RebootstrapRequired)
	wantCode(t, greet(&ours, -1).ErrorCode, kerr.InvalidRequest)
	if keys := greet(nil, -1).ApiKeys; len(keys) != len(api.Routes()) || !slices.IsSortedFunc(keys, func(a, b kmsg.ApiVersionsResponseApiKey) int { return int(a.ApiKey - b.ApiKey) }) {
		t.Fatalf("advertised %+v, want each row of the table once", keys)
	}
}

// The emptiest request of each version finds handlers that index or dereference without looking.
func TestEveryAdvertisedVersionIsAnswered(t *testing.T) {
	b := startBroker(t)
	conn := connect(t, b)
	for _, r := range api.Routes() {
		for version := r.Min; version <= r.Max; version++ {
			req := r.Key.Request()
			req.SetVersion(version)
			if produce, ok := req.(*kmsg.ProduceRequest); ok {
				produce.Version, produce.Acks = max(version, 3), 1
			}
			if _, err := conn.Request(testContext(t), req); err != nil || version > req.MaxVersion() {
				t.Fatalf("%s v%d: %v", r.Key.Name(), version, err)
			}
		}
	}
}
