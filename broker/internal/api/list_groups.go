package api

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) listGroups(ctx context.Context, call *protocol.Call, req *kmsg.ListGroupsRequest) *kmsg.ListGroupsResponse {
	groups, err := s.Coordinator.ListGroups(ctx)
	hasState, hasType := groupFilter(req.StatesFilter), groupFilter(req.TypesFilter)
	groups = slices.DeleteFunc(groups, func(g kmsg.ListGroupsResponseGroup) bool { return !hasState(g.GroupState) || !hasType(g.GroupType) })
	if access := s.access(call); !access.hasOnCluster(acl.ClusterDescribe) {
		groups = slices.DeleteFunc(groups, func(g kmsg.ListGroupsResponseGroup) bool { return !access.has(acl.GroupDescribe, g.Group) })
	}
	return &kmsg.ListGroupsResponse{ErrorCode: kafkaerr.Code(err), Groups: groups}
}

// groupFilter ignores case, and with no names lets everything through.
func groupFilter(names []string) func(string) bool {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[strings.ToLower(strings.TrimSpace(name))] = true
	}
	return func(name string) bool { return len(wanted) == 0 || wanted[strings.ToLower(name)] }
}
