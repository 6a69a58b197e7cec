package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Partition names one.
type Partition struct {
	Topic string `json:"topic"`
	Index int32  `json:"partition"`
}

func (p Partition) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Index) }

// Compare orders by topic, then by index.
func (p Partition) Compare(q Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, q.Topic), cmp.Compare(p.Index, q.Index))
}

// SortedPartitions returns a map's keys in order.
func SortedPartitions[T any](m map[Partition]T) []Partition {
	return slices.SortedFunc(maps.Keys(m), Partition.Compare)
}

// SortedKeys returns a map's keys in order.
func SortedKeys[K cmp.Ordered, T any](m map[K]T) []K { return slices.Sorted(maps.Keys(m)) }

// JoinIDs writes broker ids or partition indexes with commas between them.
func JoinIDs(ids []int32) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
}

// Metadata describes the live brokers and the named topics, or with no name all topics.
// It does not go through kadm, which answers from a cache.
func (c *Client) Metadata(ctx context.Context, topics ...string) (kadm.Metadata, error) {
	req := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return kadm.Metadata{}, err
	}
	m := kadm.Metadata{Cluster: Text(resp.ClusterID), Controller: resp.ControllerID, Topics: kadm.TopicDetails{}}
	for _, b := range resp.Brokers {
		m.Brokers = append(m.Brokers, kadm.BrokerDetail{NodeID: b.NodeID, Host: b.Host, Port: b.Port, Rack: b.Rack})
	}
	slices.SortFunc(m.Brokers, func(a, b kadm.BrokerDetail) int { return cmp.Compare(a.NodeID, b.NodeID) })
	for _, t := range resp.Topics {
		name := Text(t.Topic)
		if err := Refused(t.ErrorCode, nil); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return m, &RefusedError{kerr.UnknownTopicOrPartition, fmt.Sprintf("topic %q does not exist", name)}
		} else if err != nil {
			return m, fmt.Errorf("topic %q: %w", name, err)
		}
		detail := kadm.TopicDetail{Topic: name, ID: t.TopicID, IsInternal: t.IsInternal, Partitions: kadm.PartitionDetails{}}
		for _, p := range t.Partitions {
			detail.Partitions[p.Partition] = kadm.PartitionDetail{
				Topic: name, Partition: p.Partition, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, Replicas: p.Replicas, ISR: p.ISR, OfflineReplicas: p.OfflineReplicas,
			}
		}
		m.Topics[name] = detail
	}
	return m, nil
}

// PartitionsOf lists the topics' partitions in order.
func PartitionsOf(topics kadm.TopicDetails) []Partition {
	var all []Partition
	topics.EachPartition(func(p kadm.PartitionDetail) { all = append(all, Partition{p.Topic, p.Partition}) })
	slices.SortFunc(all, Partition.Compare)
	return all
}

// A NewTopic has counts, of which -1 means the cluster's default, or else an Assignment.
type NewTopic struct {
	Name       string
	Partitions int32
	Replicas   int16
	Assignment [][]int32
	Configs    map[string]string
}

// CreateTopic returns the counts that the topic got.
func (c *Client) CreateTopic(ctx context.Context, t NewTopic) (NewTopic, error) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.Name, NumPartitions: t.Partitions, ReplicationFactor: t.Replicas}
	for i, replicas := range t.Assignment {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: replicas})
	}
	for key, value := range t.Configs {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = append(req.Topics, topic)
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return t, err
	}
	for _, created := range resp.Topics {
		t.Partitions, t.Replicas = created.NumPartitions, created.ReplicationFactor
		err = Refused(created.ErrorCode, created.ErrorMessage)
	}
	return t, err
}

// GrowTopic raises the number of partitions. The assignment, if any, is of the new ones.
func (c *Client) GrowTopic(ctx context.Context, name string, count int32, assignment [][]int32) error {
	topic := kmsg.CreatePartitionsRequestTopic{Topic: name, Count: count}
	for _, replicas := range assignment {
		topic.Assignment = append(topic.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: replicas})
	}
	req := kmsg.NewPtrCreatePartitionsRequest()
	req.Topics = append(req.Topics, topic)
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	for _, grown := range resp.Topics {
		err = Refused(grown.ErrorCode, grown.ErrorMessage)
	}
	return err
}

// DeleteTopic deletes one.
func (c *Client) DeleteTopic(ctx context.Context, name string) error {
	deleted, err := c.Admin.DeleteTopic(ctx, name)
	return Explained(err, deleted.ErrMessage)
}

// Moves returns the reassignments that are under way.
func (c *Client) Moves(ctx context.Context) (map[Partition]kmsg.ListPartitionReassignmentsResponseTopicPartition, error) {
	resp, err := kmsg.NewPtrListPartitionReassignmentsRequest().RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	moves := map[Partition]kmsg.ListPartitionReassignmentsResponseTopicPartition{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			moves[Partition{t.Topic, p.Partition}] = p
		}
	}
	return moves, Refused(resp.ErrorCode, resp.ErrorMessage)
}

// Brokers describes the cluster. Fenced brokers are those that are registered and not running.
func (c *Client) Brokers(ctx context.Context, fencedToo bool) (*kmsg.DescribeClusterResponse, error) {
	req := kmsg.NewPtrDescribeClusterRequest()
	req.IncludeFencedBrokers = fencedToo
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(resp.Brokers, func(a, b kmsg.DescribeClusterResponseBroker) int { return cmp.Compare(a.NodeID, b.NodeID) })
	return resp, Refused(resp.ErrorCode, resp.ErrorMessage)
}

// Unregister makes the cluster forget a broker.
func (c *Client) Unregister(ctx context.Context, id int32) error {
	req := kmsg.NewPtrUnregisterBrokerRequest()
	req.BrokerID = id
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	return Refused(resp.ErrorCode, resp.ErrorMessage)
}
