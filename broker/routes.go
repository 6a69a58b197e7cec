package broker

import "github.com/twmb/franz-go/pkg/kmsg"

// table lists every API that is served, with its oldest and newest version and what it needs.
func (b *Broker) table() []route {
	return []route{
		serve(kmsg.ApiVersions, 0, 5, b.apiVersions, always()),
		serve(kmsg.SASLHandshake, 0, 1, b.saslHandshake, always()),
		serve(kmsg.SASLAuthenticate, 0, 2, b.saslAuthenticate, always()),
		serve(kmsg.Metadata, 0, 13, b.metadata, needs(topicDescribe).
			but("Creating a topic on first use takes Create on it or on the cluster.")),
		serve(kmsg.DescribeCluster, 0, 2, b.describeCluster, needs()),
		serve(kmsg.DescribeTopicPartitions, 0, 0, b.describeTopicPartitions, needs(topicDescribe)),
		serve(kmsg.DescribeQuorum, 0, 2, b.describeQuorum, needs(clusterDescribe)),

		// Produce v0-2 close the connection, but librdkafka compresses only if they are advertised.
		stream(kmsg.Produce, 0, 13, (*connection).produce, needs(topicWrite).
			but("In a transaction, also Write on the transactional id.")),
		stream(kmsg.Fetch, 4, 18, (*connection).fetch, needs(topicRead).
			but("A follower needs ClusterAction instead.")),
		serve(kmsg.ListOffsets, 0, 11, b.listOffsets, needs(topicDescribe)),
		serve(kmsg.OffsetForLeaderEpoch, 0, 4, b.offsetForLeaderEpoch, needs(topicDescribe).
			but("ClusterAction also does.")),
		serve(kmsg.DeleteRecords, 0, 2, b.deleteRecords, needs(topicDelete)),
		serve(kmsg.DescribeProducers, 0, 0, b.describeProducers, needs(topicRead)),

		serve(kmsg.FindCoordinator, 0, 6, b.findCoordinator, needs(groupDescribe).
			but("Or Describe on the transactional id that is asked for.")),
		serve(kmsg.JoinGroup, 0, 9, b.joinGroup, needs(groupRead)),
		serve(kmsg.SyncGroup, 0, 5, b.syncGroup, needs(groupRead)),
		serve(kmsg.Heartbeat, 0, 4, b.heartbeat, needs(groupRead)),
		serve(kmsg.LeaveGroup, 0, 5, b.leaveGroup, needs(groupRead)),
		serve(kmsg.ConsumerGroupHeartbeat, 0, 1, b.consumerGroupHeartbeat, needs(groupRead, topicDescribe)),
		serve(kmsg.ConsumerGroupDescribe, 0, 1, b.consumerGroupDescribe, needs(groupDescribe, topicDescribe)),
		serve(kmsg.DescribeGroups, 0, 6, b.describeGroups, needs(groupDescribe)),
		serve(kmsg.ListGroups, 0, 5, b.listGroups, needs(groupDescribe).
			but("Describe on the cluster lists all.")),
		serve(kmsg.DeleteGroups, 0, 3, b.deleteGroups, needs(groupDelete)),
		serve(kmsg.OffsetCommit, 0, 10, b.offsetCommit, needs(groupRead, topicRead)),
		serve(kmsg.OffsetFetch, 0, 10, b.offsetFetch, needs(groupDescribe, topicDescribe)),
		serve(kmsg.OffsetDelete, 0, 0, b.offsetDelete, needs(groupDelete, topicRead)),

		serve(kmsg.InitProducerID, 0, 5, b.initProducerID, needs(transactionWrite).
			but("With no id, Write on some topic or IdempotentWrite on the cluster.")),
		serve(kmsg.AddPartitionsToTxn, 0, 5, b.addPartitionsToTxn, needs(transactionWrite, topicWrite).
			but("From v4, which brokers send, ClusterAction instead.")),
		serve(kmsg.AddOffsetsToTxn, 0, 4, b.addOffsetsToTxn, needs(transactionWrite, groupRead)),
		serve(kmsg.TxnOffsetCommit, 0, 6, b.txnOffsetCommit, needs(transactionWrite, groupRead, topicRead)),
		serve(kmsg.EndTxn, 0, 5, b.endTxn, needs(transactionWrite)),
		serve(kmsg.WriteTxnMarkers, 0, 2, b.writeTxnMarkers, needs(clusterAction).
			but("Alter on the cluster also does.")),
		serve(kmsg.DescribeTransactions, 0, 0, b.describeTransactions, needs(transactionDescribe).
			but("Lists the topics on which the caller has Describe.")),
		serve(kmsg.ListTransactions, 0, 2, b.listTransactions, needs(transactionDescribe)),

		serve(kmsg.CreateTopics, 0, 7, b.createTopics, needs(topicCreate).
			but("Create on the cluster also does.")),
		serve(kmsg.DeleteTopics, 0, 6, b.deleteTopics, needs(topicDelete).
			but("Delete on the cluster also does.")),
		serve(kmsg.CreatePartitions, 0, 3, b.createPartitions, needs(topicAlter)),
		serve(kmsg.ElectLeaders, 0, 2, b.electLeaders, needs(clusterAlter)),
		serve(kmsg.AlterPartitionAssignments, 0, 1, b.alterPartitionReassignments, needs(clusterAlter)),
		serve(kmsg.ListPartitionReassignments, 0, 0, b.listPartitionReassignments, needs(clusterDescribe)),
		serve(kmsg.UnregisterBroker, 0, 0, b.unregisterBroker, needs(clusterAlter)),
		serve(kmsg.DescribeLogDirs, 0, 5, b.describeLogDirs, needs(clusterDescribe)),

		serve(kmsg.DescribeConfigs, 0, 4, b.describeConfigs, needs(topicDescribeConfigs).
			but("Likewise on a group, and on the cluster for a broker.")),
		serve(kmsg.AlterConfigs, 0, 2, b.alterConfigs, needs(topicAlterConfigs).
			but("Likewise on a group, and on the cluster for a broker.")),
		serve(kmsg.IncrementalAlterConfigs, 0, 1, b.incrementalAlterConfigs, needs(topicAlterConfigs).
			but("As AlterConfigs.")),
		serve(kmsg.ListConfigResources, 0, 1, b.listConfigResources, needs(clusterDescribeConfigs)),

		serve(kmsg.DescribeUserSCRAMCredentials, 0, 0, b.describeUserScramCredentials, needs(clusterDescribe)),
		serve(kmsg.AlterUserSCRAMCredentials, 0, 0, b.alterUserScramCredentials, needs(clusterAlter)),
		serve(kmsg.DescribeACLs, 0, 3, b.describeACLs, needs(clusterDescribe)),
		serve(kmsg.CreateACLs, 0, 3, b.createACLs, needs(clusterAlter)),
		serve(kmsg.DeleteACLs, 0, 3, b.deleteACLs, needs(clusterAlter)),
		serve(kmsg.DescribeClientQuotas, 0, 1, b.describeClientQuotas, needs(clusterDescribeConfigs)),
		serve(kmsg.AlterClientQuotas, 0, 1, b.alterClientQuotas, needs(clusterAlterConfigs)),
	}
}
