package client

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// recordBytesMax stays below a broker's default limit on requests.
	recordBytesMax = 96 << 20
	batchBytesMin  = 512
	bufferedBytes  = recordBytesMax
	// flushTimeout is how long records that were read may still take after an interrupt.
	flushTimeout = 5 * time.Second
)

// A Production sends the pieces of a stream as records.
type Production struct {
	Topic string
	// Partition is nil to choose by key, as the Java client does.
	Partition *int32
	// OwnPartitions sends each record to the partition that Parse gave it.
	OwnPartitions bool
	// OneByOne waits for each record before it reads the next.
	OneByOne bool
	Split    bufio.SplitFunc
	// Parse must copy what it keeps. Pieces are numbered from 1. One with no record and no error is passed over.
	Parse func(piece []byte, number int) (*kgo.Record, error)
	// Layout, unless empty, replaces Split and Parse with a format of kgo.NewRecordReader.
	Layout string
	// Amend, unless nil, may change each record before it is sent.
	Amend func(*kgo.Record) error
	// Written, unless nil, is called for each record that a broker took, from one other goroutine.
	Written func(*kgo.Record)
}

// Produce returns how many records the brokers took. It stops at the first that
// they refuse or that cannot be parsed; those read before it are still sent.
func (c *Client) Produce(ctx context.Context, p Properties, job Production, in io.Reader) (int64, error) {
	if err := p.refuse("transactional.id"); err != nil {
		return 0, err
	}
	var options []kgo.Opt
	if job.Partition != nil || job.OwnPartitions {
		options = append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	producer, err := c.NewProducer(ctx, p, job.Topic, options...)
	if err != nil {
		return 0, err
	}
	defer producer.Close()

	sending, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(flushTimeout, abandon) })()
	reading, stop := context.WithCancel(ctx)
	defer stop()
	var sent atomic.Int64
	var refusal atomic.Pointer[error]
	number := 0
	for record, errInput := range job.records(Interruptible(reading, in)) {
		if reading.Err() != nil {
			break
		}
		if err = errInput; err == nil {
			err = job.address(record)
		}
		if err != nil {
			break
		}
		number++
		this := number
		producer.Send(sending, record, func(record *kgo.Record, err error) {
			if err == nil {
				sent.Add(1)
				job.report(record)
			} else if refusal.CompareAndSwap(nil, new(fmt.Errorf("record %d was not written to %q: %w", this, job.Topic, err))) {
				stop()
			}
		})
		if job.OneByOne && producer.Flush(sending) != nil {
			break
		}
	}
	if producer.Flush(sending) != nil {
		err = fmt.Errorf("stopped with %d records unconfirmed", producer.BufferedProduceRecords())
	}
	return sent.Load(), errors.Join(*cmp.Or(refusal.Load(), new(error)), err)
}

func (job Production) address(record *kgo.Record) error {
	record.Topic = job.Topic
	if job.Partition != nil {
		record.Partition = *job.Partition
	}
	if job.Amend == nil {
		return nil
	}
	return job.Amend(record)
}

func (job Production) report(record *kgo.Record) {
	if job.Written != nil {
		job.Written(record)
	}
}

// records yields those of the input. Its caller stops at the first error.
func (job Production) records(in io.Reader) iter.Seq2[*kgo.Record, error] {
	if job.Layout != "" {
		return laidOut(in, job.Layout)
	}
	return func(yield func(*kgo.Record, error) bool) {
		pieces := bufio.NewScanner(in)
		pieces.Buffer(make([]byte, 64<<10), recordBytesMax)
		pieces.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			// What a failed or interrupted read leaves over is not a whole record.
			return job.Split(data, atEOF && pieces.Err() == nil)
		})
		for number := 1; pieces.Scan(); number++ {
			record, err := job.Parse(pieces.Bytes(), number)
			if (record != nil || err != nil) && !yield(record, err) {
				return
			}
		}
		if pieces.Err() != nil {
			yield(nil, fmt.Errorf("reading the input: %w", pieces.Err()))
		}
	}
}

func laidOut(in io.Reader, layout string) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		if strings.HasSuffix(layout, `\n`) {
			in = &lastLineEnded{in: in, ended: true}
		}
		reader, err := kgo.NewRecordReader(in, layout)
		if err != nil {
			yield(nil, fmt.Errorf("the format %q: %w", layout, err))
			return
		}
		for number := 1; ; number++ {
			record, err := reader.ReadRecord()
			if errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				err = fmt.Errorf("record %d does not fit the format: %w", number, err)
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

// lastLineEnded adds the line break that a file may lack at its end.
type lastLineEnded struct {
	in    io.Reader
	ended bool
}

func (l *lastLineEnded) Read(to []byte) (int, error) {
	n, err := l.in.Read(to)
	if n == 0 && errors.Is(err, io.EOF) && !l.ended {
		n, err = copy(to, "\n"), nil
	}
	if n > 0 {
		l.ended = to[n-1] == '\n'
	}
	return n, err
}

// Interruptible lets reads end with the context. A read of a terminal cannot be
// cancelled, so the goroutine that copies may last until the process ends.
func Interruptible(ctx context.Context, in io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return reader
}

// batchLimit keeps batches of small records within what the topic accepts.
// A topic that is yet to be created, or may not be described, gets Kafka's default.
func (c *Client) batchLimit(ctx context.Context, topic string) int32 {
	configs, _ := c.Configs(ctx, kmsg.ConfigResourceTypeTopic, topic)
	for _, config := range configs[topic] {
		if limit, err := strconv.ParseInt(Text(config.Value), 10, 32); err == nil && config.Name == "max.message.bytes" {
			return int32(limit)
		}
	}
	return 0
}

func (p Properties) producerOptions(topicLimit int32) ([]kgo.Opt, error) {
	acks, errAcks := choose(p, "acks", "all", map[string]kgo.Acks{
		"all": kgo.AllISRAcks(), "-1": kgo.AllISRAcks(), "1": kgo.LeaderAck(), "0": kgo.NoAck(),
	})
	codec, errCodec := choose(p, "compression.type", "none", map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	})
	idempotent, errIdempotent := choose(p, "enable.idempotence", "true", booleans())
	limit, errLimit := p.number("max.request.size", cmp.Or(topicLimit, 1<<20))
	linger, errLinger := p.Millis("linger.ms", 5*time.Millisecond)
	options := []kgo.Opt{
		kgo.RequiredAcks(acks), kgo.ProducerBatchCompression(codec), kgo.ProducerLinger(min(linger, time.Minute)),
		kgo.ProducerBatchMaxBytes(max(batchBytesMin, min(limit, cmp.Or(topicLimit, math.MaxInt32), recordBytesMax))),
		kgo.MaxBufferedBytes(bufferedBytes), kgo.AllowAutoTopicCreation(),
	}
	if !idempotent || acks != kgo.AllISRAcks() {
		options = append(options, kgo.DisableIdempotentWrite())
	} else if p["transactional.id"] == "" {
		options = append(options, kgo.AllowIdempotentProduceCancellation())
	}
	return options, cmp.Or(errAcks, errCodec, errIdempotent, errLimit, errLinger, p.refuse("partitioner.class", "interceptor.classes"))
}

func booleans() map[string]bool { return map[string]bool{"true": true, "false": false} }
