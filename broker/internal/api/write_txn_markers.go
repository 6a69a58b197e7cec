package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) writeTxnMarkers(ctx context.Context, call *protocol.Call, req *kmsg.WriteTxnMarkersRequest) *kmsg.WriteTxnMarkersResponse {
	refusal := s.checkMarkers(call, req)
	if refusal == nil {
		return s.Coordinator.WriteMarkers(ctx, req)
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
func (s *Server) checkMarkers(call *protocol.Call, req *kmsg.WriteTxnMarkersRequest) *kerr.Error {
	if access := s.access(call); !access.hasOnCluster(acl.ClusterAlter) && access.checkCluster(acl.ClusterAction) != nil {
		return kerr.ClusterAuthorizationFailed
	}
	commits := slices.ContainsFunc(req.Markers, func(m kmsg.WriteTxnMarkersRequestMarker) bool { return m.Committed })
	if !commits || s.fromBroker(call) {
		return nil
	}
	s.reportUnproven(call, kmsg.WriteTxnMarkers)
	if _, made := s.peerClaim(call); made {
		return kerr.NotLeaderForPartition // this broker's image may be behind, so the coordinator must try again
	}
	return kerr.ClusterAuthorizationFailed
}
