package share

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sazava/coordinator/share/delivery"
	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/protocol/batch"
)

const (
	// letterTimeout bounds one attempt to write dead letters.
	letterTimeout = 10 * time.Second
	// letterBatchBytes is what one attempt reads and writes, unless a single record is larger.
	letterBatchBytes = 512 << 10
	// letterFrameBytes is more than a dead letter takes beside its key, its value and its headers' texts.
	letterFrameBytes = 64
)

// The texts of the header __dlq.errors.message. The first two are Kafka's.
const (
	causeRejected  = "Offset rejected by client."
	causeExhausted = "Offset delivery count exceeded the threshold."
	notCopied      = " The record is too large for this topic, and was not copied."
	notKept        = " The record had been deleted, and was not copied."
)

// sendLetters writes the first of the letters, whose state is stored. The write that it asks for brings the next.
func (q *queue) sendLetters(letters []delivery.Letter) {
	s := q.server
	sent, err := q.trySending(letters)
	if err != nil && s.ctx.Err() == nil {
		// One failure may be a change of leader.
		if q.letterPauses == nil {
			q.letterPauses = wake.Backoff(100*time.Millisecond, 5*time.Second)
		}
		pause := q.letterPauses.NextBackOff()
		if pause >= time.Second {
			s.StuckLetters.Note(time.Now(), q.describe(err))
		}
		_ = wake.Sleep(s.ctx, pause) // a Server that closes drops the queue
	} else {
		q.letterPauses = nil
	}
	q.change(func(p *delivery.Partition, _ delivery.Rules) {
		p.Archive(sent)
		q.lettering = false
		q.wantWrite()
	})
}

func (q *queue) trySending(letters []delivery.Letter) (sent []delivery.Letter, err error) {
	s := q.server
	var config groupConfig
	config.refresh(&s.options, q.key.Group)
	if config.DeadLetterTopic == "" {
		s.log.Warn().Str("group", brief(q.key.Group)).Stringer("partition", q.replica.Name).Int64("offset", letters[0].First).
			Msg("records that waited for dead letters get none, since the share group no longer has a topic for them")
		return letters, nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, letterTimeout)
	defer cancel()
	topic, err := s.letterTopic(ctx, config.DeadLetterTopic)
	if err != nil {
		return nil, err
	}
	e := envelope{queue: q, room: int(s.options.Settings().Topic(topic.Configs).MaxMessageBytes) - batch.HeaderSize, through: letters[len(letters)-1].Last}
	if config.DeadLetterCopyRecord {
		if err := e.copyRecords(letters); err != nil {
			return nil, fmt.Errorf("cannot read the records to copy: %w", err)
		}
	}
	sent, count := e.fill(letters, time.Now())
	if err := s.produce(ctx, topic, q.key.Partition%int32(len(topic.Partitions)), e.builder.Finish(nil)); err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", topic.Name, err)
	}
	s.count(delivery.Tally{}, count)
	return sent, nil
}

// letterTopic holds a group to the topics that are meant for dead letters, since the broker writes under its own name.
func (s *Server) letterTopic(ctx context.Context, name string) (*metadata.Topic, error) {
	config := s.options.Settings()
	if !strings.HasPrefix(name, config.DeadLetterTopicNamePrefix) {
		return nil, fmt.Errorf("the name %s does not start with errors.deadletterqueue.topic.name.prefix, %q", name, config.DeadLetterTopicNamePrefix)
	}
	if s.options.Image().Topic(name) == nil && config.DeadLetterAutoCreateTopicsEnable {
		err := s.options.CreateTopic(ctx, metadata.NewTopic{
			Name: name, Partitions: metadata.Default, ReplicationFactor: metadata.Default, Configs: map[string]string{"errors.deadletterqueue.group.enable": "true"},
		})
		if err != nil {
			return nil, fmt.Errorf("cannot create %s: %w", name, err)
		}
	}
	switch topic := s.options.Image().Topic(name); {
	case topic == nil:
		return nil, fmt.Errorf("there is no topic %s", name)
	case !config.Topic(topic.Configs).TakesDeadLetters:
		return nil, fmt.Errorf("topic %s does not have errors.deadletterqueue.group.enable=true", name)
	default:
		return topic, nil
	}
}

// An envelope is one batch of dead letters in the making.
type envelope struct {
	*queue
	builder batch.Builder
	// room is the most that the topic takes in one batch.
	room int
	// copies has the records that still exist, of the letters up to the offset through. It is nil if none are wanted.
	copies  map[int64]batch.Record
	through int64
}

func (e *envelope) copyRecords(letters []delivery.Letter) error {
	first := letters[0].First
	e.copies = map[int64]batch.Record{}
	if start := e.replica.Offsets().Start; first < start {
		e.through = start - 1
		return nil
	}
	rest, err := e.replica.ReadLocal(first, letterBatchBytes, nil, e.leaderEpoch)
	e.through = first
	for size := 0; err == nil && len(rest) > 0; {
		var b batch.Batch
		if b, rest, err = batch.Next(rest); err != nil {
			break
		}
		for r, err := range b.Records() {
			if err != nil || size >= letterBatchBytes {
				return err
			}
			if isAmong(letters, r.Offset) {
				e.copies[r.Offset] = batch.Record{Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
				size += len(r.Key) + len(r.Value)
			}
			e.through = max(e.through, r.Offset)
		}
		e.through = max(e.through, b.LastOffset())
	}
	return err
}

func isAmong(letters []delivery.Letter, offset int64) bool {
	i, _ := slices.BinarySearchFunc(letters, offset, func(l delivery.Letter, offset int64) int { return cmp.Compare(l.Last, offset) })
	return i < len(letters) && letters[i].First <= offset
}

// fill adds as many letters as fit, and at least one.
func (e *envelope) fill(letters []delivery.Letter, now time.Time) (added []delivery.Letter, count int64) {
	used := 0
	for _, letter := range letters {
		for offset := letter.First; offset <= letter.Last; offset++ {
			r, headers, size := e.compose(letter, offset)
			if count > 0 && (offset > e.through || used+size > min(e.room, letterBatchBytes)) {
				if offset > letter.First {
					letter.Last = offset - 1
					added = append(added, letter)
				}
				return added, count
			}
			e.builder.Add(now.UnixMilli(), r.Key, r.Value, headers...)
			used, count = used+size, count+1
		}
		added = append(added, letter)
	}
	return added, count
}

func (e *envelope) compose(letter delivery.Letter, offset int64) (r batch.Record, headers []batch.Header, size int) {
	cause := causeExhausted
	if letter.Rejected {
		cause = causeRejected
	}
	r, kept := e.copies[offset]
	if !kept && e.copies != nil {
		cause += notKept
	}
	headers = []batch.Header{
		{Key: "__dlq.errors.topic", Value: e.replica.Name.Topic},
		{Key: "__dlq.errors.partition", Value: strconv.Itoa(int(e.key.Partition))},
		{Key: "__dlq.errors.offset", Value: strconv.FormatInt(offset, 10)},
		{Key: "__dlq.errors.group", Value: e.key.Group},
		{Key: "__dlq.errors.delivery.count", Value: strconv.Itoa(int(letter.Count))},
		{Key: "__dlq.errors.message", Value: cause},
	}
	size = letterFrameBytes
	for _, h := range headers {
		size += len(h.Key) + len(h.Value)
	}
	if size+len(r.Key)+len(r.Value) > e.room && len(r.Key)+len(r.Value) > 0 {
		headers[len(headers)-1].Value += notCopied
		return batch.Record{}, headers, size + len(notCopied)
	}
	return r, headers, size + len(r.Key) + len(r.Value)
}
