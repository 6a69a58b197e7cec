package kafkatools

import (
	"slices"
	"sync"
	"time"

	"sazava/internal/cli/client"
)

// latencySamplesMax bounds the memory of a long run, to within a factor of two.
const latencySamplesMax = 500_000

// A tally sums the records that were acknowledged since its start. Latencies are in milliseconds.
type tally struct {
	start          time.Time
	records, bytes int64
	total, longest float64
	samples        []int32
}

// add keeps every stride-th latency, or with 0 none.
func (t *tally) add(latency float64, bytes int, stride int64) {
	if stride > 0 && t.records%stride == 0 {
		t.samples = append(t.samples, int32(latency))
	}
	t.records, t.bytes = t.records+1, t.bytes+int64(bytes)
	t.total, t.longest = t.total+latency, max(t.longest, latency)
}

func (t *tally) rates() (records, megabytes float64) {
	seconds := time.Since(t.start).Seconds()
	return float64(t.records) / seconds, float64(t.bytes) / megabyte / seconds
}

// A meter prints the progress and the result of the producer's test.
type meter struct {
	*run
	interval time.Duration
	stride   int64

	mu                  sync.Mutex
	all, steady, window tally
}

func newMeter(r *run, records int64, interval time.Duration) *meter {
	now := time.Now()
	return &meter{run: r, interval: interval, stride: max(1, records/latencySamplesMax), all: tally{start: now}, window: tally{start: now}}
}

func (m *meter) add(sent time.Time, bytes int, steady bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	latency := now.Sub(sent).Seconds() * 1000
	m.all.add(latency, bytes, m.stride)
	m.window.add(latency, bytes, 0)
	if steady {
		if m.steady.records == 0 {
			m.steady.start = sent
		}
		m.steady.add(latency, bytes, m.stride)
	}
	if w := &m.window; now.Sub(w.start) >= m.interval {
		if m.steady.records > 0 && m.steady.records <= w.records {
			m.printf("In steady state.\n")
		}
		records, megabytes := w.rates()
		m.printf("%d records sent, %.1f records/sec (%.2f MB/sec), %.1f ms avg latency, %.1f ms max latency.\n",
			w.records, records, megabytes, w.total/float64(w.records), w.longest)
		m.window = tally{start: now}
	}
}

func (m *meter) printTotals(clientID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	rate, _ := m.all.rates()
	m.printTotal(&m.all, "")
	m.printTotal(&m.steady, " steady state")
	m.printMetrics("producer-metrics", clientID, map[string]float64{
		"record-send-total": float64(m.all.records), "record-send-rate": rate, "record-size-avg": float64(m.all.bytes) / float64(m.all.records),
	})
}

func (m *meter) printTotal(t *tally, kind string) {
	if t.records == 0 {
		return
	}
	records, megabytes := t.rates()
	slices.Sort(t.samples)
	at := func(share float64) int32 { return t.samples[int(share*float64(len(t.samples)))] }
	m.printf("%d%s records sent, %f records/sec (%.2f MB/sec), %.2f ms avg latency, %.2f ms max latency, %d ms 50th, %d ms 95th, %d ms 99th, %d ms 99.9th.\n",
		t.records, kind, records, megabytes, t.total/float64(t.records), t.longest, at(0.5), at(0.95), at(0.99), at(0.999))
}

// printMetrics does nothing without --print-metrics.
func (r *run) printMetrics(group, clientID string, metrics map[string]float64) {
	if !r.Changed("print-metrics") {
		return
	}
	label := func(name string) string { return group + ":" + name + ":{client-id=" + clientID + "}" }
	names := client.SortedKeys(metrics)
	width := widest(0, names, label)
	r.printf("\n%-*s Value\n", width, "Metric Name")
	for _, name := range names {
		r.printf("%-*s : %.3f\n", width, label(name), metrics[name])
	}
}
