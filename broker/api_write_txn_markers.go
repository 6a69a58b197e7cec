package broker

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

func (b *Broker) writeTxnMarkers(ctx context.Context, call *protocol.Call, req *kmsg.WriteTxnMarkersRequest) *kmsg.WriteTxnMarkersResponse {
	refusal := b.checkMarkers(call, req)
	if refusal == nil {
		return b.coordinator.WriteMarkers(ctx, req)
	}
	resp := kmsg.NewPtrWriteTxnMarkersResponse()
	for _, m := range req.Markers {
		marker := kmsg.WriteTxnMarkersResponseMarker{ProducerID: m.ProducerID}
		for _, topic := range m.Topics {
			answer := kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: topic.Topic}
			for _, p := range topic.Partitions {
				answer.Partitions = append(answer.Partitions,
					kmsg.WriteTxnMarkersResponseMarkerTopicPartition{Partition: p, ErrorCode: refusal.Code})
			}
			marker.Topics = append(marker.Topics, answer)
		}
		resp.Markers = append(resp.Markers, marker)
	}
	return resp
}

// checkMarkers lets an operator abort a hanging transaction. Only a coordinator commits one.
func (b *Broker) checkMarkers(call *protocol.Call, req *kmsg.WriteTxnMarkersRequest) *kerr.Error {
	if access := b.access(call); !access.hasOnCluster(clusterAlter) && access.checkCluster(clusterAction) != nil {
		return kerr.ClusterAuthorizationFailed
	}
	commits := slices.ContainsFunc(req.Markers, func(m kmsg.WriteTxnMarkersRequestMarker) bool { return m.Committed })
	if !commits || b.fromBroker(call) {
		return nil
	}
	b.reportUnproven(call, kmsg.WriteTxnMarkers)
	if _, made := b.peerClaim(call); made {
		return kerr.NotLeaderForPartition // this broker's image may be behind, so the coordinator must try again
	}
	return kerr.ClusterAuthorizationFailed
}
