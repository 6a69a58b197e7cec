// Package metadatatest builds images for tests.
//
// # Invariants
//
//   - Every function returns a new image, one revision on, and leaves its argument as it was.
package metadatatest

import (
	"crypto/sha256"
	"fmt"

	"sazava/internal/metadata"
)

// Cluster returns an image of ready brokers, at the newest level. The epoch of each is 100 more than its id.
func Cluster(ids ...int32) *metadata.Image {
	draft := (&metadata.Image{ClusterID: "test-cluster", StoreID: "test-store"}).Edit()
	draft.SetLevel(metadata.NewestLevel)
	image := draft.Image(1000)
	for _, id := range ids {
		epoch := 100 + int64(id)
		image = WithBroker(image, metadata.Broker{ID: id, Epoch: epoch, Revision: epoch, State: metadata.Ready, Level: metadata.NewestLevel})
	}
	return image
}

// With returns image after any edit.
func With(image *metadata.Image, edit func(*metadata.Draft)) *metadata.Image {
	draft := image.Edit()
	edit(draft)
	return draft.Image(image.Revision + 1)
}

// WithBroker adds or replaces a registration.
func WithBroker(image *metadata.Image, broker metadata.Broker) *metadata.Image {
	return With(image, func(d *metadata.Draft) {
		d.SetBroker(broker.ID, &broker)
		d.SetKnownBroker(broker.ID, &metadata.KnownBroker{ID: broker.ID, Rack: broker.Rack, Level: broker.Level})
	})
}

// WithoutBroker removes a registration.
func WithoutBroker(image *metadata.Image, id int32) *metadata.Image {
	return With(image, func(d *metadata.Draft) { d.SetBroker(id, nil) })
}

// WithTopic creates, or recreates under a new id, a topic with one partition
// for each list of replicas. All are in sync, and the first leads.
func WithTopic(image *metadata.Image, name string, configs map[string]string, assignment ...[]int32) *metadata.Image {
	hash := sha256.Sum256(fmt.Append(nil, name, "/", image.Revision))
	topic := &metadata.Topic{
		Name: name, ID: metadata.TopicID(hash[:]), Configs: configs, Assignment: assignment, Revision: image.Revision + 1,
	}
	for _, replicas := range assignment {
		topic.Partitions = append(topic.Partitions, metadata.NewPartition(replicas))
	}
	return With(image, func(d *metadata.Draft) { d.SetTopic(name, topic) })
}

// WithoutTopic deletes a topic.
func WithoutTopic(image *metadata.Image, name string) *metadata.Image {
	return With(image, func(d *metadata.Draft) { d.SetTopic(name, nil) })
}

// WithTopicConfigs replaces a topic's settings.
func WithTopicConfigs(image *metadata.Image, name string, configs map[string]string) *metadata.Image {
	topic := *image.Topic(name)
	topic.Configs, topic.Revision = configs, image.Revision+1
	return With(image, func(d *metadata.Draft) { d.SetTopic(name, &topic) })
}

// WithPartition lets edit change a copy of a partition, whose slices it must
// replace and not write to. The partition epoch rises, and so does the leader
// epoch if the leader changed.
func WithPartition(image *metadata.Image, topic string, index int32, edit func(*metadata.Partition)) *metadata.Image {
	old := image.Partition(topic, index)
	next := *old
	next.PartitionEpoch++
	next.Revision = image.Revision + 1
	edit(&next)
	if next.Leader != old.Leader && next.LeaderEpoch == old.LeaderEpoch {
		next.LeaderEpoch++
	}
	return With(image, func(d *metadata.Draft) { d.SetPartition(topic, index, &next) })
}
