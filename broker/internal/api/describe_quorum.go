package api

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/etcdnode"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

const (
	// quorumTopic is the name under which Kafka's tools ask about the metadata log.
	quorumTopic    = "__cluster_metadata"
	quorumListener = "CONTROLLER"
	quorumTimeout  = 5 * time.Second
)

type quorumReplica = kmsg.DescribeQuorumResponseTopicPartitionReplicaState

func (s *Server) describeQuorum(ctx context.Context, call *protocol.Call, req *kmsg.DescribeQuorumRequest) *kmsg.DescribeQuorumResponse {
	if err := s.access(call).checkCluster(acl.ClusterDescribe); err != nil {
		return &kmsg.DescribeQuorumResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	resp := kmsg.NewPtrDescribeQuorumResponse()
	if t := req.Topics; len(t) != 1 || t[0].Topic != quorumTopic || len(t[0].Partitions) != 1 || t[0].Partitions[0].Partition != 0 {
		resp.Topics = unknownQuorums(req)
		return resp
	}
	ctx, cancel := context.WithTimeout(ctx, quorumTimeout)
	defer cancel()
	quorum, err := s.Etcd.Members(ctx)
	if err != nil {
		err = kafkaerr.Wrap(kerr.RequestTimedOut, err)
		resp.ErrorCode, resp.ErrorMessage = kafkaerr.Code(err), kafkaerr.Message(err)
		return resp
	}
	resp.Topics = []kmsg.DescribeQuorumResponseTopic{{
		Topic: quorumTopic, Partitions: []kmsg.DescribeQuorumResponseTopicPartition{quorumState(quorum, time.Now())},
	}}
	for _, member := range quorum.Members {
		resp.Nodes = append(resp.Nodes, kmsg.DescribeQuorumResponseNode{
			NodeID:    member.NodeID,
			Listeners: []kmsg.DescribeQuorumResponseNodeListener{{Name: quorumListener, Host: member.Host, Port: uint16(member.Port)}},
		})
	}
	return resp
}

// quorumState gives Raft's indexes as offsets, and its term as the leader's epoch.
func quorumState(quorum etcdnode.Quorum, now time.Time) kmsg.DescribeQuorumResponseTopicPartition {
	state := kmsg.NewDescribeQuorumResponseTopicPartition()
	state.LeaderID, state.LeaderEpoch, state.HighWatermark = quorum.LeaderID, int32(quorum.Term), quorum.CommitIndex
	if quorum.LeaderID < 0 {
		err := kafkaerr.New(kerr.NotLeaderForPartition, "etcd has no leader")
		state.ErrorCode, state.ErrorMessage = kafkaerr.Code(err), kafkaerr.Message(err)
	}
	for _, member := range quorum.Members {
		replica := quorumReplica{ReplicaID: member.NodeID, LogEndOffset: member.Index, LastFetchTimestamp: -1, LastCaughtUpTimestamp: -1}
		// Kafka's tool asks for this id to remove a voter.
		binary.BigEndian.PutUint64(replica.ReplicaDirectoryID[8:], member.ID)
		if member.Index >= 0 {
			replica.LastFetchTimestamp = now.UnixMilli()
		}
		if member.Index == quorum.CommitIndex {
			replica.LastCaughtUpTimestamp = now.UnixMilli()
		}
		if member.Learner {
			state.Observers = append(state.Observers, replica)
		} else {
			state.CurrentVoters = append(state.CurrentVoters, replica)
		}
	}
	return state
}

func unknownQuorums(req *kmsg.DescribeQuorumRequest) []kmsg.DescribeQuorumResponseTopic {
	var topics []kmsg.DescribeQuorumResponseTopic
	for _, asked := range req.Topics {
		topic := kmsg.DescribeQuorumResponseTopic{Topic: asked.Topic}
		for _, partition := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.DescribeQuorumResponseTopicPartition{
				Partition: partition.Partition, ErrorCode: kerr.UnknownTopicOrPartition.Code,
			})
		}
		topics = append(topics, topic)
	}
	return topics
}
