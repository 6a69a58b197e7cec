package api

import (
	"context"
	"regexp"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

const transactionCoordinator, shareCoordinator = 1, 2

func (s *Server) findCoordinator(ctx context.Context, call *protocol.Call, req *kmsg.FindCoordinatorRequest) *kmsg.FindCoordinatorResponse {
	keys := req.CoordinatorKeys
	if req.Version < 4 {
		keys = []string{req.CoordinatorKey}
	}
	resp := kmsg.NewPtrFindCoordinatorResponse()
	// It may create a topic, which a caller who is refused must not cause.
	openDirectory := sync.OnceValues(func() (coordinator.Directory, error) { return s.Coordinator.Directory(ctx, req.CoordinatorType) })
	for _, key := range keys {
		found, err := kmsg.FindCoordinatorResponseCoordinator{}, s.checkCoordinatorKey(call, req, key)
		if err == nil {
			found, err = s.coordinatorOf(openDirectory, key, call.Listener)
		}
		if err != nil {
			found = kmsg.FindCoordinatorResponseCoordinator{
				NodeID: metadata.NoLeader, Port: -1, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err),
			}
		}
		found.Key = key
		resp.Coordinators = append(resp.Coordinators, found)
	}
	if req.Version < 4 {
		only := resp.Coordinators[0]
		resp.NodeID, resp.Host, resp.Port = only.NodeID, only.Host, only.Port
		resp.ErrorCode, resp.ErrorMessage = only.ErrorCode, only.ErrorMessage
	}
	return resp
}

// shareStateKey is a group's id, a topic's id and a partition.
var shareStateKey = regexp.MustCompile(`(?s)^.+:[\w-]{22}:\d{1,10}$`)

func (s *Server) checkCoordinatorKey(call *protocol.Call, req *kmsg.FindCoordinatorRequest, key string) error {
	switch {
	case req.CoordinatorType == transactionCoordinator:
		return s.access(call).check(acl.TransactionDescribe, key)
	case req.CoordinatorType != shareCoordinator:
		return s.access(call).check(acl.GroupDescribe, key)
	case req.Version < 6 || s.image().Level() < metadata.Level2 || !shareStateKey.MatchString(key):
		return kafkaerr.New(kerr.InvalidRequest, "a share coordinator is found from v6 on, by a key of the form group:topicId:partition")
	}
	return s.access(call).checkCluster(acl.ClusterAction)
}

func (s *Server) coordinatorOf(open func() (coordinator.Directory, error), key, listener string) (kmsg.FindCoordinatorResponseCoordinator, error) {
	directory, err := open()
	if err != nil {
		return kmsg.FindCoordinatorResponseCoordinator{}, err
	}
	id, err := directory.Find(key)
	if err != nil {
		return kmsg.FindCoordinatorResponseCoordinator{}, err
	}
	_, endpoint, ok := locate(s.image(), id, listener)
	if !ok {
		return kmsg.FindCoordinatorResponseCoordinator{}, kafkaerr.New(kerr.CoordinatorNotAvailable, "broker %d has no address on listener %s", id, listener)
	}
	return kmsg.FindCoordinatorResponseCoordinator{NodeID: id, Host: endpoint.Host, Port: endpoint.Port}, nil
}
