package shard

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/wake"
)

// A rig is broker 1's runtime for a topic of one partition. Its synctest bubble
// fails a test that leaves a goroutine behind.
type rig struct {
	*Runtime[*list]
	t   *testing.T
	log *memoryLog
}

func newRig(t *testing.T) *rig {
	log := &memoryLog{waiters: map[wake.Signal]bool{}}
	r := &rig{t: t, log: log, Runtime: New(Options[*list]{
		NodeID:        1,
		OpenLog:       func(_, _ int32) (Log, error) { return log, nil },
		NewMachine:    func(_, _ int32) *list { return &list{} },
		Hear:          (*list).hear,
		CommitTimeout: 5 * time.Second,
	})}
	t.Cleanup(r.Close)
	return r
}

func inRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.assign(1, 0)
		test(t, r)
	})
}

func (r *rig) assign(leader, epoch int32) {
	r.Assign(&metadata.Topic{Partitions: []*metadata.Partition{{Leader: leader, LeaderEpoch: epoch}}})
	synctest.Wait()
}

// start returns once the decision has got as far as it can.
func (r *rig) start(d Decision) chan error {
	done := make(chan error, 1)
	go func() { done <- r.Do(r.t.Context(), "key", func(*list, time.Time) Decision { return d }) }()
	synctest.Wait()
	return done
}

func (r *rig) machine() (machine *list) {
	r.t.Helper()
	wantCode(r.t, r.Do(r.t.Context(), "key", func(m *list, _ time.Time) Decision { machine = m; return Decision{} }), nil)
	return machine
}

func (r *rig) state() (entries []string) {
	r.t.Helper()
	wantCode(r.t, r.Do(r.t.Context(), "key", func(m *list, _ time.Time) Decision { entries = m.entries; return Decision{} }), nil)
	return entries
}

func records(keys ...string) (rs []Record) {
	for _, key := range keys {
		rs = append(rs, Record{Key: []byte(key)})
	}
	return rs
}

// A list is a machine that notes what it is given.
type list struct {
	entries  []string
	deadline time.Time
	unloaded bool
}

func (l *list) Replay(r Record, at Position) error {
	entry := fmt.Sprintf("%s@%d", r.Key, at.Offset)
	if at.ProducerID != NoProducer {
		entry += fmt.Sprint(" by ", at.ProducerID)
	}
	l.entries, l.deadline = append(l.entries, entry), time.Time{}
	return nil
}

func (l *list) ReplayMarker(producerID int64, commit bool) {
	l.entries = append(l.entries, fmt.Sprintf("end %d %t", producerID, commit))
}

func (l *list) hear(news News, _ time.Time) Decision {
	return Decision{Records: records(fmt.Sprint("news ", news))}
}

func (l *list) Loaded(time.Time)        {}
func (l *list) NextDeadline() time.Time { return l.deadline }
func (l *list) Tick(time.Time) Decision { return Decision{Records: records("tick")} }
func (l *list) Unloaded()               { l.unloaded = true }

// A memoryLog takes two records a batch, and commits at once unless it is held.
type memoryLog struct {
	mu        sync.Mutex
	entries   []func(Replayer)
	committed int64
	held      bool
	nextErr   error
	waiters   map[wake.Signal]bool
}

func (l *memoryLog) Load(_ context.Context, into Replayer) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, replay := range l.entries {
		replay(into)
	}
	return int64(len(l.entries)), nil
}

func (l *memoryLog) Append(records []Record, txn *Transaction, _ time.Time) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.nextErr; err != nil {
		l.nextErr = nil
		return 0, err
	}
	if len(records) > 2 {
		return 0, kerr.MessageTooLarge
	}
	for _, r := range records {
		at := Position{Offset: int64(len(l.entries)), ProducerID: NoProducer}
		if txn != nil {
			at.ProducerID = txn.ProducerID
		}
		l.entries = append(l.entries, func(into Replayer) { _ = into.Replay(r, at) })
	}
	return int64(len(l.entries)), nil
}

func (l *memoryLog) AppendMarker(m Marker, _ time.Time) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, func(into Replayer) { into.ReplayMarker(m.ProducerID, m.Commit) })
	return int64(len(l.entries)), nil
}

func (l *memoryLog) Committed(end int64, changed wake.Signal) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters[changed] = true
	return !l.held || end <= l.committed, nil
}

func (l *memoryLog) Forget(changed wake.Signal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.waiters, changed)
}

func (l *memoryLog) hold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held, l.committed = true, int64(len(l.entries))
}

func (l *memoryLog) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = false
	for changed := range l.waiters {
		changed.Notify()
	}
}

func (l *memoryLog) failWith(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nextErr = err
}
