package broker

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/acl"
	"sazava/protocol/batch"
)

// secret names the topic, the group and the transactional id that probes are about.
const secret = "secret"

// A probe is a request, with what it takes.
type probe struct {
	// request is JSON, in which "ID" is the topic's id. Fields that it leaves out have their defaults.
	request string
	key     kmsg.Key
	version int16
	// rights are nil where they are those of the API's row.
	rights []acl.Right
	// lists is set if the API refuses by leaving things out.
	lists bool
}

func asks(key kmsg.Key, version int16, request string, rights ...acl.Right) probe {
	return probe{key: key, version: version, request: request, rights: rights}
}

func lists(key kmsg.Key, version int16, request string, rights ...acl.Right) probe {
	return probe{key: key, version: version, request: request, rights: rights, lists: true}
}

func probes() []probe {
	const (
		named      = `"Topics":[{"Topic":"secret"}]`
		indexes    = `"Topics":[{"Topic":"secret","TopicID":"ID","Partitions":[0]}]`
		partitions = `"Topics":[{"Topic":"secret","TopicID":"ID","Partitions":[{"CurrentLeaderEpoch":-1,"Timestamp":-1,"PartitionMaxBytes":1000}]}]`
		records    = `"Acks":1,"Topics":[{"Topic":"secret","TopicID":"ID","Partitions":[{"Records":"RECORDS"}]}]`
		group      = `"Group":"secret","MemberID":"stranger"`
		groups     = `"Groups":["secret"]`
		sharing    = `"GroupID":"secret-queue","MemberID":"stranger"`
		txn        = `"TransactionalID":"secret","ProducerID":999999`
		topicRef   = `"Resources":[{"ResourceType":"TOPIC","ResourceName":"secret"}]`
		groupRef   = `"Resources":[{"ResourceType":"GROUP_CONFIG","ResourceName":"secret"}]`
		brokerRef  = `"Resources":[{"ResourceType":"BROKER"}]`
		someACL    = `"ResourceType":"TOPIC","ResourceName":"x","ResourcePatternType":"LITERAL","Principal":"User:x","Host":"*","Operation":"READ","PermissionType":"ALLOW"`
		markers    = `"Markers":[{"ProducerID":999999,` + indexes + `}]`
	)
	return []probe{
		lists(kmsg.Metadata, 13, ``), lists(kmsg.Metadata, 0, ``),
		asks(kmsg.Metadata, 13, named), asks(kmsg.Metadata, 13, `"Topics":[{"TopicID":"ID"}]`),
		asks(kmsg.DescribeCluster, 2, `"IncludeClusterAuthorizedOperations":true`),
		lists(kmsg.DescribeTopicPartitions, 0, ``), asks(kmsg.DescribeTopicPartitions, 0, named),
		asks(kmsg.DescribeQuorum, 2, `"Topics":[{"Topic":"__cluster_metadata","Partitions":[{}]}]`),

		asks(kmsg.Produce, 9, records), asks(kmsg.Produce, 13, records),
		asks(kmsg.Produce, 12, `"TransactionID":"secret","Acks":-1,"Topics":[{"Topic":"secret","Partitions":[{"Records":"TRANSACTIONAL"}]}]`, acl.TransactionWrite, acl.TopicWrite),
		asks(kmsg.Fetch, 12, `"ReplicaID":-1,`+partitions), asks(kmsg.Fetch, 18, partitions),
		asks(kmsg.Fetch, 12, `"ReplicaID":7,`+partitions, acl.ClusterAction), asks(kmsg.Fetch, 18, `"ReplicaState":{"ID":7},`+partitions, acl.ClusterAction),
		asks(kmsg.ListOffsets, 11, partitions),
		asks(kmsg.OffsetForLeaderEpoch, 4, partitions), asks(kmsg.OffsetForLeaderEpoch, 4, partitions, acl.ClusterAction),
		asks(kmsg.DeleteRecords, 2, partitions), asks(kmsg.DescribeProducers, 0, indexes),

		asks(kmsg.FindCoordinator, 3, `"CoordinatorKey":"secret"`), asks(kmsg.FindCoordinator, 6, `"CoordinatorKeys":["secret"]`),
		asks(kmsg.FindCoordinator, 6, `"CoordinatorType":1,"CoordinatorKeys":["secret"]`, acl.TransactionDescribe),
		asks(kmsg.JoinGroup, 5, group), asks(kmsg.JoinGroup, 9, group), asks(kmsg.SyncGroup, 4, group), asks(kmsg.Heartbeat, 4, group),
		asks(kmsg.LeaveGroup, 5, group+`,"Members":[{"MemberID":"stranger"}]`),
		asks(kmsg.ConsumerGroupHeartbeat, 1, group+`,"MemberEpoch":5,"SubscribedTopicNames":["secret"]`),
		asks(kmsg.ConsumerGroupDescribe, 1, groups+`,"IncludeAuthorizedOperations":true`), asks(kmsg.DescribeGroups, 5, groups),
		asks(kmsg.StreamsGroupHeartbeat, 1, group+`,"RebalanceTimeoutMillis":1,"ActiveTasks":[],"StandbyTasks":[],"WarmupTasks":[],`+
			`"Topology":{"Subtopologies":[{"SourceTopics":["secret"]}]}`),
		asks(kmsg.StreamsGroupDescribe, 1, `"Groups":["secret-app"]`),
		lists(kmsg.ListGroups, 5, ``), lists(kmsg.ListGroups, 5, ``, acl.ClusterDescribe), asks(kmsg.DeleteGroups, 2, groups),
		asks(kmsg.OffsetCommit, 9, group+`,`+partitions), asks(kmsg.OffsetCommit, 10, group+`,`+partitions),
		asks(kmsg.OffsetFetch, 1, group+`,`+indexes), asks(kmsg.OffsetFetch, 7, group+`,`+indexes),
		asks(kmsg.OffsetFetch, 10, `"Groups":[{"Group":"secret","MemberEpoch":-1,`+indexes+`}]`),
		asks(kmsg.OffsetDelete, 0, group+`,`+partitions),

		asks(kmsg.ShareGroupHeartbeat, 1, sharing+`,"MemberEpoch":5,"SubscribedTopicNames":["secret"]`),
		asks(kmsg.ShareGroupDescribe, 1, `"GroupIDs":["secret-queue"]`), asks(kmsg.ShareFetch, 2, sharing+`,`+partitions),
		asks(kmsg.ShareAcknowledge, 2, sharing+`,"ShareSessionEpoch":-1,"Topics":[{"TopicID":"ID","Partitions":[{"AcknowledgementBatches":[{"AcknowledgeTypes":[1]}]}]}]`),
		asks(kmsg.DescribeShareGroupOffsets, 1, `"Groups":[{"GroupID":"secret-queue",`+indexes+`}]`),
		asks(kmsg.AlterShareGroupOffsets, 0, `"GroupID":"secret-idle",`+partitions), asks(kmsg.DeleteShareGroupOffsets, 0, `"GroupID":"secret-idle",`+named),
		asks(kmsg.InitializeShareGroupState, 0, sharing+`,`+partitions), asks(kmsg.ReadShareGroupState, 0, sharing+`,`+partitions),
		asks(kmsg.WriteShareGroupState, 1, sharing+`,`+partitions), asks(kmsg.DeleteShareGroupState, 0, sharing+`,`+partitions),
		asks(kmsg.ReadShareGroupStateSummary, 1, sharing+`,`+partitions),
		asks(kmsg.FindCoordinator, 6, `"CoordinatorType":2,"CoordinatorKeys":["secret:AAAAAAAAAAAAAAAAAAAAAA:0"]`, acl.ClusterAction),

		asks(kmsg.InitProducerID, 5, `"TransactionalID":"secret","TransactionTimeoutMillis":60000`),
		asks(kmsg.InitProducerID, 5, ``, acl.TopicWrite), asks(kmsg.InitProducerID, 5, ``, acl.ClusterIdempotentWrite),
		asks(kmsg.AddPartitionsToTxn, 3, txn+`,`+indexes), asks(kmsg.AddPartitionsToTxn, 5, `"Transactions":[{`+txn+`,`+indexes+`}]`, acl.ClusterAction),
		asks(kmsg.AddOffsetsToTxn, 4, txn+`,`+group), asks(kmsg.TxnOffsetCommit, 5, txn+`,`+group+`,`+partitions),
		asks(kmsg.TxnOffsetCommit, 6, txn+`,`+group+`,`+partitions), asks(kmsg.EndTxn, 5, txn),
		asks(kmsg.WriteTxnMarkers, 1, markers), asks(kmsg.WriteTxnMarkers, 1, markers, acl.ClusterAlter),
		asks(kmsg.DescribeTransactions, 0, `"TransactionalIDs":["secret"]`), lists(kmsg.ListTransactions, 1, ``),

		asks(kmsg.CreateTopics, 7, `"Topics":[{"Topic":"secret-1","NumPartitions":1,"ReplicationFactor":1}]`),
		asks(kmsg.CreateTopics, 7, `"Topics":[{"Topic":"secret-2","NumPartitions":1,"ReplicationFactor":1}]`, acl.ClusterCreate),
		asks(kmsg.DeleteTopics, 6, `"Topics":[{"Topic":"secret-1"}]`), asks(kmsg.DeleteTopics, 5, `"TopicNames":["secret-2"]`, acl.ClusterDelete),
		asks(kmsg.CreatePartitions, 3, named), asks(kmsg.ElectLeaders, 2, indexes), asks(kmsg.ElectLeaders, 2, ``),
		asks(kmsg.AlterPartitionAssignments, 1, partitions), asks(kmsg.ListPartitionReassignments, 0, ``),
		asks(kmsg.UnregisterBroker, 0, `"BrokerID":77`), asks(kmsg.DescribeLogDirs, 4, indexes),
		asks(kmsg.AlterReplicaLogDirs, 2, `"Dirs":[{"Dir":"/absent",`+indexes+`}]`), asks(kmsg.UpdateFeatures, 1, ``),
		asks(kmsg.AddRaftVoter, 0, `"VoterID":77`), asks(kmsg.RemoveRaftVoter, 0, `"VoterID":77`),

		asks(kmsg.DescribeConfigs, 4, topicRef), asks(kmsg.AlterConfigs, 2, topicRef), asks(kmsg.IncrementalAlterConfigs, 1, topicRef),
		asks(kmsg.DescribeConfigs, 4, groupRef, acl.RightTo(kmsg.ACLOperationDescribeConfigs, kmsg.ACLResourceTypeGroup)),
		asks(kmsg.IncrementalAlterConfigs, 1, groupRef, acl.RightTo(kmsg.ACLOperationAlterConfigs, kmsg.ACLResourceTypeGroup)),
		asks(kmsg.DescribeConfigs, 4, brokerRef, acl.ClusterDescribeConfigs), asks(kmsg.AlterConfigs, 2, brokerRef, acl.ClusterAlterConfigs),
		asks(kmsg.ListConfigResources, 1, ``),

		asks(kmsg.CreateACLs, 3, `"Creations":[{`+someACL+`}]`), asks(kmsg.DescribeACLs, 3, someACL), asks(kmsg.DeleteACLs, 3, `"Filters":[{`+someACL+`}]`),
		asks(kmsg.DescribeClientQuotas, 1, ``),
		asks(kmsg.AlterClientQuotas, 1, `"Entries":[{"Entity":[{"Type":"user","Name":"x"}],"Ops":[{"Key":"producer_byte_rate","Value":1}]}]`),
		asks(kmsg.DescribeUserSCRAMCredentials, 0, `"Users":[{"Name":"x"}]`), asks(kmsg.AlterUserSCRAMCredentials, 0, `"Deletions":[{"Name":"x","Mechanism":1}]`),
	}
}

func (p probe) build(t *testing.T, topicID [16]byte) kmsg.Request {
	quoted := func(value any) string {
		text, err := json.Marshal(value)
		must(t, err)
		return string(text)
	}
	text := strings.NewReplacer(`:"ID"`, ":"+quoted(topicID), `"RECORDS"`, quoted(batchOf(nil, "a")),
		`"TRANSACTIONAL"`, quoted(batchOf(&batch.Producer{ID: 999999, Transactional: true}, "a"))).Replace(p.request)
	req := p.key.Request()
	must(t, json.Unmarshal([]byte("{"+text+"}"), req))
	req.SetVersion(p.version)
	return req
}

// makeSecrets returns the topic's id.
func makeSecrets(t *testing.T, admin kmsg.Requestor) [16]byte {
	id := addTopic(t, admin, secret)
	for keyType := range int8(2) {
		insist(t, admin, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorType: keyType, CoordinatorKey: secret})
	}
	insist(t, admin, subscribing(secret, "member", "", secret))
	insist(t, admin, streamsJoin("secret-app", secret))
	insist(t, admin, &kmsg.InitProducerIDRequest{TransactionalID: new(secret), TransactionTimeoutMillis: 60_000})
	insist(t, admin, &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: secret + "-queue", MemberID: "member", SubscribedTopicNames: []string{secret}})
	insist(t, admin, &kmsg.AlterShareGroupOffsetsRequest{GroupID: secret + "-idle", Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{
		{Topic: secret, Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{}}},
	}})
	return id
}
