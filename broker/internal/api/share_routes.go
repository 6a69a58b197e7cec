package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
)

// shareTable is the rows of share groups (KIP-932), whose records an older node would pass over.
func (s *Server) shareTable() []Route {
	state := func(key kmsg.Key, newest int16) Route {
		return serve(key, 0, newest, s.shareGroupState, needs(acl.ClusterAction)).exemptIf((*connection).isBroker)
	}
	rows := []Route{
		serve(kmsg.ShareGroupHeartbeat, 1, 1, s.shareGroupHeartbeat, needs(acl.GroupRead, acl.TopicDescribe)),
		serve(kmsg.ShareGroupDescribe, 1, 1, s.shareGroupDescribe, needs(acl.GroupDescribe, acl.TopicDescribe)).lists(),
		stream(kmsg.ShareFetch, 1, 2, (*connection).shareFetch, needs(acl.GroupRead, acl.TopicRead)).
			carriesRecords(typed((*connection).throttledShareFetch)).parks(),
		stream(kmsg.ShareAcknowledge, 1, 2, (*connection).shareAcknowledge, needs(acl.GroupRead, acl.TopicRead)).parks(),
		serve(kmsg.DescribeShareGroupOffsets, 0, 1, s.describeShareGroupOffsets, needs(acl.GroupDescribe, acl.TopicDescribe)).lists(),
		audited(serve(kmsg.AlterShareGroupOffsets, 0, 0, s.alterShareGroupOffsets, needs(acl.GroupRead, acl.TopicRead)), auditAlteredShareOffsets),
		audited(serve(kmsg.DeleteShareGroupOffsets, 0, 0, s.deleteShareGroupOffsets, needs(acl.GroupDelete, acl.TopicRead)), auditDeletedShareOffsets),
		state(kmsg.InitializeShareGroupState, 0),
		state(kmsg.ReadShareGroupState, 0),
		state(kmsg.WriteShareGroupState, 1),
		state(kmsg.DeleteShareGroupState, 0),
		state(kmsg.ReadShareGroupStateSummary, 1),
	}
	for i := range rows {
		rows[i] = rows[i].from(metadata.Level2)
	}
	return rows
}
