package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A reader follows a topic from its start, and keeps the first fault it sees.
type reader struct {
	client  *kgo.Client
	reading sync.WaitGroup

	mu   sync.Mutex
	read []int64 // by partition
	err  error
	// damages counts the calls of ExpectDamage that have not ended.
	damages int
}

func startReader(seeds []string, topic string, partitions int, options []kgo.Opt) (*reader, error) {
	// With no reset, truncation below the reader's position is an error.
	client, err := NewClient(seeds, append(slices.Clip(options), kgo.ConsumeTopics(topic),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()), kgo.ConsumeResetOffset(kgo.NoResetOffset()))...)
	if err != nil {
		return nil, err
	}
	r := &reader{client: client, read: make([]int64, partitions)}
	r.reading.Go(func() {
		for {
			fetches := client.PollFetches(context.Background())
			if fetches.IsClientClosed() || !r.take(fetches) {
				return
			}
		}
	})
	return r, nil
}

func (r *reader) take(fetches kgo.Fetches) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	fetches.EachError(func(_ string, _ int32, cause error) {
		// The client has no type for this error. It asks for the same offset again.
		if r.damages == 0 || !strings.Contains(cause.Error(), "does not match calculated crc") {
			err = errors.Join(err, cause)
		}
	})
	for record := range fetches.RecordsAll() {
		if err = errors.Join(err, inPlace(record, r.read[record.Partition])); err != nil {
			break
		}
		r.read[record.Partition]++
	}
	if err != nil {
		r.err = fmt.Errorf("consuming: %w", err)
	}
	return err == nil
}

func (r *reader) state() ([]int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.read), r.err
}

func (r *reader) close() {
	r.client.Close()
	r.reading.Wait()
}

// ExpectDamage lets the consumer refuse a batch for its checksum, since a broker sends young records unchecked.
// It must still get every record. Call mended once the files are right, which waits until it has.
func (l *Load) ExpectDamage() (mended func(context.Context) error) {
	count := func(change int) {
		l.reader.mu.Lock()
		defer l.reader.mu.Unlock()
		l.reader.damages += change
	}
	count(+1)
	return func(ctx context.Context) error {
		defer count(-1)
		return l.AwaitProgress(ctx)
	}
}
