package shard

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

// A stallingLog holds the append of the key "stall" until resume is closed.
type stallingLog struct {
	*memoryLog
	stalled, resume chan struct{}
}

func (l stallingLog) Append(records []Record, txn *Transaction, now time.Time) (int64, error) {
	if string(records[0].Key) == "stall" {
		close(l.stalled)
		<-l.resume
	}
	return l.memoryLog.Append(records, txn, now)
}

// stallingRig runs outside a synctest bubble, which cannot tell that a goroutine waits for a mutex.
// A call that waits for the stalled append therefore hangs its test.
func stallingRig(t *testing.T) (*rig, stallingLog) {
	r := newRig(t)
	log := stallingLog{r.log, make(chan struct{}), make(chan struct{})}
	r.options.OpenLog = func(_, _ int32) (Log, error) { return log, nil }
	r.options.CommitTimeout = time.Hour
	r.lead(1, 0)
	return r, log
}

// lead returns once a shard that it gives to this broker serves.
func (r *rig) lead(leader, epoch int32) {
	r.Assign(&metadata.Topic{Partitions: []*metadata.Partition{{Leader: leader, LeaderEpoch: epoch}}})
	for _, s := range r.led() {
		if loading := s.loading.Load(); loading != nil {
			<-*loading
		}
	}
}

func (r *rig) write(key string) Ticket {
	return r.Start(r.t.Context(), "key", func(*list, time.Time) Decision { return Decision{Records: records(key)} })
}

func (r *rig) stall(log stallingLog) <-chan error {
	done := make(chan error, 1)
	go func() { done <- r.write("stall").Wait(r.t.Context()) }()
	<-log.stalled
	return done
}

func TestAStalledAppendDoesNotHoldUpTheLossOfItsShard(t *testing.T) {
	r, log := stallingRig(t)
	machine := r.machine()
	r.log.hold()
	earlier := r.write("a")
	stalled := r.stall(log)

	r.lead(2, 1)
	wantCode(t, earlier.Wait(t.Context()), kerr.NotCoordinator)
	wantCode(t, r.write("b").Wait(t.Context()), kerr.NotCoordinator)

	close(log.resume)
	wantCode(t, <-stalled, kerr.NotCoordinator)
	r.Close()
	if !machine.unloaded {
		t.Error("the machine was not unloaded once the append had returned")
	}
}

func TestNewsMergesBehindAStalledAppendAndComesBeforeTheNextDecision(t *testing.T) {
	r, log := stallingRig(t)
	stalled := r.stall(log)
	for _, news := range []News{1, 4, 1} {
		r.Tell(news)
	}
	close(log.resume)
	wantCode(t, <-stalled, nil)
	wantCode(t, r.write("next").Wait(t.Context()), nil)
	wantEqual(t, r.state(), "stall@0", "news 5@1", "next@2")
}

func TestAnIdleShardHearsNews(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		machine := r.machine()
		r.Tell(2)
		r.assign(1, 0)
		wantEqual(t, machine.entries, "news 2@0")
	})
}
