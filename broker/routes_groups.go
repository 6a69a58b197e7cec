package broker

import "github.com/twmb/franz-go/pkg/kmsg"

func (b *Broker) groupsRoutes() []route {
	return []route{
		serve(kmsg.OffsetCommit, 0, 10, b.offsetCommit),
		serve(kmsg.OffsetFetch, 0, 10, b.offsetFetch),
		serve(kmsg.JoinGroup, 0, 9, b.joinGroup),
		serve(kmsg.Heartbeat, 0, 4, b.heartbeat),
		serve(kmsg.LeaveGroup, 0, 5, b.leaveGroup),
		serve(kmsg.SyncGroup, 0, 5, b.syncGroup),
		serve(kmsg.DescribeGroups, 0, 6, b.describeGroups),
		serve(kmsg.ListGroups, 0, 5, b.listGroups),
		serve(kmsg.TxnOffsetCommit, 0, 6, b.txnOffsetCommit),
		serve(kmsg.DeleteGroups, 0, 3, b.deleteGroups),
		serve(kmsg.OffsetDelete, 0, 0, b.offsetDelete),
		serve(kmsg.ConsumerGroupHeartbeat, 0, 1, b.consumerGroupHeartbeat),
		serve(kmsg.ConsumerGroupDescribe, 0, 1, b.consumerGroupDescribe),
	}
}
