package broker

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"sazava/protocol"
	"sazava/protocol/peer"
	"sazava/replication/partition"
)

// asBroker dials b with the id and the proof of from. It logs in unless user is empty.
func asBroker(b, from *Broker, user string) protocol.Peer {
	to := protocol.Peer{
		Address: b.Addr(), ClusterID: b.image().ClusterID, NodeID: b.static.NodeID, MaxResponseBytes: 1 << 30,
		From: from.static.NodeID, Proof: from.controller.Registration().Process,
	}
	if user != "" {
		to.Login = plain.Auth{User: user, Pass: "pw"}.AsMechanism()
	}
	return to
}

func connectAsBroker(t *testing.T, b, from *Broker, user string) peer.Conn {
	t.Helper()
	return connectWith(t, asBroker(b, from, user))
}

func connectWith(t *testing.T, to protocol.Peer) (conn peer.Conn) {
	t.Helper()
	eventually(t, "a connection", func() bool {
		var err error
		conn, err = protocol.Dial(testContext(t), to)
		return err == nil
	})
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

// startWithStalledFollower returns the leader of "t", which holds one record that its in-sync follower lacks.
func startWithStalledFollower(t *testing.T) (leader, follower *Broker, topicID [16]byte) {
	voter := reservedAddress(t)
	shared := []string{"controller.quorum.voters=1@" + voter, "controller.listener.names=CONTROLLER", "replica.lag.time.max.ms=3600000"}
	leader = startBroker(t, slices.Concat(shared, []string{"node.id=1", "process.roles=broker,controller", "listeners=PLAINTEXT://127.0.0.1:0,CONTROLLER://" + voter})...)
	// It cannot dial the leader, which has no listener of that name.
	follower = startBroker(t, slices.Concat(shared, []string{
		"node.id=2", "process.roles=broker", "listeners=OTHER://127.0.0.1:0", "listener.security.protocol.map=OTHER:PLAINTEXT", "inter.broker.listener.name=OTHER",
	})...)
	create := newTopic("t")
	create.Topics[0].NumPartitions, create.Topics[0].ReplicationFactor = -1, -1
	create.Topics[0].ReplicaAssignment = []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1, 2}}}
	topicID = insist(t, connect(t, leader), create).Topics[0].TopicID
	write := produceTo(9, "t", topicID, batchOf(nil, "uncommitted"))
	write.Acks = 1
	insist(t, connect(t, leader), write)
	return leader, follower, topicID
}

func latestOffset(t *testing.T, b *Broker, replica int32) int64 {
	t.Helper()
	asked := []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: partition.Latest}}
	req := &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: replica, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: "t", Partitions: asked}}}
	return insist(t, connect(t, b), req).Topics[0].Partitions[0].Offset
}

func TestOnlyTheRegisteredProcessFetchesAsAReplica(t *testing.T) {
	leader, follower, id := startWithStalledFollower(t)
	asReplica := func(version int16, offset int64) *kmsg.FetchRequest {
		req := fetchFromStart(version, "t", id)
		req.ReplicaID, req.ReplicaState.ID, req.ReplicaState.Epoch = 2, 2, follower.controller.Registration().Epoch
		req.Topics[0].Partitions[0].FetchOffset = offset
		return req
	}
	mending := fetchFromStart(13, "t", id)
	mending.ReplicaID = partition.MendingReader
	wantErrors(t, send(t, connect(t, leader), mending), kerr.NotLeaderForPartition)
	if copied := insist(t, connectAsBroker(t, leader, follower, ""), mending); len(copied.Topics[0].Partitions[0].RecordBatches) == 0 {
		t.Error("a broker that mends its log gets no uncommitted record")
	}
	unproven := asBroker(leader, follower, "")
	unproven.Proof = ""
	for _, impostor := range []peer.Conn{connect(t, leader), connectWith(t, unproven), connectAsBroker(t, leader, leader, "")} {
		for version := int16(4); version <= 18; version++ {
			wantErrors(t, send(t, impostor, asReplica(version, 0)), kerr.NotLeaderForPartition)
			wantErrors(t, send(t, impostor, asReplica(version, 1)), kerr.NotLeaderForPartition)
		}
		opening, resumed := fetchFromStart(17, "t", id), asReplica(17, 1)
		opening.SessionEpoch = 0
		resumed.SessionID, resumed.SessionEpoch = send(t, impostor, opening).SessionID, 1
		wantErrors(t, send(t, impostor, resumed), kerr.FetchSessionIDNotFound)
	}

	if leader.troubles.Posing.Observe(time.Now()) == "" {
		t.Error("the refusals are no trouble")
	}

	genuine, opening := connectAsBroker(t, leader, follower, ""), asReplica(17, 0)
	opening.SessionEpoch = 0
	opened := send(t, genuine, opening)
	if len(opened.Topics[0].Partitions[0].RecordBatches) == 0 {
		t.Fatalf("the follower got %s", asJSON(opened))
	}
	intruding := fetchFromStart(17, "t", id)
	intruding.SessionID, intruding.SessionEpoch = opened.SessionID, 1
	wantErrors(t, request(t, leader, intruding), kerr.FetchSessionIDNotFound)
	intruding.SessionEpoch = -1 // which closes a session of the caller's own
	wantErrors(t, request(t, leader, intruding))
	if consumer, posing := latestOffset(t, leader, -1), latestOffset(t, leader, 2); consumer != 0 || posing != 0 {
		t.Fatalf("before any acknowledgement a consumer sees the end at %d, and one with a replica id at %d", consumer, posing)
	}

	acknowledging := asReplica(17, 1)
	acknowledging.SessionID, acknowledging.SessionEpoch = opened.SessionID, 1
	wantErrors(t, send(t, genuine, acknowledging))
	eventually(t, "the record to commit", func() bool { return latestOffset(t, leader, -1) == 1 })

	must(t, follower.Close())
	eventually(t, "the registration to end", func() bool { return leader.image().Broker(2) == nil })
	acknowledging.SessionEpoch = 2
	wantErrors(t, send(t, genuine, acknowledging), kerr.FetchSessionIDNotFound)
}

func TestAProofThatIsNotKnownYetGetsARetriableAnswer(t *testing.T) {
	b := startBroker(t)
	restarted := asBroker(b, b, "")
	restarted.Proof = "the process of a newer registration"
	if _, err := protocol.Dial(testContext(t), restarted); !kerr.IsRetriable(err) {
		t.Fatalf("got %v", err)
	}
}

func TestOnlyABrokerWritesACommitMarker(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1)
	marker := func(commit bool) *kmsg.WriteTxnMarkersRequest {
		return &kmsg.WriteTxnMarkersRequest{Version: 1, Markers: []kmsg.WriteTxnMarkersRequestMarker{{
			ProducerID: 7, Committed: commit, Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: "t", Partitions: []int32{0}}},
		}}}
	}
	operator := newClient(t, b).Broker(int(b.static.NodeID))
	wantErrors(t, send(t, operator, marker(true)), kerr.ClusterAuthorizationFailed)
	wantErrors(t, request(t, b, marker(true)), kerr.NotLeaderForPartition)
	if end := latestOffset(t, b, -1); end != 0 {
		t.Fatalf("the log ends at %d", end)
	}
	wantErrors(t, send(t, operator, marker(false)))
	wantErrors(t, send(t, connectAsBroker(t, b, b, ""), marker(true)))
}
