//go:build compat

package compat

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A wordCount feeds the Streams application, and holds its output to 1, 2, 3... for each word.
type wordCount struct {
	t                  *testing.T
	producer, consumer *kgo.Client
	sent, counted      int
	counts             map[string]int
}

func TestStreamsCountIsExactThroughKills(t *testing.T) {
	c := startSite(t, 3, "default.replication.factor=3", "min.insync.replicas=2")
	c.createTopic(t, "words", 3, 3)
	c.createTopic(t, "counts", 3, 3)
	w := &wordCount{
		t: t, counts: map[string]int{},
		producer: c.client(t, kgo.DefaultProduceTopic("words")),
		consumer: c.client(t, kgo.ConsumeTopics("counts"), kgo.FetchIsolationLevel(kgo.ReadCommitted())),
	}
	state := t.TempDir()
	start := func() *process {
		// A static member that restarts need not wait for the session of the killed process to end.
		return java(t, kafkaJars, "testdata/ExactCount.java", c.Bootstrap(), state, "main.consumer.group.instance.id=only").start()
	}
	open := func() (coordinator int32) {
		eventually(t, "a transaction is open", func() bool {
			w.step(true)
			listed, _ := c.admin.ListTransactions(t.Context(), nil, []string{"Ongoing"})
			for _, txn := range listed {
				coordinator = txn.Coordinator
			}
			return len(listed) > 0
		})
		return coordinator
	}

	application := start()
	w.flow()
	open()
	application.kill()
	start()
	w.flow()
	c.kill(t, open())
	w.flow()
	c.restart(t)
	w.flow()
	w.finish()
}

func (w *wordCount) finish() {
	t := w.t
	eventually(t, "every word is counted", func() bool { w.step(false); return w.counted >= w.sent })
	equal(t, "words counted", w.counted, w.sent)
	for word, count := range w.counts {
		equal(t, "count of "+word, count, w.sent/vocabulary)
	}
}

const vocabulary = 20

// flow keeps feeding until the application has got past all that was sent before.
func (w *wordCount) flow() {
	w.t.Helper()
	goal := w.sent + 10*vocabulary
	eventually(w.t, "counts flow", func() bool { w.step(true); return w.counted >= goal })
}

// step sends each word once if asked to, and checks the counts that have arrived.
func (w *wordCount) step(send bool) {
	w.t.Helper()
	if send {
		var records []*kgo.Record
		for word := range vocabulary {
			w.sent++
			records = append(records, kgo.KeyStringRecord(strconv.Itoa(w.sent), "word-"+strconv.Itoa(word)))
		}
		succeed(w.t, w.producer.ProduceSync(patient(w.t), records...).FirstErr())
	}
	ctx, cancel := context.WithTimeout(w.t.Context(), 100*time.Millisecond)
	defer cancel()
	for record := range w.consumer.PollFetches(ctx).RecordsAll() {
		word := string(record.Key)
		w.counts[word]++
		w.counted++
		equal(w.t, "next count of "+word, string(record.Value), strconv.Itoa(w.counts[word]))
	}
}
