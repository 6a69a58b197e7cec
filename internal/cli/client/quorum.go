package client

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Quorum describes the nodes that hold the metadata.
type Quorum struct {
	State  kmsg.DescribeQuorumResponseTopicPartition
	Nodes  []kmsg.DescribeQuorumResponseNode
	Voters []Voter
}

// A Voter is one of them.
type Voter struct {
	ID      int32  `json:"id"`
	Address string `json:"address"`
	// State is leader, follower, learner or down.
	State string `json:"state"`
	Lag   *int64 `json:"lag"`

	directory [16]byte
}

// Quorum asks any broker.
func (c *Client) Quorum(ctx context.Context) (q Quorum, err error) {
	req := kmsg.NewPtrDescribeQuorumRequest()
	req.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return q, err
	}
	if err := Refused(resp.ErrorCode, resp.ErrorMessage); err != nil {
		return q, err
	} else if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return q, errors.New("the broker did not describe its quorum")
	}
	q.State, q.Nodes = resp.Topics[0].Partitions[0], resp.Nodes
	for _, replica := range q.State.CurrentVoters {
		q.add(replica, "follower")
	}
	for _, replica := range q.State.Observers {
		q.add(replica, "learner")
	}
	return q, nil
}

func (q *Quorum) add(replica kmsg.DescribeQuorumResponseTopicPartitionReplicaState, state string) {
	v := Voter{ID: replica.ReplicaID, State: state, Lag: new(max(q.State.HighWatermark-replica.LogEndOffset, 0)), directory: replica.ReplicaDirectoryID}
	if replica.LogEndOffset < 0 {
		v.State, v.Lag = "down", nil
	} else if v.ID == q.State.LeaderID {
		v.State = "leader"
	}
	for _, node := range q.Nodes {
		if node.NodeID == v.ID && len(node.Listeners) > 0 {
			v.Address = net.JoinHostPort(node.Listeners[0].Host, strconv.Itoa(int(node.Listeners[0].Port)))
		}
	}
	if v.Address != "" || state != "learner" { // Kafka's observers include its brokers.
		q.Voters = append(q.Voters, v)
	}
}

// A NewVoter is a controller that runs.
type NewVoter struct {
	ID             int32
	Directory      [16]byte
	Listener, Host string
	Port           uint16
}

// AddVoter returns once the node has its vote.
func (c *Client) AddVoter(ctx context.Context, v NewVoter) error {
	req := kmsg.NewPtrAddRaftVoterRequest()
	req.VoterID, req.VoterDirectoryID, req.TimeoutMillis = v.ID, v.Directory, 20_000
	if deadline, ok := ctx.Deadline(); ok { // The broker says why it gave up, if it does so first.
		req.TimeoutMillis = min(req.TimeoutMillis, int32(min(time.Until(deadline), time.Minute).Milliseconds()*3/4))
	}
	req.Listeners = []kmsg.AddRaftVoterRequestListener{{Name: v.Listener, Host: v.Host, Port: v.Port}}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	return Refused(resp.ErrorCode, resp.ErrorMessage)
}

// RemoveVoter looks the directory's id up if that is zero.
func (c *Client) RemoveVoter(ctx context.Context, id int32, directory [16]byte) error {
	quorum, err := c.Quorum(ctx)
	if err != nil {
		return err
	}
	for _, voter := range quorum.Voters {
		if voter.ID == id && directory == [16]byte{} {
			directory = voter.directory
		}
	}
	req := &kmsg.RemoveRaftVoterRequest{VoterID: id, VoterDirectoryID: directory}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	return Refused(resp.ErrorCode, resp.ErrorMessage)
}
