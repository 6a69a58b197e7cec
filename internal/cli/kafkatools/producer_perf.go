package kafkatools

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	random "math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/cli/client"
	"sazava/internal/javaregex"
	"sazava/internal/wake"
)

// batchOverhead is room for the headers around one record.
const batchOverhead = 512

type producerPerf struct {
	*run
	topic, payloadFile, delimiter, keys        string
	records, warmup, interval, seed, txnMillis int64
	size, keyRange                             int32
	throughput                                 float64
	payloads                                   []string
	random                                     *random.Rand
}

func producerPerfTest(ctx context.Context, r *run) error {
	t := producerPerf{run: r}
	servers := r.String("bootstrap-server", "", "the brokers to connect to, as `host:port,...`")
	file := r.String("command-config", "", "a `file` of producer properties")
	pairs := r.several("command-property", "producer properties, as `key=value key=value`")
	r.StringVar(&t.topic, "topic", "", "the topic to write to")
	r.Int64Var(&t.records, "num-records", 0, "how many records to write")
	r.Float64Var(&t.throughput, "throughput", -1, "the `records` a second; -1 for no limit")
	r.Int32Var(&t.size, "record-size", 0, "write random letters of so many `bytes`")
	r.StringVar(&t.payloadFile, "payload-file", "", "write the lines of this `file`, chosen at random")
	r.StringVar(&t.delimiter, "payload-delimiter", `\r?\n`, "the `pattern` between those lines")
	r.Bool("payload-monotonic", false, "write rising numbers")
	r.StringVar(&t.keys, "key-distribution", "none", "none, range or random")
	r.Int32Var(&t.keyRange, "record-key-range", 0, "how many keys there are")
	r.Int64Var(&t.seed, "random-seed", 0, "the seed for keys and payloads")
	r.String("transactional-id", "", "write in transactions, with this `id`")
	r.Int64Var(&t.txnMillis, "transaction-duration-ms", 3000, "write in transactions of so many `ms`")
	r.Int64Var(&t.warmup, "warmup-records", 0, "also show the figures without the first so many records")
	r.Int64Var(&t.interval, "reporting-interval", 5000, "the `ms` between lines of progress")
	r.Bool("print-metrics", false, "show some of the client's metrics at the end")
	r.aliases = map[string]string{"producer-props": "command-property", "producer.config": "command-config", "h": "help"}
	r.helpSucceeds = true
	p := client.Properties{client.JAASFile: r.jaasFile, "client.id": "perf-producer-client"}
	if err := r.parse("Measure how fast records can be written."); err != nil {
		return err
	}
	if err := cmp.Or(t.check(), p.Read(*file, *pairs...)); err != nil {
		return err
	}
	p["bootstrap.servers"] = cmp.Or(*servers, p["bootstrap.servers"])
	r.copyFlags(p, map[string]string{"transactional-id": "transactional.id"})
	if r.Changed("transaction-duration-ms") {
		p["transactional.id"] = cmp.Or(p["transactional.id"], "performance-producer-"+rand.Text())
	}
	patience, err := p.Millis("max.block.ms", defaultTimeout)
	if err := cmp.Or(err, t.readPayloads()); err != nil {
		return err
	}
	c, err := r.connect(ctx, p, patience)
	if err != nil {
		return err
	}
	defer c.Close()
	return t.measure(ctx, c, p)
}

func (t *producerPerf) check() error {
	_, errPayload := t.oneOf("payload", "record-size", "payload-file", "payload-monotonic")
	switch {
	case t.records <= 0 || t.warmup >= t.records:
		return errors.New("--num-records must be greater than 0, and than --warmup-records")
	case !t.Changed("throughput"):
		return errors.New("--throughput must be specified: -1 is no limit")
	case t.Changed("record-size") && t.size <= 0 || t.txnMillis <= 0 || t.interval <= 0:
		return errors.New("--record-size, --transaction-duration-ms and --reporting-interval must be greater than 0")
	case !slices.Contains([]string{"none", "range", "random"}, t.keys) || (t.keys == "none") == (t.keyRange > 0):
		return errors.New("--key-distribution range or random goes with a --record-key-range greater than 0")
	}
	return cmp.Or(t.required("topic"), errPayload)
}

func (t *producerPerf) readPayloads() error {
	if !t.Changed("payload-file") {
		return nil
	}
	path, errPath := filepath.Abs(t.payloadFile)
	text, errText := client.ReadFile(t.payloadFile)
	delimiter, err := javaregex.Compile(t.delimiter)
	if err := cmp.Or(errPath, errText, err); err != nil {
		return err
	}
	if t.payloads, err = delimiter.Split(string(text)); err != nil {
		return err
	}
	if last := len(t.payloads) - 1; last >= 0 && t.payloads[last] == "" {
		t.payloads = t.payloads[:last]
	}
	if len(t.payloads) == 0 {
		return fmt.Errorf("%s is empty", t.payloadFile)
	}
	t.printf("Reading payloads from: %s\nNumber of records read: %d\n", path, len(t.payloads))
	return nil
}

// options bounds the buffer and the batches as the Java client does, since both decide the figures.
func (t *producerPerf) options(p client.Properties) ([]kgo.Opt, error) {
	largest := int(t.size)
	for _, payload := range t.payloads {
		largest = max(largest, len(payload))
	}
	buffer, errBuffer := strconv.Atoi(cmp.Or(p["buffer.memory"], "33554432"))
	batch, errBatch := strconv.ParseInt(cmp.Or(p["batch.size"], "16384"), 10, 31)
	timeout, err := p.Millis("transaction.timeout.ms", time.Minute)
	if errBuffer != nil || errBatch != nil {
		return nil, errors.New("buffer.memory and batch.size must be numbers of bytes")
	}
	options := []kgo.Opt{
		kgo.MaxBufferedBytes(buffer), kgo.MaxBufferedRecords(max(1, buffer/max(largest, 64))),
		kgo.ProducerBatchMaxBytes(max(int32(batch), int32(largest)+batchOverhead)),
	}
	if id := p["transactional.id"]; id != "" {
		options = append(options, kgo.TransactionalID(id), kgo.TransactionTimeout(timeout))
	}
	return options, err
}

func (t *producerPerf) record(i int64) *kgo.Record {
	record := &kgo.Record{Topic: t.topic}
	switch {
	case len(t.payloads) > 0:
		record.Value = []byte(t.payloads[t.random.IntN(len(t.payloads))])
	case t.size > 0:
		record.Value = make([]byte, t.size)
		for letters := range slices.Chunk(record.Value, 8) {
			bits := t.random.Uint64()
			for j := range letters {
				letters[j], bits = 'A'+byte(bits%26), bits/26
			}
		}
	default:
		record.Value = strconv.AppendInt(nil, i, 10)
	}
	switch t.keys {
	case "range":
		record.Key = strconv.AppendInt(nil, i%int64(t.keyRange), 10)
	case "random":
		record.Key = strconv.AppendInt(nil, t.random.Int64N(int64(t.keyRange)), 10)
	}
	return record
}

func (t *producerPerf) measure(ctx context.Context, c *client.Client, p client.Properties) error {
	options, err := t.options(p)
	if err != nil {
		return err
	}
	producer, err := c.NewProducer(ctx, p, t.topic, options...)
	if err != nil {
		return err
	}
	defer producer.Close()
	if t.warmup > 0 {
		t.printf("Warmup first %d records. Steady state results will print after the complete test summary.\n", t.warmup)
	}
	t.random = random.New(random.NewPCG(uint64(t.seed), 0))
	meter := newMeter(t.run, t.records, time.Duration(t.interval)*time.Millisecond)
	sending, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err = t.send(sending, fail, producer, meter, p["transactional.id"] != "")
	if err := cmp.Or(context.Cause(sending), err); err != nil {
		return err
	}
	meter.printTotals(p["client.id"])
	return nil
}

func (t *producerPerf) send(ctx context.Context, fail func(error), producer *client.Producer, meter *meter, transactional bool) error {
	var began time.Time // of the open transaction
	start := time.Now()
	for i := int64(0); i < t.records && ctx.Err() == nil; i++ {
		if transactional && began.IsZero() {
			if err := producer.BeginTransaction(); err != nil {
				return err
			}
			began = time.Now()
		}
		record := t.record(i)
		sent, steady := time.Now(), t.warmup > 0 && i >= t.warmup
		producer.Send(ctx, record, func(record *kgo.Record, err error) {
			if err != nil {
				fail(err)
			} else {
				meter.add(sent, len(record.Value), steady)
			}
		})
		if transactional && (i == t.records-1 || sent.Sub(began).Milliseconds() >= t.txnMillis) {
			if err := cmp.Or(producer.Flush(ctx), producer.EndTransaction(ctx, ctx.Err() == nil)); err != nil {
				return err
			}
			began = time.Time{}
		}
		if t.throughput >= 0 && i < t.records-1 {
			t.pace(ctx, start, i+1)
		}
	}
	return producer.Flush(ctx)
}

// pace waits until the next record is due. Waits under a millisecond add up first.
func (t *producerPerf) pace(ctx context.Context, start time.Time, sent int64) {
	due := time.Duration(min(float64(sent)/t.throughput, math.MaxInt32) * float64(time.Second))
	if ahead := due - time.Since(start); ahead > time.Millisecond {
		_ = wake.Sleep(ctx, ahead) // The caller looks at the context.
	}
}
