package client

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// topicsRefresh is how soon new topics and partitions are noticed.
	topicsRefresh = 5 * time.Second
	commitTimeout = 10 * time.Second
)

// ErrIdle ends a Consumption whose Idle time has passed.
var ErrIdle = errors.New("no record arrived in time")

// A Consumption writes records out. The property group.id makes it a member of
// that group, which commits exactly the records that were written.
type Consumption struct {
	// Topics are names, or with Regex, expressions. Starts replaces them.
	Topics []string
	Regex  bool
	Starts map[Partition]int64
	// Ends, if not nil, holds the offset before which each of Starts stops.
	Ends map[Partition]int64
	// Count ends it after so many records, unless negative.
	Count int64
	// Idle, unless 0, ends it with ErrIdle after so long without a record.
	Idle   time.Duration
	Format func(to []byte, record *kgo.Record) ([]byte, error)
}

// Consume returns the number of records written. The end of ctx is no error.
func (c *Client) Consume(ctx context.Context, p Properties, job Consumption, out io.Writer) (int64, error) {
	r := &reader{job: job, out: bufio.NewWriterSize(out, 64<<10), client: c, ready: make(chan struct{}), next: maps.Clone(job.Starts)}
	options, err := r.options(p)
	if err != nil || r.done() {
		return 0, err
	}
	if r.consumer, err = c.with(options); err != nil {
		return 0, err
	}
	close(r.ready)
	defer r.consumer.CloseAllowingRebalance()
	for err == nil && ctx.Err() == nil && !r.done() {
		err = r.poll(ctx)
	}
	if r.commits {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
		defer cancel()
		if failure := r.consumer.CommitMarkedOffsets(ctx); failure != nil {
			return r.written, fmt.Errorf("committing offsets: %w", failure)
		}
	}
	return r.written, err
}

type reader struct {
	job       Consumption
	out       *bufio.Writer
	client    *Client
	consumer  *kgo.Client
	ready     chan struct{} // closed once consumer is set
	commits   bool
	written   int64
	isolation kgo.IsolationLevel
	// next is how far each of Ends has been read.
	next map[Partition]int64
}

func (r *reader) done() bool {
	return r.written == r.job.Count || r.job.Ends != nil && len(r.job.Ends) == 0
}

func (r *reader) poll(ctx context.Context) error {
	waiting := ctx
	if r.job.Idle > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, r.job.Idle)
		defer cancel()
	}
	fetches := r.await(waiting)
	defer r.consumer.AllowRebalance()
	var err error
	var taken []*kgo.Record
	for record := range fetches.RecordsAll() {
		if r.done() {
			break
		}
		if err = r.write(record); err != nil {
			break
		}
		taken = append(taken, record)
	}
	if err := r.out.Flush(); err != nil {
		return err
	}
	if r.commits {
		r.consumer.MarkCommitRecords(taken...)
	}
	switch {
	case err != nil || ctx.Err() != nil || r.done():
		return err
	case waiting.Err() != nil && len(taken) == 0:
		return ErrIdle
	}
	return fatal(fetches)
}

// await returns records, or an error, or nothing once the last of Ends has closed.
func (r *reader) await(ctx context.Context) kgo.Fetches {
	if r.job.Ends == nil {
		return r.consumer.PollFetches(ctx)
	}
	for {
		brief, cancel := context.WithTimeout(ctx, endsCheck)
		fetches := r.consumer.PollFetches(brief)
		cancel()
		if ctx.Err() != nil || !errors.Is(fetches.Err0(), context.DeadlineExceeded) || fetches.NumRecords() > 0 {
			return fetches
		}
		if r.closeSpent(ctx); r.done() {
			return nil
		}
	}
}

func (r *reader) write(record *kgo.Record) error {
	if r.job.Ends != nil {
		partition := Partition{record.Topic, record.Partition}
		end, open := r.job.Ends[partition]
		r.next[partition] = record.Offset + 1
		if record.Offset+1 >= end {
			delete(r.job.Ends, partition)
		}
		if !open || record.Offset >= end {
			return nil
		}
	}
	if record.Attrs.IsControl() {
		return nil
	}
	line, err := r.job.Format(r.out.AvailableBuffer(), record)
	if err != nil {
		return fmt.Errorf("offset %d of %s-%d: %w", record.Offset, record.Topic, record.Partition, err)
	}
	r.written++
	_, err = r.out.Write(line)
	return err
}

// fatal returns the first error that the consumer does not recover from by itself.
func fatal(fetches kgo.Fetches) error {
	for _, failure := range fetches.Errors() {
		_, truncated := errors.AsType[*kgo.ErrDataLoss](failure.Err)
		_, rejoins := errors.AsType[*kgo.ErrGroupSession](failure.Err)
		switch {
		case truncated || errors.Is(failure.Err, context.DeadlineExceeded) || rejoins && !permanent(failure.Err):
		case failure.Topic == "":
			return failure.Err
		default:
			return fmt.Errorf("topic %q: %w", failure.Topic, failure.Err)
		}
	}
	return nil
}

func permanent(err error) bool {
	return slices.ContainsFunc([]error{
		kerr.GroupAuthorizationFailed, kerr.TopicAuthorizationFailed, kerr.SaslAuthenticationFailed, kerr.InvalidGroupID,
		kerr.InconsistentGroupProtocol, kerr.InvalidSessionTimeout, kerr.FencedInstanceID, kerr.GroupMaxSizeReached,
		kerr.UnreleasedInstanceID, kerr.UnsupportedAssignor, kerr.InvalidRegularExpression,
	}, func(code error) bool { return errors.Is(err, code) })
}

func (r *reader) options(p Properties) ([]kgo.Opt, error) {
	reset, errReset := choose(p, "auto.offset.reset", "latest", map[string]kgo.Offset{
		"earliest": kgo.NewOffset().AtStart(), "latest": kgo.NewOffset().AtEnd(),
	})
	isolation, errIsolation := choose(p, "isolation.level", "read_uncommitted", map[string]kgo.IsolationLevel{
		"read_uncommitted": kgo.ReadUncommitted(), "read_committed": kgo.ReadCommitted(),
	})
	r.isolation = isolation
	creates, errCreates := choose(p, "allow.auto.create.topics", "true", booleans())
	// Markers count towards the end of a log, and towards a group's position.
	options := []kgo.Opt{
		kgo.KeepControlRecords(), kgo.ConsumeResetOffset(reset), kgo.FetchIsolationLevel(isolation),
		kgo.MetadataMaxAge(topicsRefresh), kgo.FetchMaxWait(500 * time.Millisecond), kgo.Rack(p["client.rack"]), r.source(),
	}
	if creates {
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	if r.job.Regex {
		options = append(options, kgo.ConsumeRegex())
	}
	err := cmp.Or(errReset, errIsolation, errCreates, p.refuse("interceptor.classes"))
	if err != nil || p["group.id"] == "" {
		return options, err
	}
	list := r.client.Admin.ListEndOffsets
	if reset == kgo.NewOffset().AtStart() {
		list = r.client.Admin.ListStartOffsets
	} else if isolation == kgo.ReadCommitted() {
		list = r.client.Admin.ListCommittedOffsets
	}
	membership, err := r.groupOptions(p, list)
	return append(options, membership...), err
}

func (r *reader) source() kgo.Opt {
	if r.job.Starts == nil {
		return kgo.ConsumeTopics(r.job.Topics...)
	}
	starts := map[string]map[int32]kgo.Offset{}
	for partition, offset := range r.job.Starts {
		put(starts, partition, kgo.NewOffset().At(offset))
	}
	return kgo.ConsumePartitions(starts)
}

func put[T any](byTopic map[string]map[int32]T, p Partition, value T) {
	if byTopic[p.Topic] == nil {
		byTopic[p.Topic] = map[int32]T{}
	}
	byTopic[p.Topic][p.Index] = value
}
