package api

import (
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

// voterChangeTimeout is below clients' 30 s, so that they hear why.
const voterChangeTimeout = 20 * time.Second

func (s *Server) checkVoterChange(call *protocol.Call, clusterID *string) error {
	if err := s.access(call).checkCluster(acl.ClusterAlter); err != nil {
		return err
	}
	if own := s.image().ClusterID; clusterID != nil && *clusterID != own {
		return kafkaerr.New(kerr.InconsistentClusterID, "this is cluster %q, not %.200q", own, *clusterID)
	}
	return nil
}

// addRaftVoter passes over the directory's id. A copy of the metadata has an id of etcd's instead.
func (s *Server) addRaftVoter(ctx context.Context, call *protocol.Call, req *kmsg.AddRaftVoterRequest) *kmsg.AddRaftVoterResponse {
	ctx, cancel := withinAdminTimeout(ctx, min(max(req.TimeoutMillis, 1), int32(voterChangeTimeout.Milliseconds())))
	defer cancel()
	err := s.checkVoterChange(call, req.ClusterID)
	if err == nil && len(req.Listeners) == 0 {
		err = kafkaerr.New(kerr.InvalidRequest, "the voter has no listener")
	}
	if err == nil {
		i := slices.IndexFunc(req.Listeners, func(l kmsg.AddRaftVoterRequestListener) bool { return s.Static.IsControllerListener(l.Name) })
		listener := req.Listeners[max(i, 0)]
		err = s.Etcd.AddVoter(ctx, req.VoterID, net.JoinHostPort(listener.Host, strconv.Itoa(int(listener.Port))))
	}
	return &kmsg.AddRaftVoterResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
}

func (s *Server) removeRaftVoter(ctx context.Context, call *protocol.Call, req *kmsg.RemoveRaftVoterRequest) *kmsg.RemoveRaftVoterResponse {
	ctx, cancel := context.WithTimeout(ctx, voterChangeTimeout)
	defer cancel()
	err := s.checkVoterChange(call, req.ClusterID)
	if err == nil {
		err = s.Etcd.RemoveVoter(ctx, req.VoterID)
	}
	return &kmsg.RemoveRaftVoterResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
}
