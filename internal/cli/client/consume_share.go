package client

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Sharing writes records out as a member of a share group. Of its Consumption, only Topics, Count, Idle and Format count.
type Sharing struct {
	Consumption
	Group string
	// Verdict acknowledges a record, and only once it has been written.
	Verdict kgo.AckStatus
	// Unformatted, unless nil, is told of a record that Format refuses, which is then rejected. Otherwise that ends the job.
	Unformatted func(error)
}

// Consume returns the number of records written. The end of ctx is no error.
func (s Shares) Consume(ctx context.Context, p Properties, job Sharing, out io.Writer) (int64, error) {
	most, errMost := p.number("max.poll.records", 500)
	creates, errCreates := choose(p, "allow.auto.create.topics", "true", booleans())
	if err := cmp.Or(errMost, errCreates, p.refuse("interceptor.classes"), s.CheckKind(ctx, job.Group)); err != nil || job.Count == 0 {
		return 0, err
	}
	var unconfirmed atomic.Pointer[error]
	options := []kgo.Opt{
		kgo.ShareGroup(job.Group), kgo.ConsumeTopics(job.Topics...), kgo.ShareMaxRecords(most), kgo.MetadataMaxAge(topicsRefresh), kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.ShareAckCallback(func(_ *kgo.Client, results kgo.ShareAckResults) {
			if err := results.Error(); err != nil {
				unconfirmed.Store(&err)
			}
		}),
	}
	if job.Count > 0 { // A record that is fetched and never written would lose one of its deliveries.
		options = append(options, kgo.ShareMaxRecords(int32(min(job.Count, int64(most)))), kgo.ShareMaxRecordsStrict())
	}
	if creates {
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	consumer, err := s.with(options)
	if err != nil {
		return 0, err
	}
	defer consumer.Close()
	r := &reader{job: job.Consumption, out: bufio.NewWriterSize(out, 64<<10), consumer: consumer}
	for err == nil && ctx.Err() == nil && !r.done() {
		err = r.pollShared(ctx, &job)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	if failure := cmp.Or(consumer.FlushAcks(ctx), *cmp.Or(unconfirmed.Load(), new(error))); failure != nil && (err == nil || errors.Is(err, ErrIdle)) {
		err = fmt.Errorf("some records were written but not acknowledged, and may be delivered again: %w", failure)
	}
	return r.written, err
}

// pollShared gives every record a verdict, since the next poll would accept one that has none.
func (r *reader) pollShared(ctx context.Context, job *Sharing) (err error) {
	waiting := ctx
	if job.Idle > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, job.Idle)
		defer cancel()
	}
	fetches := r.consumer.PollFetches(waiting)
	records := fetches.Records()
	verdicts := slices.Repeat([]kgo.AckStatus{kgo.AckRelease}, len(records))
	for i := 0; i < len(records) && err == nil && !r.done(); i++ {
		before := r.written
		switch err = r.write(records[i]); {
		case err == nil:
			verdicts[i] = job.Verdict
		case r.written == before && job.Unformatted != nil:
			job.Unformatted(err)
			verdicts[i], err = kgo.AckReject, nil
		}
	}
	if failure := r.out.Flush(); failure != nil {
		verdicts, err = slices.Repeat([]kgo.AckStatus{kgo.AckRelease}, len(records)), failure
	}
	for i, record := range records {
		record.Ack(verdicts[i])
	}
	switch {
	case err != nil || ctx.Err() != nil || r.done():
		return err
	case waiting.Err() != nil && len(records) == 0:
		return ErrIdle
	}
	return r.fatal(fetches)
}
