package client

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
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
	// OneByOne waits for each record before it reads the next.
	OneByOne bool
	Split    bufio.SplitFunc
	// Parse must copy what it keeps. Pieces are numbered from 1.
	Parse func(piece []byte, number int) (*kgo.Record, error)
}

// Produce returns how many records the brokers took. It stops at the first that
// they refuse or that cannot be parsed; those read before it are still sent.
func (c *Client) Produce(ctx context.Context, p Properties, job Production, in io.Reader) (int64, error) {
	options, err := p.producerOptions(c.batchLimit(ctx, job.Topic))
	if err != nil {
		return 0, err
	}
	if job.Partition != nil {
		options = append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	producer, err := c.with(options)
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
	pieces := bufio.NewScanner(Interruptible(reading, in))
	pieces.Buffer(make([]byte, 64<<10), recordBytesMax)
	pieces.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		// What a failed or interrupted read leaves over is not a whole record.
		return job.Split(data, atEOF && pieces.Err() == nil)
	})
	for number := 1; err == nil && reading.Err() == nil && pieces.Scan(); number++ {
		var record *kgo.Record
		if record, err = job.Parse(pieces.Bytes(), number); err != nil {
			break
		}
		record.Topic, record.Partition = job.Topic, *cmp.Or(job.Partition, new(int32))
		producer.Produce(sending, record, func(_ *kgo.Record, err error) {
			if err == nil {
				sent.Add(1)
			} else if refusal.CompareAndSwap(nil, new(fmt.Errorf("record %d was not written to %q: %w", number, job.Topic, err))) {
				stop()
			}
		})
		if job.OneByOne {
			err = producer.Flush(sending)
		}
	}
	if reading.Err() == nil && pieces.Err() != nil {
		err = fmt.Errorf("reading the input: %w", pieces.Err())
	}
	if producer.Flush(sending) != nil {
		err = fmt.Errorf("stopped with %d records unconfirmed", producer.BufferedProduceRecords())
	}
	return sent.Load(), errors.Join(*cmp.Or(refusal.Load(), new(error)), err)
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
	delivery, errDelivery := p.Millis("delivery.timeout.ms", 2*time.Minute)
	options := []kgo.Opt{
		kgo.RequiredAcks(acks), kgo.ProducerBatchCompression(codec), kgo.ProducerLinger(min(linger, time.Minute)),
		kgo.ProducerBatchMaxBytes(max(batchBytesMin, min(limit, cmp.Or(topicLimit, math.MaxInt32), recordBytesMax))),
		kgo.MaxBufferedBytes(bufferedBytes), kgo.AllowAutoTopicCreation(),
		kgo.RecordDeliveryTimeout(max(delivery, time.Second)), kgo.AllowIdempotentProduceCancellation(),
	}
	if !idempotent || acks != kgo.AllISRAcks() {
		options = append(options[:len(options)-1], kgo.DisableIdempotentWrite())
	}
	return options, cmp.Or(errAcks, errCodec, errIdempotent, errLimit, errLinger, errDelivery,
		p.refuse("transactional.id", "partitioner.class", "interceptor.classes"))
}

func booleans() map[string]bool { return map[string]bool{"true": true, "false": false} }
