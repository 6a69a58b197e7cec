package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/cli/client"
	"sazava/internal/javaregex"
)

const megabyte = 1 << 20

// A progress is how much the consumer's test had read at a time.
type progress struct {
	at             time.Time
	records, bytes int64
	joining        time.Duration
}

type consumerPerf struct {
	*run
	date      func(time.Time) string
	interval  time.Duration
	now, last progress
	// joining is how long the group took to give the first assignment.
	joining atomic.Int64
}

func consumerPerfTest(ctx context.Context, r *run) error {
	properties := r.recordConnection("perf-consumer-client")
	topic := r.String("topic", "", "the topic to read")
	include := r.String("include", "", "a regular `expression` for the topics to read")
	count := r.Int64("num-records", 0, "how many records to read")
	group := r.String("group", "", "the group to join (default: a new one)")
	idle := r.Int64("timeout", 10_000, "end after so many `ms` without a record")
	interval := r.Int64("reporting-interval", 5000, "the `ms` between lines of detailed figures")
	layout := r.String("date-format", "yyyy-MM-dd HH:mm:ss:SSS", "the `pattern` of times, as for Java's SimpleDateFormat")
	r.Int32("fetch-size", megabyte, "the most `bytes` of a partition in one fetch")
	r.Bool("from-latest", false, "start at the end, unless the group has an offset")
	r.Bool("show-detailed-stats", false, "show a line for each interval, and no total")
	r.Bool("hide-header", false, "leave out the titles")
	r.Bool("print-metrics", false, "show some of the client's metrics at the end")
	for _, tuning := range []string{"socket-buffer-size", "threads", "num-fetch-threads"} {
		r.Int64(tuning, 0, "has no effect")
	}
	r.aliases = map[string]string{"broker-list": "bootstrap-server", "messages": "num-records", "consumer.config": "command-config"}
	if err := r.parse("Measure how fast records can be read."); err != nil {
		return err
	}
	_, errSource := r.oneOf("source", "topic", "include")
	p, errProperties := properties()
	date, err := dateFormat(*layout)
	if err := cmp.Or(errSource, errProperties, err); err != nil {
		return err
	}
	if *count <= 0 || *interval <= 0 || *idle <= 0 {
		return errors.New("--num-records must be specified; it, --reporting-interval and --timeout must be greater than 0")
	}
	p["group.id"], p["auto.offset.reset"] = cmp.Or(*group, fmt.Sprint("perf-consumer-", rand.Int32())), "earliest"
	if r.Changed("from-latest") {
		p["auto.offset.reset"] = "latest"
	}
	r.copyFlags(p, map[string]string{"fetch-size": "max.partition.fetch.bytes"})
	job := client.Consumption{Topics: []string{*topic}, Count: *count, Idle: time.Duration(*idle) * time.Millisecond}
	if r.Changed("include") {
		if job.Pattern, err = javaregex.CompileWhole(*include); err != nil {
			return err
		}
	}
	t := consumerPerf{run: r, date: date, interval: time.Duration(*interval) * time.Millisecond}
	return t.measure(ctx, p, job)
}

func (t *consumerPerf) measure(ctx context.Context, p client.Properties, job client.Consumption) error {
	c, err := t.connect(ctx, p, job.Idle)
	if err != nil {
		return err
	}
	defer c.Close()
	detailed, titles := t.Changed("show-detailed-stats"), "start.time, end.time"
	if detailed {
		titles = "time, threadId"
	}
	if !t.Changed("hide-header") {
		t.printf("%s, data.consumed.in.MB, MB.sec, data.consumed.in.nMsg, nMsg.sec, rebalance.time.ms, fetch.time.ms, fetch.MB.sec, fetch.nMsg.sec\n", titles)
	}
	start := progress{at: time.Now()}
	t.now, t.last = start, start
	job.Joined = func() { t.joining.CompareAndSwap(0, int64(time.Since(start.at))) }
	job.Format = func(to []byte, record *kgo.Record) ([]byte, error) {
		t.now = progress{time.Now(), t.now.records + 1, t.now.bytes + int64(len(record.Key)+len(record.Value)), time.Duration(t.joining.Load())}
		if detailed && t.now.at.Sub(t.last.at) >= t.interval {
			t.printLine(t.date(t.now.at)+", 0", t.last)
			t.last = t.now
		}
		return to, nil
	}
	if _, err = c.Consume(ctx, p, job, io.Discard); errors.Is(err, client.ErrIdle) {
		t.printf("WARNING: Exiting before consuming the expected number of records: timeout (%d ms) exceeded. "+
			"You can use the --timeout option to increase the timeout.\n", job.Idle.Milliseconds())
		t.now.at, t.now.joining = time.Now(), time.Duration(t.joining.Load())
	} else if err != nil {
		return err
	}
	if !detailed {
		t.printLine(t.date(start.at)+", "+t.date(t.now.at), start)
	}
	t.printMetrics("consumer-fetch-manager-metrics", p["client.id"], map[string]float64{"records-consumed-total": float64(t.now.records), "bytes-consumed-total": float64(t.now.bytes)})
	return nil
}

// printLine shows the totals, and the rates since an earlier time.
func (t *consumerPerf) printLine(head string, since progress) {
	elapsed, joining := t.now.at.Sub(since.at), t.now.joining-since.joining
	megabytes, records := float64(t.now.bytes-since.bytes)/megabyte, float64(t.now.records-since.records)
	rate := func(amount float64, in time.Duration) float64 { return amount / max(in, time.Microsecond).Seconds() }
	t.printf("%s, %.4f, %.4f, %d, %.4f, %d, %d, %.4f, %.4f\n", head, float64(t.now.bytes)/megabyte, rate(megabytes, elapsed), t.now.records, rate(records, elapsed),
		joining.Milliseconds(), (elapsed - joining).Milliseconds(), rate(megabytes, elapsed-joining), rate(records, elapsed-joining))
}

// dateFormat reads the common letters of Java's SimpleDateFormat.
func dateFormat(pattern string) (func(time.Time) string, error) {
	layouts := map[string]string{
		"yyyy": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "dd": "02", "d": "2", "EEEE": "Monday", "EEE": "Mon",
		"HH": "15", "hh": "03", "h": "3", "mm": "04", "ss": "05", "SSS": ".000", "a": "PM", "z": "MST", "Z": "-0700", "X": "Z07", "XX": "Z0700", "XXX": "Z07:00",
	}
	token := regexp.MustCompile(`'[^']*'|y+|M+|d+|E+|H+|h+|m+|s+|S+|X+|[A-Za-z]`)
	for _, part := range token.FindAllString(pattern, -1) {
		if part[0] != '\'' && layouts[part] == "" {
			return nil, fmt.Errorf("--date-format: %s is not supported", part)
		}
	}
	return func(t time.Time) string {
		return token.ReplaceAllStringFunc(pattern, func(part string) string {
			if part[0] == '\'' {
				return cmp.Or(part[1:len(part)-1], "'")
			}
			return strings.TrimPrefix(t.Format(layouts[part]), ".")
		})
	}, nil
}
