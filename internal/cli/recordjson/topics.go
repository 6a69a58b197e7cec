package recordjson

import (
	"math"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kbin"
)

const noUUID = `"AAAAAAAAAAAAAAAAAAAAAA"`

// Offsets is __consumer_offsets. With opened, the bytes of a classic consumer's subscription and assignment are decoded too.
func Offsets(opened bool) Topic {
	group, member := object(named("groupId", text)), object(named("groupId", text), named("memberId", text))
	partitions := array(object(named("topicId", uuid), named("partitions", array(i32))))
	target := object(named("assignmentEpoch", i32), named("assignmentTimestamp", i64).tagged(0, "0"))
	progress := func(more ...field) reading {
		return object(slices.Concat([]field{named("memberEpoch", i32), named("previousMemberEpoch", i32), named("state", i8)}, more)...)
	}
	epochs := named("assignmentEpochs", array(i32)).tagged(0, "[]")
	held := array(object(named("topicId", uuid), named("partitions", array(i32)), epochs))
	shared := array(object(named("topicId", uuid), named("topicName", text), named("partitions", array(i32))))
	tasks := array(object(named("subtopologyId", text), named("partitions", array(i32)), epochs))
	pairs := array(object(named("key", text), named("value", text)))
	commit := layout{object(named("group", text), named("topic", text), named("partition", i32)), object(
		named("offset", i64), named("leaderEpoch", i32).since(3), named("metadata", text), named("commitTimestamp", i64),
		named("expireTimestamp", i64).versions(1, 1), named("topicId", uuid).tagged(0, noUUID)), 4}
	return Topic{
		0: {commit.key, commit.value, math.MaxInt16},
		1: commit,
		2: {object(named("group", text)), classicGroup(opened), 4},

		3: {key: group, value: object(named("epoch", i32), named("metadataHash", i64).tagged(0, "0"))},
		4: {key: group, value: object(named("topics", array(object(named("topicId", uuid), named("topicName", text), named("numPartitions", i32),
			named("partitionMetadata", array(object(named("partition", i32), named("racks", array(text)))))))))},
		5: {key: member, value: object(named("instanceId", text), named("rackId", text), named("clientId", text), named("clientHost", text),
			named("subscribedTopicNames", array(text)), named("subscribedTopicRegex", text), named("rebalanceTimeoutMs", i32), named("serverAssignor", text),
			named("classicMemberMetadata", nullable(object(named("sessionTimeoutMs", i32),
				named("supportedProtocols", array(object(named("name", text), named("metadata", binary))))))).tagged(0, ""))},
		6: {key: group, value: target},
		7: {key: member, value: object(named("topicPartitions", partitions))},
		8: {key: member, value: progress(named("assignedPartitions", held), named("partitionsPendingRevocation", held))},
		16: {
			key:   object(named("groupId", text), named("regularExpression", text)),
			value: object(named("topics", array(text)), named("version", i64), named("timestamp", i64)),
		},

		10: {key: member, value: object(named("rackId", text), named("clientId", text), named("clientHost", text), named("subscribedTopicNames", array(text)))},
		11: {key: group, value: object(named("epoch", i32), named("metadataHash", i64))},
		12: {key: group, value: target},
		13: {key: member, value: object(named("topicPartitions", partitions))},
		14: {key: member, value: progress(named("assignedPartitions", partitions))},
		15: {key: group, value: object(named("initializingTopics", shared), named("initializedTopics", shared),
			named("deletingTopics", array(object(named("topicId", uuid), named("topicName", text)))))},

		17: {key: group, value: object(named("epoch", i32), named("metadataHash", i64), named("validatedTopologyEpoch", i32).tagged(0, "-1"),
			named("lastAssignmentConfigs", pairs).tagged(1, "[]"),
			named("storedDescriptionTopologyEpoch", i32).tagged(2, "-1"), named("failedDescriptionTopologyEpoch", i32).tagged(3, "-1"))},
		19: {key: member, value: object(named("instanceId", text), named("rackId", text), named("clientId", text), named("clientHost", text),
			named("rebalanceTimeoutMs", i32), named("topologyEpoch", i32), named("processId", text),
			named("userEndpoint", nullable(object(named("host", text), named("port", u16)))), named("clientTags", pairs))},
		20: {key: group, value: target},
		21: {key: member, value: object(named("activeTasks", tasks), named("standbyTasks", tasks), named("warmupTasks", tasks))},
		22: {key: member, value: progress(named("activeTasks", tasks), named("standbyTasks", tasks), named("warmupTasks", tasks),
			named("activeTasksPendingRevocation", tasks), named("standbyTasksPendingRevocation", tasks), named("warmupTasksPendingRevocation", tasks))},
		23: {key: group, value: topology(pairs)},
	}
}

func topology(pairs reading) reading {
	topics := array(object(named("name", text), named("partitions", i32), named("replicationFactor", i16), named("topicConfigs", pairs)))
	return object(named("epoch", i32), named("subtopologies", array(object(
		named("subtopologyId", text), named("sourceTopics", array(text)), named("sourceTopicRegex", array(text)), named("stateChangelogTopics", topics),
		named("repartitionSinkTopics", array(text)), named("repartitionSourceTopics", topics),
		named("copartitionGroups", array(object(named("sourceTopics", array(i16)), named("sourceTopicRegex", array(i16)), named("repartitionSourceTopics", array(i16)))))))))
}

func classicGroup(opened bool) reading {
	protocol := func(s *source) string {
		s.protocol = text(s)
		return s.protocol
	}
	embedded := func(read reading) reading {
		return func(s *source) string {
			data := s.bytes()
			inner := source{Reader: kbin.Reader{Src: data}}
			inner.version = inner.Int16()
			if decoded := read(&inner); opened && s.protocol == `"consumer"` && inner.Ok() {
				return decoded
			}
			return inBase64(data)
		}
	}
	partitions := array(object(named("topic", text), named("partitions", array(i32))))
	return object(named("protocolType", protocol), named("generation", i32), named("protocol", text), named("leader", text),
		named("currentStateTimestamp", i64).since(2), named("members", array(object(
			named("memberId", text), named("groupInstanceId", text).since(3), named("clientId", text), named("clientHost", text),
			named("rebalanceTimeout", i32).since(1), named("sessionTimeout", i32),
			named("subscription", embedded(object(named("topics", array(text)), named("userData", binary), named("ownedPartitions", partitions).since(1),
				named("generationId", i32).since(2), named("rackId", text).since(3)))),
			named("assignment", embedded(object(named("assignedPartitions", partitions), named("userData", binary))))))))
}

// Transactions is __transaction_state.
func Transactions() Topic {
	status := func(s *source) string {
		names := []string{"Empty", "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit", "CompleteAbort", "Dead", "PrepareEpochFence"}
		id := int(s.Int8())
		if id < 0 || id >= len(names) {
			return `"` + strconv.Itoa(id) + `"`
		}
		return `"` + names[id] + `"`
	}
	return Topic{0: {object(named("transactionalId", text)), object(
		named("producerId", i64), named("previousProducerId", i64).tagged(0, "-1"), named("nextProducerId", i64).tagged(1, "-1"),
		named("producerEpoch", i16), named("nextProducerEpoch", i16).tagged(3, "-1"), named("transactionTimeoutMs", i32), named("transactionStatus", status),
		named("transactionPartitions", array(object(named("topic", text), named("partitionIds", array(i32))))),
		named("transactionLastUpdateTimestampMs", i64), named("transactionStartTimestampMs", i64), named("clientTransactionVersion", i16).tagged(2, "0")), 1}}
}

// ShareState is __share_group_state.
func ShareState() Topic {
	key := object(named("groupId", text), named("topicId", uuid), named("partition", i32))
	complete := named("deliveryCompleteCount", i32).tagged(0, "-1")
	batches := named("stateBatches", array(object(named("firstOffset", i64), named("lastOffset", i64), named("deliveryState", i8), named("deliveryCount", i16))))
	return Topic{
		0: {key: key, value: object(named("snapshotEpoch", i32), named("stateEpoch", i32), named("leaderEpoch", i32), named("startOffset", i64), complete,
			named("createTimestamp", i64), named("writeTimestamp", i64), batches)},
		1: {key: key, value: object(named("snapshotEpoch", i32), named("leaderEpoch", i32), named("startOffset", i64), complete, batches)},
	}
}
