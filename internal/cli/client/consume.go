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
	"golang.org/x/sync/errgroup"

	"sazava/internal/javaregex"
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
	// Topics are names. A Pattern or Starts replaces them.
	Topics  []string
	Pattern *javaregex.Pattern
	Starts  map[Partition]int64
	// Ends, if not nil, holds the offset before which each partition stops. A member of
	// a group ends with the partitions that it is given.
	Ends map[Partition]int64
	// Count ends it after so many records, unless negative.
	Count int64
	// Idle, unless 0, ends it with ErrIdle after so long without a record.
	Idle   time.Duration
	Format func(to []byte, record *kgo.Record) ([]byte, error)
	// Joined, unless nil, is called from another goroutine after each assignment by the group.
	Joined func()
}

// Consume returns the number of records written. The end of ctx is no error.
func (c *Client) Consume(ctx context.Context, p Properties, job Consumption, out io.Writer) (int64, error) {
	r := &reader{job: job, out: bufio.NewWriterSize(out, 64<<10), client: c, ready: make(chan struct{}), next: map[Partition]int64{}}
	maps.Copy(r.next, job.Starts)
	var err error
	if job.Pattern != nil {
		if r.job.Topics, err = c.MatchingTopics(ctx, job.Pattern); err != nil {
			return 0, err
		}
	}
	options, err := r.options(p)
	if err != nil || r.done() {
		return 0, err
	}
	if r.consumer, err = c.with(options); err != nil {
		return 0, err
	}
	close(r.ready)
	defer r.consumer.CloseAllowingRebalance()
	err = r.read(ctx)
	if r.commits {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
		defer cancel()
		if failure := r.consumer.CommitMarkedOffsets(ctx); failure != nil {
			return r.written, fmt.Errorf("committing offsets: %w", failure)
		}
	}
	return r.written, err
}

func (r *reader) read(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	following, ctx := errgroup.WithContext(ctx)
	if r.job.Pattern != nil {
		following.Go(func() error { return r.follow(ctx, slices.Clone(r.job.Topics)) })
	}
	for err == nil && ctx.Err() == nil && !r.done() {
		err = r.poll(ctx)
	}
	stop()
	return cmp.Or(following.Wait(), err)
}

type reader struct {
	job      Consumption
	out      *bufio.Writer
	client   *Client
	consumer *kgo.Client
	ready    chan struct{} // closed once consumer is set
	group    string
	commits  bool
	// fromEnd says that a partition for which the group has no offset is read from its end.
	fromEnd   bool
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
		if !r.isDue(record) {
			continue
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
	return r.fatal(fetches)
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
		r.closeSpent(ctx)
		r.consumer.AllowRebalance()
		if r.done() {
			return nil
		}
	}
}

// isDue reports whether a record lies before its partition's end, and closes the partition at that end.
func (r *reader) isDue(record *kgo.Record) bool {
	if r.job.Ends == nil {
		return true
	}
	partition := Partition{record.Topic, record.Partition}
	end, open := r.job.Ends[partition]
	r.next[partition] = record.Offset + 1
	if record.Offset+1 >= end {
		r.close(partition)
	}
	return open && record.Offset < end
}

func (r *reader) write(record *kgo.Record) error {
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
func (r *reader) fatal(fetches kgo.Fetches) error {
	for _, failure := range fetches.Errors() {
		_, truncated := errors.AsType[*kgo.ErrDataLoss](failure.Err)
		_, rejoins := errors.AsType[*kgo.ErrGroupSession](failure.Err)
		switch {
		case truncated || errors.Is(failure.Err, context.DeadlineExceeded) || rejoins && !permanent(failure.Err):
		case r.job.Pattern != nil && (errors.Is(failure.Err, kerr.UnknownTopicOrPartition) || errors.Is(failure.Err, kerr.UnknownTopicID)):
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
	r.isolation, r.group, r.fromEnd = isolation, p["group.id"], reset == kgo.NewOffset().AtEnd()
	fetchBytes, errFetch := p.number("max.partition.fetch.bytes", 1<<20)
	creates, errCreates := choose(p, "allow.auto.create.topics", "true", booleans())
	// Markers count towards the end of a log, and towards a group's position.
	options := []kgo.Opt{
		kgo.KeepControlRecords(), kgo.ConsumeResetOffset(reset), kgo.FetchIsolationLevel(isolation),
		kgo.MetadataMaxAge(topicsRefresh), kgo.FetchMaxWait(500 * time.Millisecond), kgo.Rack(p["client.rack"]), r.source(),
		kgo.FetchMaxPartitionBytes(fetchBytes),
	}
	if creates && r.job.Pattern == nil { // A pattern must not bring a deleted topic back.
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	err := cmp.Or(errReset, errIsolation, errCreates, errFetch, p.refuse("interceptor.classes"))
	if err != nil || p["group.id"] == "" {
		return options, err
	}
	list := r.client.Admin.ListEndOffsets
	if !r.fromEnd {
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
