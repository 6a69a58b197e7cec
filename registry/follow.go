package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/semaphore"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
	"sazava/registry/internal/state"
	"sazava/replication/partition"
)

// chunkBytes is how much of the log is read at a time.
const chunkBytes = 1 << 20

// A cursor is how far a copy has read.
type cursor struct {
	Topic  metadata.TopicID `json:"topic"`
	Offset int64            `json:"offset"`
	// Epoch is that of the last batch, by which a log that was replaced is told.
	Epoch int32 `json:"epoch"`
}

// A chunk is a leader's answer to a cursor.
type chunk struct {
	// Restart says that the cursor is not in this log.
	Restart bool   `json:"restart"`
	Batches []byte `json:"batches"`
	// Committed is the high watermark. Unless Current, an earlier leader may have committed more.
	Committed   int64 `json:"committed"`
	Current     bool  `json:"current"`
	LeaderEpoch int32 `json:"leaderEpoch"`
}

// A replica is this broker's copy of the state.
type replica struct {
	mu     sync.RWMutex
	state  *state.State
	cursor cursor

	// The rest belongs to the holder of following, who alone changes the above.
	following *semaphore.Weighted
	// next takes the place of a state that cannot go on, once it has caught up.
	next *replica
	// last is the newest catching up that succeeded.
	last sighting
	// fresh is when the state was begun, or was last whole.
	fresh time.Time
}

// A sighting is the committed end of the log, as of some time after asked.
type sighting struct {
	cursor      cursor
	leaderEpoch int32
	asked       time.Time
}

// catchUp returns once the copy holds all that was committed before the call. Callers who wait together share one question.
func (r *Registry) catchUp(ctx context.Context) (sighting, error) {
	arrived, c := time.Now(), &r.copy
	if err := c.following.Acquire(ctx, 1); err != nil {
		return sighting{}, passing{state.TimedOut, fmt.Errorf("it is still reading %s", r.topic)}
	}
	defer c.following.Release(1)
	if c.last.asked.After(arrived) {
		return c.last, nil
	}
	asked, topic := time.Now(), r.options.Image().Topic(r.topic)
	if topic == nil {
		if c.next = nil; c.cursor != (cursor{}) {
			r.adopt(&replica{state: state.New()})
		}
		return sighting{}, nil
	} else if len(topic.Partitions) != 1 {
		return sighting{}, state.StoreFailed.Errorf("The topic %s has %d partitions, and a registry needs exactly one. "+
			"Delete it if it holds no schemas, or set schema.registry.topic", r.topic, len(topic.Partitions))
	}
	return r.follow(ctx, topic, asked)
}

func (r *Registry) follow(ctx context.Context, topic *metadata.Topic, asked time.Time) (sighting, error) {
	c := &r.copy
	// A copy that has lain for longer than tombstones are kept may have missed some.
	stale := asked.Sub(cmp.Or(c.next, c).fresh).Milliseconds() >= r.options.Settings().Topic(topic.Configs).DeleteRetentionMs
	for restarted := false; ; {
		into := cmp.Or(c.next, c)
		got, err := r.fetch(ctx, topic, into.cursor)
		if err != nil {
			return sighting{}, err
		}
		if got.Restart && restarted {
			return sighting{}, passing{state.NoLeader, fmt.Errorf("the topic %s is being replaced", r.topic)}
		} else if got.Restart || stale && !restarted && got.Committed > into.cursor.Offset {
			c.next, restarted = &replica{state: state.New(), cursor: cursor{Topic: topic.ID}, fresh: asked}, true
			continue
		}
		if err := r.replay(into, got); err != nil {
			return sighting{}, state.StoreFailed.Errorf("The topic %s cannot be read at offset %d: %v", r.topic, into.cursor.Offset, err)
		} else if into.cursor.Offset < got.Committed && ctx.Err() != nil {
			return sighting{}, passing{state.TimedOut, fmt.Errorf("it is still reading %s", r.topic)}
		} else if into.cursor.Offset < got.Committed {
			continue
		}
		r.adopt(into)
		if !got.Current {
			return sighting{}, passing{state.NoLeader, fmt.Errorf("the new leader of %s waits for its replicas", r.topic)}
		}
		c.last, c.fresh = sighting{c.cursor, got.LeaderEpoch, asked}, asked
		return c.last, nil
	}
}

func (r *Registry) adopt(caughtUp *replica) {
	if c := &r.copy; caughtUp != c {
		c.mu.Lock()
		c.state, c.cursor, c.fresh, c.next = caughtUp.state, caughtUp.cursor, caughtUp.fresh, nil
		c.mu.Unlock()
	}
	r.countersMutex.Lock()
	defer r.countersMutex.Unlock()
	r.size = caughtUp.state.Size()
}

func (r *Registry) fetch(ctx context.Context, topic *metadata.Topic, from cursor) (chunk, error) {
	switch leader := topic.Partitions[0].Leader; leader {
	case metadata.NoLeader:
		return chunk{}, r.errNoLeader()
	case r.options.NodeID:
		return r.readLog(from)
	default:
		ctx, cancel := context.WithTimeout(ctx, peerTimeout)
		defer cancel()
		answer, err := r.peers.ask(ctx, leader, question{Read: &from}, true)
		return answer.Chunk, err
	}
}

func (r *Registry) errNoLeader() error {
	return passing{state.NoLeader, fmt.Errorf("the topic %s has no leader", r.topic)}
}

// readLog works on the leader only.
func (r *Registry) readLog(from cursor) (c chunk, err error) {
	defer func() {
		if err != nil {
			err = passing{state.NoLeader, fmt.Errorf("broker %d cannot read %s as its leader: %w", r.options.NodeID, r.topic, err)}
		}
	}()
	topic := r.options.Image().Topic(r.topic)
	p, err := r.options.Partition(r.topic, 0)
	if err != nil {
		return c, err
	} else if topic == nil || topic.ID != p.TopicID {
		return c, errors.New("it is being made again")
	}
	c.LeaderEpoch = topic.Partitions[0].LeaderEpoch
	_, err = p.ListOffset(partition.OffsetQuery{Timestamp: partition.Latest, LeaderEpoch: c.LeaderEpoch})
	if c.Current = err == nil; err != nil && !errors.Is(err, kerr.OffsetNotAvailable) {
		return c, err
	}
	offsets := p.Offsets()
	c.Committed = offsets.HighWatermark
	_, epochEnd, err := p.EndOfEpoch(c.LeaderEpoch, from.Epoch)
	lost := from.Offset < offsets.Start || from.Offset > offsets.End || epochEnd >= 0 && from.Offset > epochEnd
	if c.Restart = from.Topic != p.TopicID || from.Offset > 0 && lost; c.Restart || err != nil {
		return c, err
	}
	if start := max(from.Offset, offsets.Start); start < c.Committed {
		c.Batches, err = p.ReadLocal(start, chunkBytes, nil, c.LeaderEpoch)
	}
	return c, err
}

// replay takes the committed batches of a chunk.
func (r *Registry) replay(into *replica, got chunk) error {
	if len(got.Batches) == 0 && into.cursor.Offset >= got.Committed {
		return nil
	}
	into.mu.Lock()
	defer into.mu.Unlock()
	for unread := got.Batches; len(unread) > 0; {
		b, after, err := batch.Next(unread)
		if err != nil {
			return err
		} else if b.LastOffset() >= got.Committed {
			break
		} else if err := r.replayBatch(into.state, b); err != nil {
			return err
		}
		if into.cursor.Offset, into.cursor.Epoch, unread = b.LastOffset()+1, b.LeaderEpoch(), after; len(unread) == 0 {
			return nil
		}
	}
	// Nothing is left below the watermark.
	if into.cursor.Offset < got.Committed {
		into.cursor.Offset, into.cursor.Epoch = got.Committed, partition.AnyEpoch
	}
	return nil
}

func (r *Registry) replayBatch(into *state.State, b batch.Batch) error {
	if err := b.VerifyCRC(); err != nil || b.IsControl() || b.RecordCount() == 0 {
		return err
	}
	for record, err := range b.Records() {
		if err != nil {
			return err
		}
		if err := into.Replay(state.Record{Key: record.Key, Value: record.Value}); err != nil {
			detail := clip(fmt.Sprintf("%s at offset %d: %v", r.topic, record.Offset, err))
			r.BadRecord.Note(time.Now(), detail)
			r.log.Warn().Str("record", detail).Msg("the schema registry found a bad record")
		}
	}
	return nil
}
