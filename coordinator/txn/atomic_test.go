package txn

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"sazava/internal/metadata"
)

// A trial is one producer, whose coordinator dies at random: before or after a
// record commits, and between any two markers. The producer's transactions are numbered.
type trial struct {
	*world
	v2       bool
	producer Producer
	number   int
	// ending is the outcome that the producer asked for, until it gets an answer.
	ending *bool
	// open is the transaction that wrote to each partition and has no marker there.
	open map[metadata.TopicPartition]int
	// outcomes is what the producer was told, or any partition has seen.
	outcomes map[int]bool
}

// survive commits what the last step wrote, or else loses the reply with the coordinator.
func (tr *trial) survive(t *rapid.T) bool {
	if rapid.IntRange(0, 3).Draw(t, "fate") > 0 {
		tr.commit()
		return true
	}
	tr.log = tr.log[:rapid.IntRange(tr.committed, len(tr.log)).Draw(t, "kept")]
	tr.failOver()
	return false
}

func (tr *trial) write(t *rapid.T) {
	if tr.ending != nil {
		t.Skip()
	}
	tp := metadata.TopicPartition{Topic: "t", Partition: rapid.Int32Range(0, 2).Draw(t, "partition")}
	err := tr.add(Claim{TransactionalID: "a", Producer: tr.producer, Partitions: []metadata.TopicPartition{tp}})
	if !tr.survive(t) || err != nil {
		return
	}
	if other, ok := tr.open[tp]; ok && other != tr.number {
		t.Fatalf("transaction %d writes to %s while %d is open there", tr.number, tp, other)
	}
	tr.open[tp] = tr.number
}

func (tr *trial) finish(t *rapid.T) {
	if tr.ending == nil {
		if !tr.hasWritten() {
			t.Skip()
		}
		tr.ending = new(rapid.Bool().Draw(t, "commit"))
	}
	next, err := tr.end(End{TransactionalID: "a", Producer: tr.producer, Commit: *tr.ending, V2: tr.v2})
	switch {
	case !tr.survive(t):
	case err == nil:
		tr.decide(tr.number, *tr.ending)
		tr.producer, tr.ending = next, nil
		tr.number++
	case errors.Is(err, kerr.ProducerFenced):
		tr.decide(tr.number, false)
	case !errors.Is(err, kerr.ConcurrentTransactions):
		t.Fatalf("a well-behaved producer got %v", err)
	}
}

func (tr *trial) hasWritten() bool {
	for _, number := range tr.open {
		if number == tr.number {
			return true
		}
	}
	return false
}

// reinit is the producer recovering from an error, or its process being replaced.
func (tr *trial) reinit(t *rapid.T) {
	current := rapid.SampledFrom([]Producer{tr.producer, NoProducer()}).Draw(t, "as")
	for {
		next, err := tr.init(Init{TransactionalID: "a", Current: current, Timeout: time.Minute})
		switch {
		case !tr.survive(t):
		case err == nil:
			tr.producer, tr.ending = next, nil
			tr.number++
			return
		case errors.Is(err, kerr.ConcurrentTransactions):
			tr.sendMarkers(t)
		default:
			t.Fatalf("the only producer got %v", err)
		}
	}
}

func (tr *trial) sendMarkers(t *rapid.T) {
	if len(tr.outbox) == 0 {
		return
	}
	ending := tr.outbox[0]
	for _, tp := range ending.Partitions {
		if number, ok := tr.open[tp]; ok {
			tr.decide(number, ending.Marker.Commit)
			delete(tr.open, tp)
		}
		if !tr.survive(t) {
			return
		}
	}
	tr.complete(ending)
	tr.survive(t)
}

func (tr *trial) timeOut(t *rapid.T) {
	if tr.hasWritten() && len(tr.outbox) == 0 {
		tr.advance(time.Minute)
		tr.survive(t)
	}
}

func (tr *trial) decide(number int, commit bool) {
	if earlier, ok := tr.outcomes[number]; ok && earlier != commit {
		tr.t.Fatalf("transaction %d both committed and aborted", number)
	}
	tr.outcomes[number] = commit
}

func TestTransactionsStayAtomicAndEndWhereverTheCoordinatorDies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tr := &trial{world: newWorld(t), v2: rapid.Bool().Draw(t, "v2"), open: map[metadata.TopicPartition]int{}, outcomes: map[int]bool{}}
		tr.producer, _ = tr.init(Init{TransactionalID: "a", Current: NoProducer(), Timeout: time.Minute})
		tr.producer.Epoch = rapid.SampledFrom([]int16{0, lastEpoch - 2, lastEpoch}).Draw(t, "epoch")
		tr.setEpoch("a", tr.producer.Epoch)
		tr.commit()

		t.Repeat(map[string]func(*rapid.T){
			"write": tr.write, "finish": tr.finish, "reinit": tr.reinit, "markers": tr.sendMarkers, "timeout": tr.timeOut,
		})

		tr.advance(time.Minute)
		tr.commit()
		for len(tr.outbox) > 0 {
			tr.sendMarkers(t)
		}
		if len(tr.open) > 0 {
			t.Fatalf("transactions hang: %v", tr.open)
		}
	})
}
