package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/delivery"
	"sazava/coordinator/share/state"
	"sazava/coordinator/share/store"
	"sazava/internal/kafkaerr"
	"sazava/internal/settings"
	"sazava/internal/wake"
	"sazava/replication/partition"
)

// refusedPause spaces the writes that the store turns down for a reason that may last.
const refusedPause = time.Second

// errUnstored has a code that every client takes in either of a partition's error fields. A coordinator's would end Java's poll.
var errUnstored = kafkaerr.New(kerr.KafkaStorageError, "the share group's delivery state could not be stored in time")

// A write is one change of the stored state, for which any number of requests wait.
type write struct {
	done chan struct{}
	err  error
}

func (w *write) finish(err error) {
	w.err = err
	close(w.done)
}

func (w *write) await(ctx context.Context) error {
	select {
	case <-w.done:
	case <-ctx.Done():
	}
	select {
	case <-w.done:
		return w.err
	default:
		return errUnstored
	}
}

// wantWrite returns a write that has not begun yet. The caller holds mu, and the queue is not gone.
func (q *queue) wantWrite() *write {
	w := q.next
	if w == nil {
		w = &write{done: make(chan struct{})}
		q.next = w
	}
	if !q.storing {
		q.startStoring(q.storeAll)
	}
	return w
}

func (q *queue) startStoring(work func()) {
	q.storing = q.server.spawn(work)
	if !q.storing {
		q.drop(kerr.NotLeaderForPartition)
	}
}

func (q *queue) call(api kmsg.Key, sent state.Partition) store.Answer {
	ctx, cancel := q.server.withWriteTimeout(q.server.ctx)
	defer cancel()
	sent.LeaderEpoch = q.leaderEpoch
	return q.server.options.Store.Insist(ctx, store.Call{API: api, Key: q.key, State: sent})[0]
}

// open loads the state, and then goes on as storeAll.
func (q *queue) open() {
	var config groupConfig
	config.refresh(&q.server.options, q.key.Group)
	stored, err := q.read()
	starts := err == nil && stored.Start == delivery.NoStart
	if starts {
		stored.Start, err = q.firstOffset(&config.ShareGroup, stored.ReadSince)
	}
	q.mu.Lock()
	if err != nil {
		q.drop(err)
	} else if q.gone == nil {
		q.delivery, q.stateEpoch = delivery.Load(stored.Stored, config.rules), stored.StateEpoch
		if starts || len(q.delivery.Letters()) > 0 {
			q.wantWrite()
			q.storeNext()
		}
		q.wakeEntries()
	}
	q.mu.Unlock()
	close(q.opened)
	q.storeAll()
}

// read also fences the leaders before this one.
func (q *queue) read() (state.Partition, error) {
	answer := q.call(kmsg.ReadShareGroupState, state.Partition{})
	stored, end := answer.State, q.replica.Offsets().End
	reach := stored.Start
	if n := len(stored.Ranges); n > 0 {
		reach = stored.Ranges[n-1].Last + 1
	}
	// The log has lost its tail, or the group was reset to beyond it. The records that come to have those offsets would count as finished.
	if answer.Err == nil && reach > end {
		if _, err := q.replica.ListOffset(partition.OffsetQuery{Timestamp: partition.Earliest, LeaderEpoch: q.leaderEpoch}); err != nil {
			return stored, kerr.NotLeaderForPartition // only the leader's end counts
		}
		q.server.log.Warn().Str("group", brief(q.key.Group)).Stringer("partition", q.replica.Name).Int64("offset", reach).Int64("end", end).
			Msg("a share group is ahead of the log's end, and is moved back")
		answer = q.call(kmsg.InitializeShareGroupState, state.Partition{StateEpoch: stored.StateEpoch + 1, Stored: delivery.Stored{Start: min(stored.Start, end)}})
		if answer.Err == nil {
			answer = q.call(kmsg.ReadShareGroupState, state.Partition{})
		}
	}
	switch err := answer.Err; {
	case err == nil:
		return answer.State, nil
	case isFenced(err):
		return stored, kafkaerr.Wrap(kerr.NotLeaderForPartition, err)
	case !errors.Is(err, kerr.InvalidRequest):
		q.noteUnstored(err)
	}
	return stored, kafkaerr.Wrap(kerr.UnknownServerError, answer.Err)
}

// firstOffset counts from readSince unless that is 0, so that a group which was reading before skips nothing.
func (q *queue) firstOffset(config *settings.ShareGroup, readSince int64) (int64, error) {
	query := partition.OffsetQuery{Timestamp: partition.Latest, LeaderEpoch: q.leaderEpoch, ReadCommitted: config.ReadCommitted}
	reset := config.AutoOffsetReset
	if reset.Earliest {
		query.Timestamp = partition.Earliest
	}
	// The end is taken before the search, so that no record can come between the two.
	listed, err := q.replica.ListOffset(query)
	if err != nil || reset.Earliest || !reset.ByDuration && readSince == 0 {
		return listed.Offset, err
	}
	query.Timestamp = max(cmp.Or(readSince, time.Now().UnixMilli())-reset.Ago.Milliseconds(), 0)
	found, err := q.replica.ListOffset(query)
	if found.Offset < 0 {
		found = listed
	}
	return found.Offset, err
}

// storeAll writes until nothing is wanted. What changes during one write shares the next.
func (q *queue) storeAll() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.next != nil {
		q.storeNext()
	}
	q.storing = false
	q.dropIfIdle()
}

// storeOnce is storeAll for a request, which leaves the later writes to a goroutine. The caller holds mu, and has set storing.
func (q *queue) storeOnce() {
	if q.next != nil {
		q.storeNext()
	}
	q.storing = false
	if q.next != nil {
		q.startStoring(q.storeAll)
	}
}

// storeNext carries out the next write. The caller holds mu, which is released meanwhile.
func (q *queue) storeNext() {
	w, changes := q.next, q.delivery.TakeChanges()
	if q.unstored != nil {
		changes = q.unstored.Merge(changes)
	}
	var letters []delivery.Letter
	if !q.lettering {
		letters = q.delivery.Letters()
	}
	q.next = nil
	q.mu.Unlock()
	err := q.call(kmsg.WriteShareGroupState, state.Partition{Stored: changes, StateEpoch: q.stateEpoch}).Err
	if err != nil && !isFenced(err) && !store.IsTransient(err) {
		_ = wake.Sleep(q.server.ctx, refusedPause) // a Server that closes drops the queue
	}
	q.mu.Lock()
	if err != nil && (isFenced(err) || !q.leads()) {
		q.drop(kafkaerr.Wrap(kerr.NotLeaderForPartition, err))
	}
	switch {
	case err == nil:
		w.finish(nil)
		if q.unstored != nil {
			q.unstored = nil
			q.wakeEntries()
		}
		if len(letters) > 0 && q.gone == nil {
			q.lettering = q.server.spawn(func() { q.sendLetters(letters) })
		}
	case q.gone != nil:
		w.finish(q.gone)
	default:
		q.noteUnstored(err)
		w.finish(errUnstored)
		q.unstored = &changes
		q.wantWrite()
	}
}

func (q *queue) leads() bool {
	image, name := q.server.options.Image(), q.replica.Name
	stored := image.Partition(name.Topic, name.Partition)
	return q.server.ctx.Err() == nil && image.TopicByID(q.key.Topic) != nil && stored != nil &&
		stored.Leader == q.server.options.NodeID && stored.LeaderEpoch == q.leaderEpoch
}

func isFenced(err error) bool {
	return errors.Is(err, kerr.FencedLeaderEpoch) || errors.Is(err, kerr.FencedStateEpoch)
}

func (q *queue) noteUnstored(cause error) {
	if q.server.ctx.Err() == nil {
		q.server.Unstored.Note(time.Now(), q.describe(cause))
	}
}

func (q *queue) describe(cause error) string {
	return fmt.Sprintf("group %s in %s: %.300s", brief(q.key.Group), q.replica.Name, cause)
}
