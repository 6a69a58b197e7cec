package shard

import (
	"errors"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

func TestPartitionOfIsKafkas(t *testing.T) {
	for _, c := range []struct {
		key              string
		partitions, want int32
	}{
		{"KafkaConsumerDemo", 50, 35},
		{"polygenelubricants", 50, 0}, // hashes to the lowest integer
		{"", 50, 0},
		{"😀", math.MaxInt32, 31*0xD83D + 0xDE00},
	} {
		if got := PartitionOf(c.key, c.partitions); got != c.want {
			t.Errorf("%q is in partition %d, want %d", c.key, got, c.want)
		}
	}
}

func TestReadsAndCallbacksWaitForEarlierWrites(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.log.hold()
		var order []string
		note := func(name string) []func(error) { return []func(error){func(error) { order = append(order, name) }} }
		write := r.start(Decision{Records: records("a"), OnCommit: note("write")})
		read := r.start(Decision{OnCommit: note("read")})
		synctest.Wait()
		if len(write)+len(read)+len(order) > 0 {
			t.Fatal("answered before the commit")
		}
		r.log.release()
		wantCode(t, errors.Join(<-write, <-read), nil)
		wantEqual(t, order, "write", "read")
		wantEqual(t, r.state(), "a@0")
	})
}

func TestLoadsToTheLogEndAndServesOnceThatIsCommitted(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.log.hold()
		parked := r.start(Decision{Records: records("a", "b")})
		r.assign(1, 1)
		wantCode(t, <-parked, kerr.NotCoordinator)
		wantCode(t, <-r.start(Decision{}), kerr.CoordinatorLoadInProgress)
		wantCode(t, r.Each(t.Context(), func(*list, time.Time) Decision { return Decision{} }), kerr.CoordinatorLoadInProgress)
		waiting := r.Unloaded()

		patient := r.start(Decision{})
		r.log.release()
		wantCode(t, <-patient, nil)
		if len(waiting) != 1 || len(r.Unloaded()) != 0 {
			t.Errorf("unloaded were %v, and are %v", waiting, r.Unloaded())
		}
		wantEqual(t, r.state(), "a@0", "b@1")
	})
}

func TestLosingLeadershipUnloads(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		machine := r.machine()
		r.log.hold()
		var told error
		parked := r.start(Decision{Records: records("a"), OnCommit: []func(error){func(err error) { told = err }}})
		r.assign(2, 1)
		wantCode(t, <-parked, kerr.NotCoordinator)
		wantCode(t, told, kerr.NotCoordinator)
		wantCode(t, <-r.start(Decision{}), kerr.NotCoordinator)
		if !machine.unloaded {
			t.Error("the machine was not told")
		}
	})
}

func TestFailedAppendReloadsButRefusedOneDoesNot(t *testing.T) {
	for _, c := range []struct {
		cause, want *kerr.Error
		reloads     bool
	}{
		{kerr.KafkaStorageError, kerr.NotCoordinator, true},
		{kerr.UnknownServerError, kerr.CoordinatorNotAvailable, true},
		{kerr.NotEnoughReplicas, kerr.CoordinatorNotAvailable, false},
		{kerr.MessageTooLarge, kerr.MessageTooLarge, false},
		{kerr.InvalidProducerEpoch, kerr.InvalidProducerEpoch, false},
	} {
		inRig(t, func(t *testing.T, r *rig) {
			wantCode(t, <-r.start(Decision{Records: records("kept")}), nil)
			before := r.machine()
			r.log.failWith(c.cause)
			var told error
			wantCode(t, <-r.start(Decision{Records: records("lost"), OnCommit: []func(error){func(err error) { told = err }}}), c.want)
			wantCode(t, told, c.want)
			wantEqual(t, r.state(), "kept@0")
			if reloaded := r.machine() != before; reloaded != c.reloads {
				t.Errorf("after %s: reloaded = %t", c.cause.Message, reloaded)
			}
		})
	}
}

func TestWriteThatNeverCommitsTimesOut(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.log.hold()
		wantCode(t, <-r.start(Decision{Records: records("a")}), kerr.CoordinatorNotAvailable)
		r.log.release()
		synctest.Wait()
		wantEqual(t, r.state(), "a@0")
	})
}

func TestOnlySeparableDecisionsSpanBatches(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		many := records("a", "b", "c", "d", "e")
		if err := <-r.start(Decision{Records: many}); !errors.Is(err, ErrTooLarge) {
			t.Fatalf("got %v", err)
		}
		wantEqual(t, r.state())
		wantCode(t, <-r.start(Decision{Records: many, Separable: true}), nil)
		wantEqual(t, r.state(), "a@0", "b@1", "c@2", "d@3", "e@4")
	})
}

func TestTransactionsReplayAlikeLiveAndLoaded(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		wantCode(t, <-r.start(Decision{Records: records("a"), Transaction: &Transaction{ProducerID: 7}}), nil)
		wantCode(t, r.WriteMarker(t.Context(), 0, Marker{ProducerID: 7, Commit: true}).Wait(t.Context()), nil)
		wantCode(t, r.WriteMarker(t.Context(), 1, Marker{}).Wait(t.Context()), kerr.NotCoordinator)
		wantEqual(t, r.state(), "a@0 by 7", "end 7 true")
		r.assign(1, 1)
		wantEqual(t, r.state(), "a@0 by 7", "end 7 true")
	})
}

func TestTickComesAtTheDeadlineAndOutlastsARefusal(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		for _, in := range []time.Duration{time.Hour, time.Second, time.Minute} {
			r.Start(t.Context(), "key", func(m *list, now time.Time) Decision { m.deadline = now.Add(in); return Decision{} })
		}
		r.log.failWith(kerr.NotEnoughReplicas)
		time.Sleep(time.Minute + tickBackoff - 1)
		wantEqual(t, r.state())
		time.Sleep(time.Nanosecond)
		synctest.Wait()
		wantEqual(t, r.state(), "tick@0")
	})
}

func TestFirstCallWaitsForTheTopicAndItsLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		early := r.start(Decision{})
		r.assign(1, 0)
		wantCode(t, <-early, nil)
	})
}

func wantCode(t *testing.T, err error, want *kerr.Error) {
	t.Helper()
	if (want == nil) != (err == nil) || (want != nil && kafkaerr.Code(err) != want.Code) {
		t.Fatalf("got %v (code %d), want %v", err, kafkaerr.Code(err), want)
	}
}

func wantEqual(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
