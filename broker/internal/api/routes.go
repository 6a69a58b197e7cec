package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
)

// table lists every API that is served, with its oldest and newest version and what it needs.
func (s *Server) table() []Route {
	return append([]Route{
		serve(kmsg.ApiVersions, 0, 5, s.apiVersions, always()),
		serve(kmsg.SASLHandshake, 0, 1, s.saslHandshake, always()),
		serve(kmsg.SASLAuthenticate, 0, 2, s.saslAuthenticate, always()),
		serve(kmsg.Metadata, 0, 13, s.metadata, needs(acl.TopicDescribe).
			but("Creating a topic on first use takes Create on it or on the cluster.")).bootstraps(),
		serve(kmsg.DescribeCluster, 0, 2, s.describeCluster, needs()),
		serve(kmsg.DescribeTopicPartitions, 0, 0, s.describeTopicPartitions, needs(acl.TopicDescribe)),
		serve(kmsg.DescribeQuorum, 0, 2, s.describeQuorum, needs(acl.ClusterDescribe)),

		// Produce v0-2 close the connection, but librdkafka compresses only if they are advertised.
		stream(kmsg.Produce, 0, 13, (*connection).produce, needs(acl.TopicWrite).
			but("In a transaction, also Write on the transactional id.")).
			carriesRecords(typed((*connection).throttledProduce)),
		stream(kmsg.Fetch, 4, 18, (*connection).fetch, needs(acl.TopicRead).
			but("A follower needs ClusterAction instead.")).
			carriesRecords(typed((*connection).throttledFetch)).parks().exemptIf((*connection).fetchesAsReplica),
		serve(kmsg.ListOffsets, 0, 11, s.listOffsets, needs(acl.TopicDescribe)),
		serve(kmsg.OffsetForLeaderEpoch, 0, 4, s.offsetForLeaderEpoch, needs(acl.TopicDescribe).
			but("ClusterAction also does.")),
		audited(serve(kmsg.DeleteRecords, 0, 2, s.deleteRecords, needs(acl.TopicDelete)), auditDeletedRecords),
		serve(kmsg.DescribeProducers, 0, 0, s.describeProducers, needs(acl.TopicRead)).lists(),

		serve(kmsg.FindCoordinator, 0, 6, s.findCoordinator, needs(acl.GroupDescribe).
			but("Or Describe on the transactional id that is asked for.")),
		serve(kmsg.JoinGroup, 0, 9, s.joinGroup, needs(acl.GroupRead)).parks(),
		serve(kmsg.SyncGroup, 0, 5, s.syncGroup, needs(acl.GroupRead)).parks(),
		serve(kmsg.Heartbeat, 0, 4, s.heartbeat, needs(acl.GroupRead)),
		serve(kmsg.LeaveGroup, 0, 5, s.leaveGroup, needs(acl.GroupRead)),
		serve(kmsg.ConsumerGroupHeartbeat, 0, 1, s.consumerGroupHeartbeat, needs(acl.GroupRead, acl.TopicDescribe)),
		serve(kmsg.ConsumerGroupDescribe, 0, 1, s.consumerGroupDescribe, needs(acl.GroupDescribe, acl.TopicDescribe)).lists(),
		serve(kmsg.StreamsGroupHeartbeat, 0, 1, s.streamsGroupHeartbeat, needs(acl.GroupRead, acl.TopicDescribe).
			but("Creating an internal topic takes Create on it or on the cluster.")).from(metadata.Level2),
		serve(kmsg.StreamsGroupDescribe, 0, 1, s.streamsGroupDescribe, needs(acl.GroupDescribe, acl.TopicDescribe)).lists().from(metadata.Level2),
		serve(kmsg.DescribeGroups, 0, 6, s.describeGroups, needs(acl.GroupDescribe)).lists(),
		serve(kmsg.ListGroups, 0, 5, s.listGroups, needs(acl.GroupDescribe).
			but("Describe on the cluster lists all.")).lists(),
		audited(serve(kmsg.DeleteGroups, 0, 3, s.deleteGroups, needs(acl.GroupDelete)), auditDeletedGroups),
		serve(kmsg.OffsetCommit, 0, 10, s.offsetCommit, needs(acl.GroupRead, acl.TopicRead)),
		serve(kmsg.OffsetFetch, 0, 10, s.offsetFetch, needs(acl.GroupDescribe, acl.TopicDescribe)),
		audited(serve(kmsg.OffsetDelete, 0, 0, s.offsetDelete, needs(acl.GroupDelete, acl.TopicRead)), auditDeletedOffsets),

		serve(kmsg.InitProducerID, 0, 5, s.initProducerID, needs(acl.TransactionWrite).
			but("With no id, Write on some topic or IdempotentWrite on the cluster.")),
		serve(kmsg.AddPartitionsToTxn, 0, 5, s.addPartitionsToTxn, needs(acl.TransactionWrite, acl.TopicWrite).
			but("From v4, which brokers send, ClusterAction instead.")).exemptIf((*connection).claimsAsLeader),
		serve(kmsg.AddOffsetsToTxn, 0, 4, s.addOffsetsToTxn, needs(acl.TransactionWrite, acl.GroupRead)),
		serve(kmsg.TxnOffsetCommit, 0, 6, s.txnOffsetCommit, needs(acl.TransactionWrite, acl.GroupRead, acl.TopicRead)),
		serve(kmsg.EndTxn, 0, 5, s.endTxn, needs(acl.TransactionWrite)),
		serve(kmsg.WriteTxnMarkers, 0, 2, s.writeTxnMarkers, needs(acl.ClusterAction).
			but("Alter on the cluster also does.")).exemptIf((*connection).isBroker),
		serve(kmsg.DescribeTransactions, 0, 0, s.describeTransactions, needs(acl.TransactionDescribe).
			but("Lists the topics on which the caller has Describe.")),
		serve(kmsg.ListTransactions, 0, 2, s.listTransactions, needs(acl.TransactionDescribe)).lists(),

		audited(serve(kmsg.CreateTopics, 0, 7, s.createTopics, needs(acl.TopicCreate).
			but("Create on the cluster also does.")), auditCreatedTopics),
		audited(serve(kmsg.DeleteTopics, 0, 6, s.deleteTopics, needs(acl.TopicDelete).
			but("Delete on the cluster also does.")), auditDeletedTopics),
		audited(serve(kmsg.CreatePartitions, 0, 3, s.createPartitions, needs(acl.TopicAlter)), auditCreatedPartitions),
		audited(serve(kmsg.ElectLeaders, 0, 2, s.electLeaders, needs(acl.ClusterAlter)), auditElections),
		audited(serve(kmsg.AlterPartitionAssignments, 0, 1, s.alterPartitionReassignments, needs(acl.ClusterAlter)), auditReassignments),
		serve(kmsg.ListPartitionReassignments, 0, 0, s.listPartitionReassignments, needs(acl.ClusterDescribe)),
		audited(serve(kmsg.UnregisterBroker, 0, 0, s.unregisterBroker, needs(acl.ClusterAlter)), auditUnregistered),
		serve(kmsg.DescribeLogDirs, 0, 5, s.describeLogDirs, needs(acl.ClusterDescribe).
			but("ClusterAction also does.")).lists(),
		audited(serve(kmsg.AlterReplicaLogDirs, 0, 2, s.alterReplicaLogDirs, needs(acl.ClusterAlter)).from(metadata.Level2), auditLogDirs),
		audited(serve(kmsg.AddRaftVoter, 0, 1, s.addRaftVoter, needs(acl.ClusterAlter)), auditAddedVoter),
		audited(serve(kmsg.RemoveRaftVoter, 0, 0, s.removeRaftVoter, needs(acl.ClusterAlter)), auditRemovedVoter),
		serve(kmsg.UpdateFeatures, 0, 2, s.updateFeatures, needs(acl.ClusterAlter)),

		serve(kmsg.DescribeConfigs, 0, 4, s.describeConfigs, needs(acl.TopicDescribeConfigs).
			but("Likewise on a group, and on the cluster for a broker.")).weighs(30),
		serve(kmsg.AlterConfigs, 0, 2, s.alterConfigs, needs(acl.TopicAlterConfigs).
			but("Likewise on a group, and on the cluster for a broker.")),
		serve(kmsg.IncrementalAlterConfigs, 0, 1, s.incrementalAlterConfigs, needs(acl.TopicAlterConfigs).
			but("As AlterConfigs.")),
		serve(kmsg.ListConfigResources, 0, 1, s.listConfigResources, needs(acl.ClusterDescribeConfigs)).lists(),

		serve(kmsg.DescribeUserSCRAMCredentials, 0, 0, s.describeUserScramCredentials, needs(acl.ClusterDescribe)).lists(),
		audited(serve(kmsg.AlterUserSCRAMCredentials, 0, 0, s.alterUserScramCredentials, needs(acl.ClusterAlter)), auditUsers),
		serve(kmsg.DescribeACLs, 0, 3, s.describeACLs, needs(acl.ClusterDescribe)).lists(),
		audited(serve(kmsg.CreateACLs, 0, 3, s.createACLs, needs(acl.ClusterAlter)), auditCreatedACLs),
		audited(serve(kmsg.DeleteACLs, 0, 3, s.deleteACLs, needs(acl.ClusterAlter)), auditDeletedACLs),
		serve(kmsg.DescribeClientQuotas, 0, 1, s.describeClientQuotas, needs(acl.ClusterDescribeConfigs)).lists(),
		audited(serve(kmsg.AlterClientQuotas, 0, 1, s.alterClientQuotas, needs(acl.ClusterAlterConfigs)), auditQuotas),
	}, s.shareTable()...)
}

// Routes returns the API table, to be read and not served.
func Routes() []Route { return new(Server).table() }
