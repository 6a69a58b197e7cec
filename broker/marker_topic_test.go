package broker

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/txn"
	"sazava/internal/metadata"
)

func TestAMarkerForAnotherTopicOfTheSameNameIsRefused(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1)
	send := func(id metadata.TopicID) int16 {
		marker := kmsg.WriteTxnMarkersRequestMarker{ProducerID: 7, Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: "t", Partitions: []int32{0}}}}
		txn.SetTopicIDs(&marker.UnknownTags, []metadata.TopicID{id})
		req := &kmsg.WriteTxnMarkersRequest{Version: 2, Markers: []kmsg.WriteTxnMarkersRequestMarker{marker}}
		return request(t, b, req).Markers[0].Topics[0].Partitions[0].ErrorCode
	}
	wantCode(t, send(b.image().Topic("t").ID), nil)
	wantCode(t, send(metadata.TopicID{1}), kerr.NotLeaderForPartition)
}
