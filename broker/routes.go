package broker

import "github.com/twmb/franz-go/pkg/kmsg"

// table lists every API that is served, with its oldest and newest version.
func (b *Broker) table() []route {
	return []route{
		serve(kmsg.ApiVersions, 0, 5, b.apiVersions),
		serve(kmsg.Metadata, 0, 13, b.metadata),
		serve(kmsg.DescribeCluster, 0, 2, b.describeCluster),
		serve(kmsg.DescribeTopicPartitions, 0, 0, b.describeTopicPartitions),
		serve(kmsg.DescribeQuorum, 0, 2, b.describeQuorum),

		// Produce v0-2 close the connection, but librdkafka compresses only if they are advertised.
		stream(kmsg.Produce, 0, 13, (*connection).produce),
		stream(kmsg.Fetch, 4, 18, (*connection).fetch),
		serve(kmsg.ListOffsets, 0, 11, b.listOffsets),
		serve(kmsg.OffsetForLeaderEpoch, 0, 4, b.offsetForLeaderEpoch),
		serve(kmsg.DeleteRecords, 0, 2, b.deleteRecords),
		serve(kmsg.DescribeProducers, 0, 0, b.describeProducers),

		serve(kmsg.FindCoordinator, 0, 6, b.findCoordinator),
		serve(kmsg.JoinGroup, 0, 9, b.joinGroup),
		serve(kmsg.SyncGroup, 0, 5, b.syncGroup),
		serve(kmsg.Heartbeat, 0, 4, b.heartbeat),
		serve(kmsg.LeaveGroup, 0, 5, b.leaveGroup),
		serve(kmsg.ConsumerGroupHeartbeat, 0, 1, b.consumerGroupHeartbeat),
		serve(kmsg.ConsumerGroupDescribe, 0, 1, b.consumerGroupDescribe),
		serve(kmsg.DescribeGroups, 0, 6, b.describeGroups),
		serve(kmsg.ListGroups, 0, 5, b.listGroups),
		serve(kmsg.DeleteGroups, 0, 3, b.deleteGroups),
		serve(kmsg.OffsetCommit, 0, 10, b.offsetCommit),
		serve(kmsg.OffsetFetch, 0, 10, b.offsetFetch),
		serve(kmsg.OffsetDelete, 0, 0, b.offsetDelete),

		serve(kmsg.InitProducerID, 0, 5, b.initProducerID),
		serve(kmsg.AddPartitionsToTxn, 0, 5, b.addPartitionsToTxn),
		serve(kmsg.AddOffsetsToTxn, 0, 4, b.addOffsetsToTxn),
		serve(kmsg.TxnOffsetCommit, 0, 6, b.txnOffsetCommit),
		serve(kmsg.EndTxn, 0, 5, b.endTxn),
		serve(kmsg.WriteTxnMarkers, 0, 2, b.writeTxnMarkers),
		serve(kmsg.DescribeTransactions, 0, 0, b.describeTransactions),
		serve(kmsg.ListTransactions, 0, 2, b.listTransactions),

		serve(kmsg.CreateTopics, 0, 7, b.createTopics),
		serve(kmsg.DeleteTopics, 0, 6, b.deleteTopics),
		serve(kmsg.CreatePartitions, 0, 3, b.createPartitions),
		serve(kmsg.ElectLeaders, 0, 2, b.electLeaders),
		serve(kmsg.AlterPartitionAssignments, 0, 1, b.alterPartitionReassignments),
		serve(kmsg.ListPartitionReassignments, 0, 0, b.listPartitionReassignments),
		serve(kmsg.UnregisterBroker, 0, 0, b.unregisterBroker),
		serve(kmsg.DescribeLogDirs, 0, 5, b.describeLogDirs),

		serve(kmsg.DescribeConfigs, 0, 4, b.describeConfigs),
		serve(kmsg.AlterConfigs, 0, 2, b.alterConfigs),
		serve(kmsg.IncrementalAlterConfigs, 0, 1, b.incrementalAlterConfigs),
		serve(kmsg.ListConfigResources, 0, 1, b.listConfigResources),

		serve(kmsg.DescribeACLs, 0, 3, b.describeACLs),
		serve(kmsg.CreateACLs, 0, 3, b.createACLs),
		serve(kmsg.DeleteACLs, 0, 3, b.deleteACLs),
	}
}
