package broker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An adminStep is a request, and its reply as summariseAdminReply puts it.
type adminStep struct {
	req  kmsg.Request
	want string
}

// topicAdminSteps run in order on an empty lone broker whose id is 1.
func topicAdminSteps() []adminStep {
	type (
		topic    = kmsg.CreateTopicsRequestTopic
		assigned = []kmsg.CreateTopicsRequestTopicReplicaAssignment
		configs  = []kmsg.CreateTopicsRequestTopicConfig
		doomed   = kmsg.DeleteTopicsRequestTopic
		growth   = kmsg.CreatePartitionsRequestTopic
		added    = []kmsg.CreatePartitionsRequestTopicAssignment
		cursor   = kmsg.DescribeTopicPartitionsRequestCursor
	)
	const timeout = 30_000
	sized := func(name string, partitions int32, factor int16) topic {
		return topic{Topic: name, NumPartitions: partitions, ReplicationFactor: factor}
	}
	create := func(topics ...topic) kmsg.Request {
		return &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: timeout, Topics: topics}
	}
	validate := func(t topic) kmsg.Request {
		return &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: timeout, Topics: []topic{t}, ValidateOnly: true}
	}
	assign := func(a assigned) kmsg.Request {
		return create(topic{Topic: "m", NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: a})
	}
	configure := func(c configs) kmsg.Request {
		return create(topic{Topic: "c", NumPartitions: 1, ReplicationFactor: 1, Configs: c})
	}
	grow := func(validate bool, topics ...growth) kmsg.Request {
		return &kmsg.CreatePartitionsRequest{Version: 3, TimeoutMillis: timeout, Topics: topics, ValidateOnly: validate}
	}
	describe := func(limit int32, from *cursor, names ...string) kmsg.Request {
		req := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit, Cursor: from}
		for _, name := range names {
			req.Topics = append(req.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
		}
		return req
	}
	elect := func(kind int8, name string, partitions ...int32) kmsg.Request {
		topics := []kmsg.ElectLeadersRequestTopic{{Topic: name, Partitions: partitions}}
		return &kmsg.ElectLeadersRequest{Version: 2, TimeoutMillis: timeout, ElectionType: kind, Topics: topics}
	}
	move := func(name string, partition int32, replicas []int32) kmsg.Request {
		partitions := []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: partition, Replicas: replicas}}
		return &kmsg.AlterPartitionAssignmentsRequest{
			TimeoutMillis: timeout, Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: name, Partitions: partitions}},
		}
	}
	remove := func(topics ...doomed) kmsg.Request {
		return &kmsg.DeleteTopicsRequest{Version: 6, TimeoutMillis: timeout, Topics: topics}
	}
	one := []int32{1}
	return []adminStep{
		{create(sized("a.b", 3, 1), sized("d", -1, -1)), "a.b 3x1, d 1x1"},
		{create(sized("a.b", 1, 1)), "a.b TOPIC_ALREADY_EXISTS"},
		{validate(sized("a.b", 1, 1)), "a.b TOPIC_ALREADY_EXISTS"},
		{validate(sized("v", 2, 1)), "v 2x1"},
		{create(sized("a_b", 1, 1)), "a_b INVALID_TOPIC_EXCEPTION"},
		{create(sized("..", 1, 1), sized("../x", 1, 1)), ".. INVALID_TOPIC_EXCEPTION, ../x INVALID_TOPIC_EXCEPTION"},
		{create(sized("__cluster_metadata", 1, 1)), "__cluster_metadata INVALID_REQUEST"},
		{create(sized("x", 1, 1), sized("x", 2, 1)), "x INVALID_REQUEST"},
		{create(sized("x", 0, 1), sized("y", -2, 1)), "x INVALID_PARTITIONS, y INVALID_PARTITIONS"},
		{create(sized("x", 1, 0), sized("y", 1, 2)), "x INVALID_REPLICATION_FACTOR, y INVALID_REPLICATION_FACTOR"},
		{create(sized("x", 1<<31-1, 1)), "x POLICY_VIOLATION"},
		{create(sized("x", 6000, 1), sized("y", 6000, 1)), "x POLICY_VIOLATION, y POLICY_VIOLATION"},
		{configure(configs{{Name: "no.such", Value: new("1")}}), "c INVALID_CONFIG"},
		{configure(configs{{Name: "retention.ms", Value: new("soon")}}), "c INVALID_CONFIG"},
		{configure(configs{{Name: "retention.ms"}}), "c INVALID_CONFIG"},
		{configure(configs{{Name: "retention.ms", Value: new("5")}}), "c 1x1 retention.ms=5"},
		{create(topic{Topic: "m", NumPartitions: 1, ReplicationFactor: -1, ReplicaAssignment: assigned{{Replicas: one}}}), "m INVALID_REQUEST"},
		{assign(assigned{{Partition: 1, Replicas: one}}), "m INVALID_REPLICA_ASSIGNMENT"},
		{assign(assigned{{Replicas: one}, {Replicas: one}}), "m INVALID_REPLICA_ASSIGNMENT"},
		{assign(assigned{{Replicas: []int32{1, 1}}}), "m INVALID_REPLICA_ASSIGNMENT"},
		{assign(assigned{{Replicas: []int32{7}}}), "m INVALID_REPLICA_ASSIGNMENT"},
		{assign(assigned{{}}), "m INVALID_REPLICA_ASSIGNMENT"},
		{assign(assigned{{Partition: 1, Replicas: one}, {Replicas: one}}), "m 2x1"},

		{grow(false, growth{Topic: "d", Count: 1}, growth{Topic: "m", Count: 1}), "d INVALID_PARTITIONS, m INVALID_PARTITIONS"},
		{grow(false, growth{Topic: "v", Count: 9}), "v UNKNOWN_TOPIC_OR_PARTITION"},
		{grow(false, growth{Topic: "d", Count: 2}, growth{Topic: "d", Count: 3}), "d INVALID_REQUEST"},
		{grow(false, growth{Topic: "d", Count: 3, Assignment: added{{Replicas: one}}}), "d INVALID_REPLICA_ASSIGNMENT"},
		{grow(false, growth{Topic: "d", Count: 2, Assignment: added{{Replicas: []int32{7}}}}), "d INVALID_REPLICA_ASSIGNMENT"},
		{grow(true, growth{Topic: "d", Count: 9}), "d ok"},
		{grow(false, growth{Topic: "d", Count: 2}, growth{Topic: "c", Count: 2, Assignment: added{{Replicas: one}}}), "c ok, d ok"},

		{elect(0, "d", 0, 5), "d-0 ELECTION_NOT_NEEDED, d-5 UNKNOWN_TOPIC_OR_PARTITION"},
		{elect(1, "d", 0), "d-0 ELECTION_NOT_NEEDED"},
		{elect(0, "v", 0), "v-0 UNKNOWN_TOPIC_OR_PARTITION"},
		{elect(7, "d", 0), "INVALID_REQUEST, d-0 INVALID_REQUEST"},
		{&kmsg.ElectLeadersRequest{Version: 2, TimeoutMillis: timeout}, ""},
		{move("d", 0, one), "d-0 ok"},
		{move("d", 0, nil), "d-0 NO_REASSIGNMENT_IN_PROGRESS"},
		{move("d", 0, []int32{}), "d-0 INVALID_REPLICA_ASSIGNMENT"},
		{move("d", 0, []int32{1, 7}), "d-0 INVALID_REPLICA_ASSIGNMENT"},
		{move("d", -1, one), "d--1 UNKNOWN_TOPIC_OR_PARTITION"},
		{move("v", 0, one), "v-0 UNKNOWN_TOPIC_OR_PARTITION"},
		{&kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: timeout}, ""},
		{&kmsg.UnregisterBrokerRequest{BrokerID: 7}, "BROKER_ID_NOT_REGISTERED"},

		{describe(100, nil), "a.b [0 1 2], c [0 1], d [0 1], m [0 1]"},
		{describe(4, nil), "a.b [0 1 2], c [0], next c-1"},
		{describe(3, &cursor{Topic: "c", Partition: 1}), "c [1], d [0 1], next m-0"},
		{describe(2, &cursor{Topic: "e", Partition: 1}), "m [0 1]"},
		{describe(0, nil, "m", "d", "m"), "d [0], next d-1"},
		{describe(9, &cursor{Topic: "d", Partition: 9}, "c", "d"), "d []"},
		{describe(9, nil, "v", "a/b"), "a/b INVALID_TOPIC_EXCEPTION, v UNKNOWN_TOPIC_OR_PARTITION"},
		{describe(9, &cursor{Topic: "c"}, "d"), "d INVALID_REQUEST"},
		{describe(9, &cursor{Topic: "d", Partition: -1}, "d"), "d INVALID_REQUEST"},

		{remove(doomed{Topic: new("v")}), "v UNKNOWN_TOPIC_OR_PARTITION"},
		{remove(doomed{TopicID: [16]byte{9}}), "null UNKNOWN_TOPIC_ID"},
		{remove(doomed{}), "null INVALID_REQUEST"},
		{remove(doomed{Topic: new("d"), TopicID: [16]byte{9}}), "d INVALID_REQUEST"},
		{remove(doomed{Topic: new("d")}, doomed{Topic: new("d")}), "d INVALID_REQUEST"},
		{remove(doomed{Topic: new("a.b")}, doomed{Topic: new("d")}), "a.b ok, d ok"},
		{&kmsg.DeleteTopicsRequest{Version: 1, TimeoutMillis: timeout, TopicNames: []string{"m", "d"}}, "d UNKNOWN_TOPIC_OR_PARTITION, m ok"},
		{create(sized("a_b", 1, 1)), "a_b 1x1"},
	}
}

func summariseAdminReply(reply kmsg.Response) string {
	var parts []string
	add := func(subject string, code int16, otherwise string) {
		if code != 0 {
			otherwise = kerr.TypedErrorForCode(code).Message
		}
		if text := strings.TrimSpace(subject + " " + otherwise); text != "" {
			parts = append(parts, text)
		}
	}
	switch r := reply.(type) {
	case *kmsg.CreateTopicsResponse:
		for _, t := range r.Topics {
			words := []string{fmt.Sprintf("%dx%d", t.NumPartitions, t.ReplicationFactor)}
			for _, c := range t.Configs {
				if c.Source == int8(kmsg.ConfigSourceDynamicTopicConfig) {
					words = append(words, c.Name+"="+*c.Value)
				}
			}
			add(t.Topic, t.ErrorCode, strings.Join(words, " "))
		}
	case *kmsg.CreatePartitionsResponse:
		for _, t := range r.Topics {
			add(t.Topic, t.ErrorCode, "ok")
		}
	case *kmsg.DeleteTopicsResponse:
		for _, t := range r.Topics {
			add(*cmp.Or(t.Topic, new("null")), t.ErrorCode, "ok")
		}
	case *kmsg.ElectLeadersResponse:
		add("", r.ErrorCode, "")
		for _, t := range r.Topics {
			for _, p := range t.Partitions {
				add(fmt.Sprint(t.Topic, "-", p.Partition), p.ErrorCode, "ok")
			}
		}
	case *kmsg.AlterPartitionAssignmentsResponse:
		for _, t := range r.Topics {
			for _, p := range t.Partitions {
				add(fmt.Sprint(t.Topic, "-", p.Partition), p.ErrorCode, "ok")
			}
		}
	case *kmsg.ListPartitionReassignmentsResponse:
		add("", r.ErrorCode, "")
		for _, t := range r.Topics {
			for _, p := range t.Partitions {
				add(fmt.Sprint(t.Topic, "-", p.Partition), 0, fmt.Sprintf("%v +%v -%v", p.Replicas, p.AddingReplicas, p.RemovingReplicas))
			}
		}
	case *kmsg.UnregisterBrokerResponse:
		add("", r.ErrorCode, "ok")
	case *kmsg.DescribeTopicPartitionsResponse:
		for _, t := range r.Topics {
			var indexes []int32
			for _, p := range t.Partitions {
				indexes = append(indexes, p.Partition)
			}
			add(*t.Topic, t.ErrorCode, fmt.Sprint(indexes))
		}
		if r.NextCursor != nil {
			add("next", 0, fmt.Sprint(r.NextCursor.Topic, "-", r.NextCursor.Partition))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

func runAdminSteps(t *testing.T, to kmsg.Requestor, steps ...adminStep) {
	t.Helper()
	for i, step := range steps {
		reply, err := to.Request(testContext(t), step.req)
		must(t, err)
		if got := summariseAdminReply(reply); got != step.want {
			t.Errorf("step %d, %s: got %q, want %q", i, kmsg.NameForKey(step.req.Key()), got, step.want)
		}
	}
}

func TestTopicAdministration(t *testing.T) {
	t.Parallel()
	runAdminSteps(t, connect(t, startBroker(t, "node.id=1")), topicAdminSteps()...)
}

func TestDeletingByIDTellsTheName(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	byID := &kmsg.DeleteTopicsRequest{Version: 6, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: createTopic(t, b, "t", 1)}}}
	runAdminSteps(t, connect(t, b), adminStep{byID, "t ok"})
	createTopic(t, b, "t", 1)
	runAdminSteps(t, connect(t, b), adminStep{byID, "null UNKNOWN_TOPIC_ID"})
}

func TestTopicDeletionCanBeDisabled(t *testing.T) {
	t.Parallel()
	b := startBroker(t, "delete.topic.enable=false")
	createTopic(t, b, "t", 1)
	runAdminSteps(t, connect(t, b),
		adminStep{&kmsg.DeleteTopicsRequest{Version: 3, TopicNames: []string{"t"}}, "t TOPIC_DELETION_DISABLED"},
		adminStep{&kmsg.DeleteTopicsRequest{Version: 2, TopicNames: []string{"t"}}, "t INVALID_REQUEST"},
		adminStep{&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 9}, "t [0]"})
}

func TestMoveToABrokerThatIsDownWaitsAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	b := startBroker(t, "node.id=1")
	_, err := b.etcd.Client().Put(testContext(t), b.static.EtcdPrefix+"/brokers/known/2", `{"version":1}`)
	must(t, err)
	createTopic(t, b, "t", 2)
	move := func(allowChange bool, replicas ...int32) kmsg.Request {
		partitions := []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: 1, Replicas: replicas}}
		return &kmsg.AlterPartitionAssignmentsRequest{
			Version: 1, AllowReplicationFactorChange: allowChange,
			Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: "t", Partitions: partitions}},
		}
	}
	list := func(partition int32) kmsg.Request {
		return &kmsg.ListPartitionReassignmentsRequest{Topics: []kmsg.ListPartitionReassignmentsRequestTopic{{Topic: "t", Partitions: []int32{partition}}}}
	}
	runAdminSteps(t, connect(t, b),
		adminStep{move(false, 1, 2), "t-1 INVALID_REPLICATION_FACTOR"},
		adminStep{move(false, 2), "t-1 ok"},
		adminStep{&kmsg.ListPartitionReassignmentsRequest{}, "t-1 [2 1] +[2] -[1]"},
		adminStep{list(0), ""},
		adminStep{&kmsg.ElectLeadersRequest{Version: 2}, "t-1 PREFERRED_LEADER_NOT_AVAILABLE"},
		adminStep{move(true, 1, 2), "t-1 ok"},
		adminStep{list(1), "t-1 [1 2] +[2] -[]"})

	described := request(t, b, &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 9}).Topics[0].Partitions[1]
	if got := fmt.Sprint(described.LeaderID, described.Replicas, described.ISR, described.OfflineReplicas); got != "1 [1 2] [1] [2]" {
		t.Errorf("leader, replicas, ISR and offline replicas are %s", got)
	}
	if described.EligibleLeaderReplicas == nil || described.LastKnownELR == nil {
		t.Error("the eligible replicas are null, not empty")
	}

	runAdminSteps(t, connect(t, b),
		adminStep{move(true), "t-1 ok"},
		adminStep{list(1), ""},
		adminStep{&kmsg.UnregisterBrokerRequest{BrokerID: 2}, "ok"},
		adminStep{move(true, 2), "t-1 INVALID_REPLICA_ASSIGNMENT"})
}
