package broker

import (
	"context"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/grouptypes"
	"sazava/internal/metadata"
	"sazava/protocol"
)

// groupClient writes the host as Java prints an address, which is what tools expect.
func groupClient(call *protocol.Call) grouptypes.Client {
	return grouptypes.Client{ID: call.ClientID, Host: "/" + call.RemoteAddr.Addr().Unmap().String()}
}

func groupOperations(requested bool) int32 {
	if requested {
		return allGroupOperations
	}
	return math.MinInt32
}

// An offsetTopics resolves the topics of one request about offsets.
type offsetTopics struct {
	broker *Broker
	byID   bool
	// refreshed is set after the first miss, which brings the whole image up to date.
	refreshed bool
}

// find returns nil for an unknown topic, having made sure that it was not just made on another broker.
func (t *offsetTopics) find(ctx context.Context, name string, id metadata.TopicID) *metadata.Topic {
	image := t.broker.image()
	topic := image.Topic(name)
	if t.byID {
		topic = image.TopicByID(id)
	}
	if topic != nil || t.refreshed {
		return topic
	}
	// Clients retry both codes for an unknown topic, so a look-up that fails needs no other.
	if t.refreshed = true; t.byID {
		_, _ = t.broker.controller.LookupIDs(ctx, []metadata.TopicID{id})
	} else {
		_, _ = t.broker.controller.Lookup(ctx, []string{name})
	}
	return t.find(ctx, name, id)
}

// offset returns a blank offset in a topic that find returned, with an error if there is no such partition.
func (t *offsetTopics) offset(topic *metadata.Topic, partition int32) grouptypes.Offset {
	if topic == nil {
		o := grouptypes.NoOffset(metadata.TopicPartition{Partition: partition}, metadata.TopicID{})
		if o.Err = kerr.UnknownTopicOrPartition; t.byID {
			o.Err = kerr.UnknownTopicID
		}
		return o
	}
	o := grouptypes.NoOffset(metadata.TopicPartition{Topic: topic.Name, Partition: partition}, topic.ID)
	if partition < 0 || int(partition) >= len(topic.Partitions) {
		o.Err = kerr.UnknownTopicOrPartition
	}
	return o
}

// withoutRepeats keeps a short request that names something large many times from making a huge reply.
func withoutRepeats[T any, K comparable](items []T, key func(T) K) []T {
	seen := make(map[K]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}

func distinctGroups(ids []string) []string {
	return withoutRepeats(ids, func(id string) string { return id })
}
