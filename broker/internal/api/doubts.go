package api

import (
	"errors"
	"hash/maphash"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller"
	"sazava/internal/metadata"
	"sazava/storage/producers"
)

// A log cannot always tell whether a batch is the one that its producer wants
// stored next. Such a batch is turned back with a code that every client retries.
// Clients retry in order, and only what they still want, so a batch that comes
// again settles the doubt. This file remembers what was turned back.

// turnedBackMax is the streams in each of two generations. An entry matters for about one retry.
const turnedBackMax = 1 << 15

var doubtSeed = maphash.MakeSeed()

// doubts is what a broker knows beyond its logs. The zero value is ready, and safe for concurrent use.
type doubts struct {
	// deleted has, by a hash of their names, the last revision at which topics may have been deleted.
	deleted [1024]atomic.Int64
	// image belongs to the goroutine that calls apply.
	image *metadata.Image

	mu sync.Mutex
	// Both have, by a hash of the stream, the sequence that was turned back last.
	recent, older map[uint64]int32
}

// begin takes any topic for one that may have been deleted before, unless the cluster is new.
func (d *doubts) begin(image *metadata.Image, newDirectory bool) {
	d.image = image
	for range image.Topics() {
		newDirectory = false
	}
	if !newDirectory {
		for i := range d.deleted {
			d.deleted[i].Store(image.Revision)
		}
	}
}

func (d *doubts) apply(image *metadata.Image) {
	for before, after := range image.ChangedTopics(d.image) {
		if before != nil && (after == nil || after.ID != before.ID) {
			d.deletion(before.Name).Store(image.Revision)
		}
	}
	d.image = image
}

func (d *doubts) deletion(topic string) *atomic.Int64 {
	return &d.deleted[maphash.String(doubtSeed, topic)%uint64(len(d.deleted))]
}

// mayHaveOutlived reports whether a producer may have written to an earlier topic of this name.
func (d *doubts) mayHaveOutlived(topic string, producerID int64) bool {
	revision := d.deletion(topic).Load()
	return revision > 0 && controller.ReservedAt(producerID) <= revision
}

// A batchStream is one producer's batches for one partition, as its requests name that.
type batchStream struct {
	metadata.TopicPartition
	topicID    metadata.TopicID
	producerID int64
	epoch      int16
	// Both are zero unless the doubt is about one connection, and one abort.
	opened, abortedAt int64
}

func (d *doubts) turnBack(stream batchStream, sequence int32) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.recent == nil || len(d.recent) >= turnedBackMax {
		d.recent, d.older = map[uint64]int32{}, d.recent
	}
	d.recent[maphash.Comparable(doubtSeed, stream)] = sequence
}

// compare reports whether a batch of the stream has been turned back, and if so whether sequence goes back to it.
func (d *doubts) compare(stream batchStream, sequence int32) (turnedBack, retried bool) {
	key := maphash.Comparable(doubtSeed, stream)
	d.mu.Lock()
	defer d.mu.Unlock()
	last, turnedBack := d.recent[key]
	if !turnedBack {
		last, turnedBack = d.older[key]
	}
	return turnedBack, turnedBack && (last-sequence)&math.MaxInt32 < math.MaxInt32/2 // sequences wrap
}

// A batchSender answers a log's questions about the batch that a connection is appending.
type batchSender struct {
	doubts *doubts
	opened time.Time
	// outlived is the latest abort that the client is known to have outlived on this connection.
	outlived time.Time
	write    *write
}

func (s *batchSender) stream() (_ batchStream, sequence int32, idempotent bool) {
	header, ok := headerOf(s.write.records)
	if !ok || header.ProducerID() < 0 {
		return batchStream{}, 0, false
	}
	stream := batchStream{TopicPartition: s.write.TopicPartition, topicID: s.write.topicID, producerID: header.ProducerID(), epoch: header.ProducerEpoch()}
	if stream.topicID != (metadata.TopicID{}) {
		stream.Topic = "" // an unknown id has no name
	}
	return stream, header.BaseSequence(), true
}

// noteRefusal keeps the batches that are already on their way from overtaking one that will be sent again.
func (s *batchSender) noteRefusal() {
	if wire, ok := errors.AsType[*kerr.Error](s.write.err); ok && (wire.Retriable || wire == kerr.OutOfOrderSequenceNumber) {
		if stream, sequence, idempotent := s.stream(); idempotent {
			s.doubts.turnBack(stream, sequence)
		}
	}
}

// MayResume implements producers.Sender.
func (s *batchSender) MayResume(gap producers.Gap) error {
	stream, sequence, _ := s.stream()
	if gap == producers.EmptyLog && !s.doubts.mayHaveOutlived(s.write.Topic, stream.producerID) {
		return producers.ErrOutOfOrderSequence
	}
	if turnedBack, retried := s.doubts.compare(stream, sequence); retried || !turnedBack && gap == producers.UnknownProducer {
		return nil
	}
	return producers.ErrUnconfirmed
}

// Outlived implements producers.Sender. A client that gives a write up also gives up its connection.
func (s *batchSender) Outlived(abort time.Time) bool {
	if s.opened.After(abort) || !s.outlived.Before(abort) {
		return true
	}
	stream, sequence, _ := s.stream()
	stream.opened, stream.abortedAt = s.opened.UnixNano(), abort.UnixNano()
	_, retried := s.doubts.compare(stream, sequence)
	if retried {
		s.outlived = abort
	} else {
		s.doubts.turnBack(stream, sequence)
	}
	return retried
}
