//go:build compat

package compat

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

// startWithConsole returns a cluster, and the address of its first broker's console.
func startWithConsole(t *testing.T, nodes int, settings ...string) (*site, string) {
	t.Helper()
	prepared := cluster.Prepare(t, cluster.Config{Brokers: nodes, Settings: append(settings, "offsets.topic.num.partitions=3")})
	address := must(prepared.Reserve())(t)
	succeed(t, prepared.Node(1).Set("http.listener="+address))
	succeed(t, prepared.Start(patient(t)))
	return siteOf(t, prepared), "http://" + address + "/"
}

func TestWebConsole(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'"></td><script>document.title='ran'</script>&amp;`
	c, console := startWithConsole(t, 3)
	c.createTopic(t, "orders", 1, 3, "retention.ms=-1")
	producer := c.client(t, kgo.DefaultProduceTopic("orders"))
	send := func(records ...*kgo.Record) { succeed(t, producer.ProduceSync(patient(t), records...).FirstErr()) }
	send(
		&kgo.Record{Key: []byte("key" + markup), Value: []byte("value" + markup), Headers: []kgo.RecordHeader{{Key: "name" + markup, Value: []byte(markup)}}, Timestamp: time.UnixMilli(1e12)},
		kgo.SliceRecord([]byte{0xde, 0xad, 0, 'o', 'k'}), kgo.SliceRecord(bytes.Repeat([]byte("huge "), 180_000)), kgo.KeyStringRecord("gone", ""),
		kgo.StringRecord(`{"id":12345678901234567890,"note":"a, b"}`),
	)
	group := "?#/..%" + markup
	member := c.client(t, kgo.ClientID("client"+markup), kgo.ConsumerGroup(group), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())
	succeed(t, member.CommitRecords(patient(t), member.PollRecords(patient(t), 1).Records()...))

	page := openBrowser(t)
	staysText := func() {
		t.Helper()
		equal(t, "elements made of users' text", page.evaluate(`String(document.querySelectorAll('main img, main script').length)`), "0")
	}
	page.do(chromedp.Navigate(console))
	page.awaits("main", "Controller", "All up", c.Node(3).Address, "orders")

	page.click(`header a[href="#/groups"]`)
	page.awaits("tbody", group)
	staysText()
	page.click(`tbody a[href^="#/group?"]`)
	page.awaits("main", "client"+markup, "cooperative-sticky")
	staysText()

	page.click(`tbody a[href^="#/topic?"]`)
	page.awaits("main", "High watermark", "retention.ms", "In sync")
	page.awaits(".chart polyline", "drawn")
	page.click(".tabs a:last-child")
	page.awaits("#records", "key"+markup, "value"+markup, "de ad 00 6f 6b", "879 KiB")
	for _, row := range []string{"5", "4", "3", "1"} {
		page.click(".record:nth-child(" + row + ") summary")
	}
	page.awaits(".inside", "name"+markup, "···ok", "the beginning is shown", "\"id\": 12345678901234567890,\n  \"note\": \"a, b\"")
	staysText()

	const offsets = offsetCells
	page.set("#seek", "offset")
	page.awaits(offsets, "0\n1\n2\n3\n4")
	page.set("#offset", "3")
	eventually(t, "the records from offset 3", func() bool { return page.text(offsets) == "3\n4" })
	page.set("#seek", "time")
	page.set("#time", "2010-01-01T00:00")
	eventually(t, "the records since 2010", func() bool { return page.text(offsets) == "1\n2\n3\n4" })
	page.click("#tail")
	page.awaits(offsets, "4\n3")
	send(kgo.StringRecord("just now"))
	page.awaits(".record:first-child", "just now")

	page.click(`header a[href="#/groups"]`)
	page.click(`tbody a[href^="#/group?"]`)
	page.awaits(".finding", "Stuck on orders-0", "past offset 1 ")
	page.click(".finding a")
	eventually(t, "the record that the group is stuck on", func() bool { return strings.HasPrefix(page.text(offsets), "1\n2\n") })

	c.kill(t, 3)
	page.click(`header nav a[href="#/"]`)
	page.awaits("main", "1 down", "1 under-replicated")
	equal(t, "requests elsewhere", page.evaluate(`performance.getEntriesByType('resource').map((r) => r.name).filter((url) => !url.startsWith(location.origin)).join()`), "")
}

func TestWebConsoleLogin(t *testing.T) {
	prepared := cluster.Prepare(t, cluster.Config{Settings: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
		"sasl.enabled.mechanisms=SCRAM-SHA-512", "sasl.scram.users=alice=secret",
	}})
	node, address := prepared.Node(1), must(prepared.Reserve())(t)
	succeed(t, node.Set("http.listener="+address, "listeners="+node.Setting("listeners")+",SASL_PLAINTEXT://"+must(prepared.Reserve())(t)))
	succeed(t, prepared.Start(patient(t)))
	c := siteOf(t, prepared)
	c.createTopic(t, "orders", 1, 1)
	c.createTopic(t, "salaries", 1, 1)
	c.produce(t, "orders", "one\n")
	must(c.admin.CreateACLs(patient(t), kadm.NewACLs().Topics("orders").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe).Allow("User:alice")))(t)

	page := openBrowser(t)
	logIn := func(password string) {
		page.set("#login-user", "alice")
		page.set("#login-password", password)
		page.click("form button")
	}
	page.do(chromedp.Navigate("http://" + address + "/#/topics"))
	logIn("guess")
	page.awaits("form", "rong user name or password")
	logIn("secret")
	page.awaits("body", "alice", "orders")
	equal(t, "the topics", page.text("tbody a"), "orders")
	equal(t, "the cookies that scripts see", page.evaluate("document.cookie"), "")
	page.do(chromedp.Reload())
	page.click("tbody a")
	page.click(".tabs a:last-child")
	page.awaits("#fault", `may not read topic "orders"`)
	page.click("#send")
	page.confirm("orders")
	page.awaits("dialog .refused", "ACLs do not allow")
	page.click("#cancel")

	otherTab, closeTab := chromedp.NewContext(page.ctx)
	defer closeTab()
	succeed(t, chromedp.Do(otherTab))
	other := &tab{t, otherTab}
	other.do(chromedp.Navigate("http://" + address + "/#/topics"))
	other.click("#log-out:not([hidden])")
	other.awaits("form", "Log in")
	eventually(t, "the first tab shows nothing more", func() bool { return !strings.Contains(page.text("body"), "orders") })
}

func TestWebConsoleShowsADeadBrokerThatHeldNothing(t *testing.T) {
	c, console := startWithConsole(t, 4)
	c.kill(t, 4)
	page := openBrowser(t)
	page.do(chromedp.Navigate(console))
	page.awaits("main", "1 down")
	eventually(t, "it is no longer registered", func() bool { return !strings.Contains(page.text("main"), c.Node(4).Address) })
	page.awaits("main", "1 down")
}
