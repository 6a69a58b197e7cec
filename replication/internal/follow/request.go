package follow

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/settings"
	"sazava/protocol/records"
	"sazava/replication/internal/throttle"
	"sazava/replication/partition"
)

// syncWait is how long the other partitions wait for the fsync of one.
const syncWait = 100 * time.Millisecond

// locate asks the stale entries where they stand, and holds back those over the throttle.
func (f *fetcher) locate(ctx context.Context) {
	deadline := time.Now().Add(syncWait)
	for patient := true; ; {
		f.stale = slices.DeleteFunc(f.stale, func(e *entry) bool { return f.locateOne(e, patient) })
		if len(f.stale) == 0 {
			break
		}
		patient = f.sleep(ctx, f.synced, time.Until(deadline))
	}
	if len(f.throttled) == 0 {
		return
	}
	now, setting := time.Now(), f.config.Settings().FollowerReplicationThrottledRate
	f.rate = throttle.Unlimited
	for e := range f.throttled {
		f.rate = min(f.rate, e.position.Throttle.Rate(setting))
	}
	if wait := f.throttle.Wait(f.rate, now); wait > 0 {
		for e := range f.throttled {
			f.pause(e, now.Add(wait))
		}
	}
}

func (f *fetcher) locateOne(e *entry, patient bool) (done bool) {
	at, err := e.partition.Position(f.leader, f.synced)
	switch {
	case err == nil:
		f.join(e, at)
		if at.Throttle.Rate(f.config.Settings().FollowerReplicationThrottledRate) != throttle.Unlimited {
			f.throttled[e] = struct{}{}
		} else {
			delete(f.throttled, e)
		}
	case errors.Is(err, partition.ErrSyncing) && patient:
		return false
	case errors.Is(err, partition.ErrNotFollowing):
		f.leave(e)
		delete(f.entries, e.key)
	default:
		f.backOff(e, err, time.Now())
	}
	e.stale = false
	return true
}

// nextRequest names what has changed or, to open a session, every member.
func (f *fetcher) nextRequest(current *settings.Replication) *kmsg.FetchRequest {
	req := f.request
	req.ReplicaState.ID, req.ReplicaState.Epoch = f.config.NodeID, f.config.BrokerEpoch()
	req.MinBytes, req.MaxBytes = current.ReplicaFetchMinBytes, current.ReplicaFetchResponseMaxBytes
	req.Topics, req.ForgottenTopics = req.Topics[:0], req.ForgottenTopics[:0]
	if req.SessionEpoch == 0 {
		f.clearChanged()
		for _, e := range f.entries {
			if e.member {
				f.markChanged(e)
			}
		}
	}
	slices.SortFunc(f.changed, func(a, b *entry) int { return bytes.Compare(a.topicID[:], b.topicID[:]) })
	f.asked = slices.Grow(f.asked[:0], len(f.changed)) // topics point into it, so it must not move
	for _, e := range f.changed {
		if e.member {
			f.ask(e, current)
		} else if successor := f.entries[e.key]; successor == nil || !successor.member {
			f.forget(e)
		}
	}
	f.clearChanged()
	return req
}

func (f *fetcher) ask(e *entry, current *settings.Replication) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.CurrentLeaderEpoch = e.index, e.position.LeaderEpoch
	asked.FetchOffset, asked.LastFetchedEpoch, asked.LogStartOffset = e.position.End, e.position.LastEpoch, e.position.Start
	asked.PartitionMaxBytes = current.ReplicaFetchMaxBytes
	if _, throttled := f.throttled[e]; throttled {
		share := throttle.Portion(f.rate)/len(f.throttled) + 1
		asked.PartitionMaxBytes = int32(min(int(asked.PartitionMaxBytes), share))
	}
	records.SetCompactionOffset(&asked.UnknownTags, e.position.Cleaned)
	if e.refused {
		records.SetRefusal(&asked.UnknownTags, e.refusedAt)
	}
	f.asked = append(f.asked, asked)

	req := f.request
	if len(req.Topics) == 0 || req.Topics[len(req.Topics)-1].TopicID != e.topicID {
		req.Topics = append(req.Topics, kmsg.FetchRequestTopic{TopicID: e.topicID})
	}
	topic := &req.Topics[len(req.Topics)-1]
	topic.Partitions = f.asked[len(f.asked)-len(topic.Partitions)-1:]
}

func (s *session) forget(e *entry) {
	req := s.request
	if len(req.ForgottenTopics) == 0 || req.ForgottenTopics[len(req.ForgottenTopics)-1].TopicID != e.topicID {
		req.ForgottenTopics = append(req.ForgottenTopics, kmsg.FetchRequestForgottenTopic{TopicID: e.topicID})
	}
	topic := &req.ForgottenTopics[len(req.ForgottenTopics)-1]
	topic.Partitions = append(topic.Partitions, e.index)
}
