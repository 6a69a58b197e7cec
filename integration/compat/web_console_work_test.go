//go:build compat

package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

const offsetCells = ".record summary > :nth-child(3)"

// confirm takes a dialog through its review, which must say something.
func (b *tab) confirm(review string) {
	b.t.Helper()
	b.click("#proceed")
	b.awaits(".summary", review)
	b.photograph("dialog")
	b.click("#proceed")
}

func TestWebConsoleActions(t *testing.T) {
	c, console := startWithConsole(t, 1, "transaction.state.log.num.partitions=1")
	registry := must(sr.NewClient(sr.URLs(console + "registry")))(t)
	for _, more := range []string{"", `,{"name":"note","type":"string","default":""}`} {
		must(registry.CreateSchema(patient(t), "orders-value", sr.Schema{Schema: `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"}` + more + `]}`}))(t)
	}
	page := openBrowser(t)
	page.do(chromedp.Navigate(console + "#/topics"))
	page.click("#create")
	page.set("#topic-name", "orders")
	page.set("#partitions", "2")
	page.set("#settings", "retention.ms=soon")
	page.confirm("with 2 partitions")
	page.awaits("dialog .refused", "retention.ms")
	page.click("#back")
	page.set("#settings", "retention.ms = 86400000\r\n\n")
	page.confirm("86400000")
	page.awaits("main", "High watermark", "86400000")
	page.photograph("topic")

	page.click(`.tabs a[href^="#/topic-settings"]`)
	page.click("#alter")
	page.set("#settings", "max.message.bytes=2000000")
	page.set("#partitions", "600")
	page.confirm("back to its default")
	page.awaits("tbody tr:first-child", "max.message.bytes", "2000000")
	page.photograph("topic-settings")
	page.click(".tabs a:first-child")
	page.click(`.pager [rel=next]`)
	page.click(`tbody a[href$="partition=599"]`)

	page.click("#send")
	page.set("#send-value-as", "schema")
	page.set("#send-value", `{"id":"seven"}`)
	page.set("#send-headers", "trace="+strings.Repeat("x", 900)+"end")
	page.set("#send-partition", "599")
	page.confirm("seven")
	page.awaits("dialog .refused", "does not fit schema 2")
	page.click("#back")
	page.set("#send-value", `{"id":7,"note":"Needle"}`)
	page.confirm("Needle")
	page.awaits("#records", "avro", "Needle")
	page.click(".record summary")
	page.awaits(".inside", "\"id\": 7,\n", "xend")
	page.photograph("record")

	c.createTopic(t, "hay", 3, 1)
	c.produce(t, "hay", numbers(100_000, 3000))
	page.do(chromedp.Navigate(console + "#/records?name=hay&text=1"))
	page.awaits("#progress", "Stopped: 200 records")
	page.click("#stop")
	page.awaits("#progress", "Stopped: 400 records")
	page.set("#search-text", "10299")
	page.set("#search-in", "value")
	page.click("#search")
	page.awaits("#progress", "Done: 10 records found in 3,000 of 3,000")
	page.photograph("search")
	page.do(chromedp.Navigate(console + "#/records?name=orders&partition=576-&text=%22note%22:%22needle"))
	page.awaits("#progress", "Done: 1 record found")

	var offsets kadm.Offsets
	offsets.AddOffset("hay", 0, 5, -1)
	succeed(t, c.admin.CommitAllOffsets(patient(t), "billing", offsets))
	page.do(chromedp.Navigate(console + "#/group?name=billing"))
	page.awaits("main", "Nothing was ever committed in hay-", "leaves out 2 partitions", "≥")
	page.photograph("group")
	page.click("#reset")
	page.set("#reset-to", "newest")
	page.confirm("Move billing in hay")
	page.awaits(".finding", "Idle")

	page.click(`header a[href="#/schemas"]`)
	page.click("tbody a")
	page.awaits("#changes ins", `"name": "note"`)
	page.photograph("schema")
	producer := c.client(t, kgo.TransactionalID("copier"), kgo.DefaultProduceTopic("hay"))
	succeed(t, producer.BeginTransaction())
	succeed(t, producer.ProduceSync(patient(t), kgo.StringRecord("open")).FirstErr())
	for _, shown := range [][]string{{"transactions", "copier", "Ongoing", "hay-"}, {"acls", "no authorizer"}, {"settings", "log.dirs", "Start-up"}, {"groups", "billing"}, {"topics", "hay"}, {"", "All up"}} {
		page.click(`header nav a[href="#/` + shown[0] + `"]`)
		page.awaits("main", shown[1:]...)
		page.photograph("page-" + shown[0])
	}

	page.do(chromedp.Navigate(console + "#/topic-settings?name=orders"))
	page.click("#delete")
	page.set("#topic-name", "order")
	page.click("#proceed")
	page.awaits("dialog .refused", "is not")
	page.set("#topic-name", "orders")
	page.confirm("for good")
	eventually(t, "only one topic is left", func() bool { return page.text("tbody a") == "_schemas\nhay" })
	page.do(chromedp.Navigate(console + "#/topic?name=orders"))
	page.awaits("#fault", "there is no such topic")
	page.do(chromedp.Navigate(console + "#/topic-settings?name=_schemas"))
	page.click("#delete")
	page.set("#topic-name", "_schemas")
	page.confirm("their ids go to other schemas")
}

func TestWebConsoleTail(t *testing.T) {
	c, console := startWithConsole(t, 2)
	create := func() {
		t.Helper()
		must(c.Command(patient(t), "topic", "create", "t", "-p", "2", "-r", "1"))(t)
	}
	create()
	far := int32(0)
	if c.partition(t, "t").Leader == 1 {
		far = 1
	}
	send := func(partition int32, word string, count int) {
		t.Helper()
		var records []*kgo.Record
		for i := range count {
			records = append(records, &kgo.Record{Topic: "t", Partition: partition, Value: fmt.Append(nil, word, i, ";")})
		}
		succeed(t, c.client(t, kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(patient(t), records...).FirstErr())
	}
	page := openBrowser(t)
	showsAll := func(word string, count int) {
		t.Helper()
		eventually(t, "the tail shows each "+word, func() bool { return strings.Count(page.text("#records"), word) == count })
	}
	c.stop(t, 2)
	page.do(chromedp.Navigate(console + "#/records?name=t&tail=1"))
	page.awaits("main", "cannot be read")
	c.restart(t)
	send(far, "returned", 70)
	showsAll("returned", 70)
	send(1-far, "burst", 300)
	showsAll("burst", 300)

	must(c.admin.DeleteTopic(patient(t), "t"))(t)
	create()
	send(0, "anew", 120)
	showsAll("anew", 120)
	page.awaits(".gap-mark", "made again")
	page.photograph("tail")
	send(0, "flood", 5000)
	page.awaits("#records", "flood4999;", "came too fast")

	page.click("#tail")
	page.click("#older:enabled")
	page.awaits(offsetCells, "5069\n5068")
	page.do(chromedp.Reload())
	page.awaits(offsetCells, "5069\n5068")
	page.click("#newer:enabled")
	page.awaits(offsetCells, "5119\n5118")
}
