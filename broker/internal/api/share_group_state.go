package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/acl"
	"sazava/protocol"
)

// shareGroupState serves the share coordinator's five APIs. All but the summary change or fence a state, and so are for brokers only.
func (s *Server) shareGroupState(ctx context.Context, call *protocol.Call, req kmsg.Request) kmsg.Response {
	refusal := s.access(call).checkCluster(acl.ClusterAction)
	if key := kmsg.Key(req.Key()); refusal == nil && key != kmsg.ReadShareGroupStateSummary && !s.fromBroker(call) {
		s.reportUnproven(call, key)
		refusal = kerr.NotCoordinator // this broker's image may be behind, so a broker must try again
	}
	return s.Coordinator.ShareStates.Serve(ctx, req, refusal)
}
