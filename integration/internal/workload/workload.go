// Package workload writes numbered records through faults, and then proves that
// none was lost, doubled or moved.
//
// # Invariants
//
//   - The producer is idempotent, asks for acks=all and never gives up, so every
//     record must be acknowledged in the end.
//   - A partition's records are numbered from 0, so each must land at the offset
//     of its own number.
//   - A consumer reads all along, which catches records that are shown too early.
package workload

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// MetadataAge is how long a client answers from its own copy of the metadata.
	MetadataAge = 50 * time.Millisecond
	pace        = 20 * time.Millisecond
	// A round of progress is several requests for each partition.
	progressRecords = 10
	// backlogMax bounds a partition's unanswered records, so that an outage does not overflow the client's buffer.
	backlogMax = 2500
)

// NewClient returns a client that gives up on a paused broker within seconds.
func NewClient(seeds []string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(Options(seeds), options...)...)
}

// Options are those of NewClient.
func Options(seeds []string) []kgo.Opt {
	return []kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.MetadataMinAge(MetadataAge),
		kgo.RetryBackoffFn(func(int) time.Duration { return MetadataAge }),
		kgo.RequestTimeoutOverhead(2 * time.Second),
		kgo.ProduceRequestTimeout(2 * time.Second),
		kgo.FetchMaxWait(250 * time.Millisecond),
		// A dying broker, or Docker's proxy for a dead one, accepts and then closes.
		// The client would take that for a missing TLS setting, and fail its records.
		kgo.AlwaysRetryEOF(),
	}
}

// A Load writes to every partition of an empty topic. It is safe for concurrent use.
type Load struct {
	seeds    []string
	options  []kgo.Opt
	topic    string
	producer *kgo.Client
	reader   *reader

	stop    context.CancelFunc
	writing sync.WaitGroup

	// sending is held from numbering a record until the client has it.
	sending sync.Mutex
	mu      sync.Mutex
	sent    []int64 // by partition
	acked   []int64
	err     error
}

// Start begins a light load, which runs until Verify or Close.
func Start(seeds []string, topic string, partitions int) (*Load, error) {
	return StartAt(seeds, topic, partitions, Rate{Records: 50, Size: 100})
}

// A Rate is the records a second in each partition, and the size of their values.
type Rate struct{ Records, Size int }

// StartAt is Start at a rate, and with more options for its clients.
func StartAt(seeds []string, topic string, partitions int, rate Rate, options ...kgo.Opt) (*Load, error) {
	l := &Load{seeds: seeds, options: options, topic: topic, sent: make([]int64, partitions), acked: make([]int64, partitions)}
	var err error
	l.producer, err = NewClient(seeds, append(slices.Clip(options),
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(64<<10),
		kgo.StopProducerOnDataLossDetected())...)
	if err != nil {
		return nil, err
	}
	if l.reader, err = startReader(seeds, topic, partitions, options); err != nil {
		l.producer.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	l.writing.Go(func() {
		for await(ctx, pace) {
			l.send(rate.Records/int(time.Second/pace), rate.Size, backlogMax)
		}
	})
	return l, nil
}

// Send adds records of that size to each partition.
func (l *Load) Send(records, size int) { l.send(records, size, math.MaxInt64) }

// send passes over a partition that has a backlog of unanswered records.
func (l *Load) send(records, size int, backlog int64) {
	l.sending.Lock()
	defer l.sending.Unlock()
	for range records {
		for partition := range l.sent {
			l.mu.Lock()
			number := l.sent[partition]
			if number-l.acked[partition] >= backlog {
				l.mu.Unlock()
				continue
			}
			l.sent[partition]++
			l.mu.Unlock()
			record := &kgo.Record{Partition: int32(partition), Key: key(int32(partition), number), Value: make([]byte, size)}
			l.producer.TryProduce(context.Background(), record, l.settle)
		}
	}
}

func key(partition int32, number int64) []byte {
	return strconv.AppendInt(fmt.Appendf(nil, "%d/", partition), number, 10)
}

// inPlace checks that r is the next record of its partition.
func inPlace(r *kgo.Record, next int64) error {
	if r.Offset != next || !slices.Equal(r.Key, key(r.Partition, next)) {
		return fmt.Errorf("record %s is at offset %d of partition %d, where %d is next", r.Key, r.Offset, r.Partition, next)
	}
	return nil
}

func (l *Load) settle(r *kgo.Record, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		err = inPlace(r, l.acked[r.Partition])
	}
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("producing %s: %w", r.Key, err)
	}
	l.acked[r.Partition]++
}

func (l *Load) state() (sent, acked []int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.sent), slices.Clone(l.acked), l.err
}

// AwaitProgress returns once every partition has acknowledged, and the consumer
// has read, records that are sent after this call.
func (l *Load) AwaitProgress(ctx context.Context) error {
	goal, _, _ := l.state()
	for i := range goal {
		goal[i] += progressRecords
	}
	return l.awaitCounts(ctx, goal, l.reader)
}

func (l *Load) awaitCounts(ctx context.Context, goal []int64, r *reader) error {
	for {
		_, acked, produceErr := l.state()
		read, readErr := r.state()
		if err := errors.Join(produceErr, readErr); err != nil || reaches(acked, goal) && reaches(read, goal) {
			return err
		}
		if !await(ctx, pace) {
			return fmt.Errorf("of %v records, %v are acknowledged and %v read: %w", goal, acked, read, ctx.Err())
		}
	}
}

func reaches(counts, goal []int64) bool {
	return slices.EqualFunc(counts, goal, func(count, wanted int64) bool { return count >= wanted })
}

// Acknowledged returns the count of acknowledged records.
func (l *Load) Acknowledged() (count int64) {
	_, acked, _ := l.state()
	for _, n := range acked {
		count += n
	}
	return count
}

// Reread reads the topic from its start to what was acknowledged before the call.
func (l *Load) Reread(ctx context.Context) error {
	_, acked, _ := l.state()
	again, err := startReader(l.seeds, l.topic, len(acked), l.options)
	if err != nil {
		return err
	}
	defer again.close()
	if err := l.awaitCounts(ctx, acked, again); err != nil {
		return fmt.Errorf("reading again: %w", err)
	}
	return nil
}

// Verify stops writing, and reads the topic again from its start. It must hold
// exactly the records that were sent.
func (l *Load) Verify(ctx context.Context) error {
	l.stop()
	l.writing.Wait()
	sent, _, _ := l.state()
	if err := l.awaitCounts(ctx, sent, l.reader); err != nil {
		return err
	}
	if err := l.Reread(ctx); err != nil {
		return err
	}
	ends, err := l.listEnds(ctx)
	for kerr.IsRetriable(err) && ctx.Err() == nil { // The lead may be going back to a node that has returned.
		ends, err = l.listEnds(ctx)
	}
	if err != nil {
		return fmt.Errorf("listing end offsets: %w", err)
	}
	for partition, count := range sent {
		if end := ends[l.topic][int32(partition)].Offset; end != count {
			return fmt.Errorf("partition %d ends at %d after %d records", partition, end, count)
		}
	}
	return nil
}

// listEnds asks with a new client, which knows the leaders of now.
func (l *Load) listEnds(ctx context.Context) (kadm.ListedOffsets, error) {
	asker, err := NewClient(l.seeds, l.options...)
	if err != nil {
		return nil, err
	}
	defer asker.Close()
	ends, err := kadm.NewClient(asker).ListEndOffsets(ctx, l.topic)
	return ends, errors.Join(err, ends.Error())
}

// Close ends the load and its clients.
func (l *Load) Close() {
	l.stop()
	l.writing.Wait()
	l.producer.Close()
	l.reader.close()
}

func await(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
