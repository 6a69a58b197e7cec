package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// deadlineGrain is how long records share one deadline, so that each needs no timer of its own.
const deadlineGrain = 100 * time.Millisecond

// A Producer gives up on a record delivery.timeout.ms after it was handed over.
// The timeout of kgo counts from the record's timestamp instead, which may be years ago.
type Producer struct {
	*kgo.Client
	delivery time.Duration
	setbacks *setbacks
	deadline context.Context
	renewed  time.Time
}

// NewProducer makes one that fits its batches to a topic. The options win over the properties.
func (c *Client) NewProducer(ctx context.Context, p Properties, topic string, more ...kgo.Opt) (*Producer, error) {
	options, errOptions := p.producerOptions(c.batchLimit(ctx, topic))
	delivery, errDelivery := p.Millis("delivery.timeout.ms", 2*time.Minute)
	if err := cmp.Or(errOptions, errDelivery); err != nil {
		return nil, err
	}
	producer := &Producer{delivery: max(delivery, time.Second), setbacks: &setbacks{}}
	var err error
	producer.Client, err = c.with(slices.Concat(options, more, []kgo.Opt{kgo.WithLogger(producer.setbacks)}))
	return producer, err
}

// Send is for one goroutine, which gives it the same context each time. Another goroutine calls done.
func (p *Producer) Send(ctx context.Context, record *kgo.Record, done func(*kgo.Record, error)) {
	if now := time.Now(); now.Sub(p.renewed) > deadlineGrain {
		deadline, expire := context.WithCancelCause(ctx)
		time.AfterFunc(p.delivery+deadlineGrain, func() { expire(kgo.ErrRecordTimeout) })
		p.deadline, p.renewed = deadline, now
	}
	deadline, sent := p.deadline, p.renewed
	p.Produce(deadline, record, func(record *kgo.Record, err error) {
		if errors.Is(err, context.Canceled) && ctx.Err() == nil {
			err = fmt.Errorf("no broker took it within %v", p.delivery)
			if cause := p.setbacks.since(sent); cause != nil {
				err = fmt.Errorf("%w: %w", err, cause)
			}
		}
		done(record, err)
	})
}

// setbacks keeps the last refusal, and the last other error, after which kgo tried again. Only its log tells of those.
type setbacks struct{ refusal, other atomic.Pointer[setback] }

type setback struct {
	cause error
	at    time.Time
}

func (s *setbacks) since(t time.Time) error {
	for _, last := range []*setback{s.refusal.Load(), s.other.Load()} {
		if last != nil && last.at.After(t) {
			return last.cause
		}
	}
	return nil
}

var retriedCode = regexp.MustCompile(`retrying@[^(]*\(([A-Z_]+):`)

func (*setbacks) Level() kgo.LogLevel { return kgo.LogLevelDebug }

func (s *setbacks) Log(level kgo.LogLevel, message string, fields ...any) {
	for _, field := range fields {
		cause, _ := field.(error)
		if text, ok := field.(string); ok && message == "produced" && strings.Contains(text, "retrying@") {
			cause = codeNamed(retriedCode.FindStringSubmatch(text))
		} else if level == kgo.LogLevelDebug {
			continue
		}
		if _, refused := errors.AsType[*kerr.Error](cause); refused {
			s.refusal.Store(&setback{cause, time.Now()})
		} else if cause != nil && !errors.Is(cause, context.Canceled) {
			s.other.Store(&setback{cause, time.Now()})
		}
	}
}

func codeNamed(match []string) error {
	const codeMax = 255
	for code := range int16(codeMax) {
		if known := kerr.TypedErrorForCode(code); known != nil && match != nil && known.Message == match[1] {
			return known
		}
	}
	return nil
}
