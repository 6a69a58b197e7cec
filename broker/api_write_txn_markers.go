package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

func (b *Broker) writeTxnMarkers(ctx context.Context, call *protocol.Call, req *kmsg.WriteTxnMarkersRequest) *kmsg.WriteTxnMarkersResponse {
	// An operator aborts a hanging transaction with this request.
	access := b.access(call)
	if access.hasOnCluster(clusterAlter) || access.checkCluster(clusterAction) == nil {
		return b.coordinator.WriteMarkers(ctx, req)
	}
	resp := kmsg.NewPtrWriteTxnMarkersResponse()
	for _, m := range req.Markers {
		marker := kmsg.WriteTxnMarkersResponseMarker{ProducerID: m.ProducerID}
		for _, topic := range m.Topics {
			answer := kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: topic.Topic}
			for _, p := range topic.Partitions {
				answer.Partitions = append(answer.Partitions,
					kmsg.WriteTxnMarkersResponseMarkerTopicPartition{Partition: p, ErrorCode: kerr.ClusterAuthorizationFailed.Code})
			}
			marker.Topics = append(marker.Topics, answer)
		}
		resp.Markers = append(resp.Markers, marker)
	}
	return resp
}
