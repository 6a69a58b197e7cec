package tier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/records"
)

const (
	descriptionFolder = "topic/"
	// graceTurns is for how many task intervals a deleted topic's folder must stay empty, since a write that timed out may still land.
	graceTurns = 20
)

// A Description is what a restore needs to know of a topic. The newest in a topic's folder counts.
type Description struct {
	Name       string            `json:"name"`
	Partitions int32             `json:"partitions"`
	Configs    map[string]string `json:"configs"`
}

type topics struct {
	mu        sync.Mutex
	described map[metadata.TopicID]described
	// emptySince belongs to sweepTopics.
	emptySince map[string]time.Time
}

// described tells whether a topic has changed since this broker described it.
type described struct{ revision, retentionMs, retentionBytes int64 }

// describe comes before a topic's first object. Its entry in the metadata has the objects deleted once the topic is, whoever crashes.
func (t *Tier) describe(ctx context.Context, id metadata.TopicID, config *settings.Topic) error {
	image := t.image.Load()
	topic := image.TopicByID(id)
	if topic == nil {
		return records.ErrTruncated
	}
	if image.TierEntry(id).Name == "" {
		if err := t.Register(ctx, id.String(), map[string]string{metadata.TierName: topic.Name}); err != nil {
			return err
		}
	}
	current := described{topic.Revision, config.RetentionMs, config.RetentionBytes}
	t.topics.mu.Lock()
	known := t.topics.described[id]
	t.topics.mu.Unlock()
	if known == current {
		return nil
	}
	// Another cluster's default retention could be shorter, and would delete what was restored.
	configs := map[string]string{"retention.ms": strconv.FormatInt(config.RetentionMs, 10), "retention.bytes": strconv.FormatInt(config.RetentionBytes, 10)}
	if !config.Delete {
		configs["cleanup.policy"] = ""
	}
	maps.Copy(configs, topic.Configs)
	folder, name := t.folderOf(topic.Name, id)+descriptionFolder, fmt.Sprintf("%020d_%020d_%016x", topic.Revision, t.Now().UnixMilli(), t.NewID())
	if err := putDocument(ctx, t.Bucket, folder+name, &Description{topic.Name, int32(len(topic.Partitions)), configs}); err != nil {
		return err
	}
	if _, err := deleteEach(ctx, t.Bucket, keysIn(ctx, t.Bucket, folder, func(other string) bool { return other < name }), nil); err != nil {
		return err
	}
	t.topics.mu.Lock()
	defer t.topics.mu.Unlock()
	t.topics.described[id] = current
	return nil
}

// sweepTopics deletes, on the controller, the objects of the topics that have an entry and no longer exist.
// A folder that the metadata does not know is left alone: that metadata may come from an old backup.
func (t *Tier) sweepTopics(ctx context.Context) (failure error) {
	image := t.image.Load()
	t.topics.mu.Lock()
	maps.DeleteFunc(t.topics.described, func(id metadata.TopicID, _ described) bool { return image.TopicByID(id) == nil })
	t.topics.mu.Unlock()
	if image.ControllerID() != t.NodeID || t.held.Load() {
		clear(t.topics.emptySince)
		return nil
	}
	for entry := range image.Entries(metadata.TierEntries).All() {
		var id metadata.TopicID
		if id.UnmarshalText([]byte(entry.Name)) == nil && image.TopicByID(id) == nil {
			failure = errors.Join(failure, t.sweepTopic(ctx, entry, id))
		}
	}
	return failure
}

func (t *Tier) sweepTopic(ctx context.Context, entry *metadata.Entry, id metadata.TopicID) error {
	folder := t.folderOf(entry.Values[metadata.TierName], id)
	count, err := deleteEach(ctx, t.Bucket, keysIn(ctx, t.Bucket, folder, func(string) bool { return true }), nil)
	t.counters.deletedObjects.Add(int64(count))
	switch since, wasEmpty := t.topics.emptySince[entry.Name]; {
	case err != nil || count > 0:
		delete(t.topics.emptySince, entry.Name)
	case !wasEmpty:
		t.topics.emptySince[entry.Name] = t.Now()
	case t.Now().Sub(since)/graceTurns >= t.Settings().TaskInterval:
		delete(t.topics.emptySince, entry.Name)
		return t.Register(ctx, entry.Name, nil)
	}
	return err
}
