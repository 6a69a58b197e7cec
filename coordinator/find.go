package coordinator

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/shard"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// The key types of FindCoordinator.
const (
	groupKey       = 0
	transactionKey = 1
	shareKey       = 2
)

// metadataTimeout bounds a client's wait for etcd.
const metadataTimeout = 3 * time.Second

// A Directory says which broker coordinates an id.
type Directory struct{ topic *metadata.Topic }

// Directory returns the coordinators for a key type of FindCoordinator. The
// first call in a cluster creates the topic that holds their state.
func (c *Coordinator) Directory(ctx context.Context, keyType int8) (Directory, error) {
	var name string
	switch keyType {
	case groupKey:
		name = metadata.OffsetsTopic
	case transactionKey:
		name = metadata.TransactionsTopic
	case shareKey:
		name = metadata.ShareStateTopic
	default:
		return Directory{}, kafkaerr.New(kerr.InvalidRequest, "no coordinator serves key type %d", keyType)
	}
	if c.image().Topic(name) == nil {
		ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
		defer cancel()
		if err := c.options.EnsureTopic(ctx, name); err != nil {
			return Directory{}, kafkaerr.New(kerr.CoordinatorNotAvailable, "cannot create %s yet: %w", name, err)
		}
	}
	topic := c.image().Topic(name)
	if topic == nil {
		return Directory{}, kafkaerr.New(kerr.CoordinatorNotAvailable, "%s does not exist", name)
	}
	return Directory{topic}, nil
}

// Find returns the id of the broker that coordinates key.
func (d Directory) Find(key string) (int32, error) {
	partition := d.partitionOf(key)
	leader := d.topic.Partitions[partition.Partition].Leader
	if leader == metadata.NoLeader {
		return leader, kafkaerr.New(kerr.CoordinatorNotAvailable, "%s has no leader", partition)
	}
	return leader, nil
}

func (d Directory) partitionOf(key string) metadata.TopicPartition {
	return metadata.TopicPartition{Topic: d.topic.Name, Partition: shard.PartitionOf(key, int32(len(d.topic.Partitions)))}
}

// offsetsPartition returns the partition that holds a group's offsets.
func (c *Coordinator) offsetsPartition(ctx context.Context, group string) (metadata.TopicPartition, error) {
	groups, err := c.Directory(ctx, groupKey)
	if err != nil {
		return metadata.TopicPartition{}, err
	}
	return groups.partitionOf(group), nil
}
