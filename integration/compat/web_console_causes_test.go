//go:build compat

package compat

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// These are the diagnoses of groups whose members are all alive.
func TestWebConsoleCauses(t *testing.T) {
	c, console := startWithConsole(t, 1, "transaction.state.log.num.partitions=1",
		"group.consumer.session.timeout.ms=300000", "group.consumer.max.session.timeout.ms=300000")
	for topic, partitions := range map[string]int32{"plain": 1, "open": 1, "cut": 1, "orders": 1, "pair": 2} {
		c.createTopic(t, topic, partitions, 1)
		c.produce(t, topic, numbers(0, 10))
	}
	at := func(topic string, offset int64) (offsets kadm.Offsets) {
		offsets.AddOffset(topic, 0, offset, -1)
		return offsets
	}
	must(c.admin.DeleteRecords(patient(t), at("cut", 8)))(t)
	unfinished := c.client(t, kgo.TransactionalID("copier"), kgo.TransactionTimeout(10*time.Minute), kgo.DefaultProduceTopic("open"))
	succeed(t, unfinished.BeginTransaction())
	succeed(t, unfinished.ProduceSync(patient(t), kgo.StringRecord("open")).FirstErr())
	page := openBrowser(t)
	page.do(chromedp.Navigate(console + "#/groups")) // The list watches them all.

	says := map[string][]string{}
	var slow []*mortal
	for protocol, option := range map[string]kgo.Opt{"classic": kgo.Balancers(kgo.RangeBalancer()), "consumer": kgo.ServerSideBalancer()} {
		begin := func(name string, committed kadm.Offsets, topic string, findings ...string) *mortal {
			group := name + "-" + protocol
			eventually(t, "a commit", func() bool { return committed == nil || c.admin.CommitAllOffsets(patient(t), group, committed) == nil })
			says[group] = findings
			return c.join(t, group, topic, option, kgo.BlockRebalanceOnPoll(), kgo.RebalanceTimeout(10*time.Minute))
		}
		begin("billing", at("orders", 4), "orders", "Stuck on orders-0", "records wait")
		begin("held", at("open", 10), "open", "An open transaction holds back open-0")
		begin("late", at("cut", 2), "cut", "Records were deleted unread from cut-0")
		begin("ahead", at("plain", 50), "plain", "Committed beyond the end of plain-0")
		begin("new", nil, "plain", "Nothing was ever committed in plain-0", "owns plain-0")
		begin("moved", at("plain", 5), "cut", "No member owns plain-0")
		begin("crowded", at("plain", 10), "plain", "Some members have nothing to do")
		c.join(t, "crowded-"+protocol, "plain", option)
		begin("mixed", at("plain", 10), "plain", "Members subscribe to different topics")
		c.join(t, "mixed-"+protocol, "cut", option)
		slow = append(slow, begin("slow", at("orders", 0), "orders", "Falling behind"))
		busy := begin("busy", nil, "pair", "A rebalance is not finishing")
		succeed(t, busy.PollRecords(patient(t), 1).Err())
		c.join(t, "busy-"+protocol, "pair", option)
		t.Cleanup(busy.AllowRebalance)
	}

	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	producer := c.client(t, kgo.DefaultProduceTopic("orders"))
	working.Go(func() {
		for ticks := time.Tick(500 * time.Millisecond); ctx.Err() == nil; <-ticks {
			for range 20 {
				producer.Produce(ctx, kgo.StringRecord("order"), nil)
			}
			for _, m := range slow {
				records := m.PollRecords(ctx, 1).Records()
				m.AllowRebalance()
				_ = m.CommitRecords(ctx, records...) // Without commits, the page says something else.
			}
		}
	})
	// A group that the list has not seen would begin its wait only when it is opened.
	page.awaits("tbody", append(slices.Collect(maps.Keys(says)), "Falling behind")...)
	for _, group := range slices.Sorted(maps.Keys(says)) {
		page.do(chromedp.Navigate(console + "#/group?name=" + group))
		page.awaits("h1", group)
		page.awaits(".finding", says[group]...)
	}
	page.do(chromedp.Navigate(console + "#/group?name=billing-consumer"))
	page.awaits(".finding", "Stuck on")
	page.photograph("billing")
}
