//go:build compat

package compat

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A mortal is a consumer whose connections can be cut for good, which is all that a broker sees of a kill.
type mortal struct {
	*kgo.Client
	mu    sync.Mutex
	conns []net.Conn
	dead  bool
}

func (m *mortal) dial(ctx context.Context, network, address string) (net.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dead {
		return nil, errors.New("killed")
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		m.conns = append(m.conns, conn)
	}
	return conn, err
}

func (m *mortal) kill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dead = true
	for _, conn := range m.conns {
		conn.Close()
	}
}

// join returns once the coordinator has heard of a new member. Its commits stay where the test has put them.
func (c *site) join(t *testing.T, group, topic string, options ...kgo.Opt) *mortal {
	t.Helper()
	members := func() string { text, _ := c.Command(patient(t), "group", "describe", group, "--json"); return text }
	before, m := members(), new(mortal)
	m.Client = c.client(t, append(options, kgo.Dialer(m.dial), kgo.RequestRetries(0),
		kgo.ClientID("billing"), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())...)
	eventually(t, "a member joins "+group, func() bool { return members() != before })
	return m
}

func TestWebConsoleShareGroup(t *testing.T) {
	c, console := startWithConsole(t, 1)
	c.createTopic(t, "jobs", 1, 1)
	c.produce(t, "jobs", numbers(0, 10))
	must(c.Command(patient(t), "consume", "jobs", "--share", "workers", "-n", "10"))(t)
	page := openBrowser(t)
	page.do(chromedp.Navigate(console + "#/group?name=workers"))
	page.awaits(".finding", "Idle")
	page.click("#reset")
	page.confirm("Move workers in jobs")
	page.awaits(".finding", "Nobody is consuming", "its lag is 10.")

	m := new(mortal)
	m.Client = c.client(t, kgo.Dialer(m.dial), kgo.RequestRetries(0), kgo.ShareGroup("workers"), kgo.ConsumeTopics("jobs"))
	succeed(t, m.PollRecords(patient(t), 1).Err())
	page.click("#reset")
	page.confirm("Move workers in jobs")
	page.awaits("dialog .refused", "has members")
	page.do(chromedp.Reload())
	m.kill()
	page.awaits(".finding", "A member has gone silent", "has sent no heartbeat")
	equal(t, "the record that is blamed", page.text(".finding a"), "")
	page.photograph("share-group")
}

func TestWebConsoleDiagnoses(t *testing.T) {
	c, console := startWithConsole(t, 2, "group.consumer.session.timeout.ms=300000", "group.consumer.max.session.timeout.ms=300000")
	c.createTopic(t, "orders", 1, 2)
	c.produce(t, "orders", numbers(0, 10))
	type story struct {
		committed int64
		happen    func(join func() *mortal)
		says      []string
		never     string
	}
	stories := map[string]story{
		"stopped": {10, func(join func() *mortal) {
			for _, m := range []*mortal{join(), join(), join()} {
				m.Close()
			}
		}, []string{"Idle", "3 joined, 3 left"}, "keeps"},
		"killed": {5, func(join func() *mortal) { join().kill() }, []string{"gone silent"}, "Stuck"},
		"crashing": {5, func(join func() *mortal) {
			join().kill()
			join().kill()
			join()
		}, []string{"keeps joining anew", "without a leave"}, "Stuck"},
		"stuck": {9, func(join func() *mortal) { join() }, []string{"Stuck on orders-0", "the last record", "last heartbeat"}, "silent"},
	}
	groups := map[string]story{}
	begin := func(group string, s story, options ...kgo.Opt) {
		var offsets kadm.Offsets
		offsets.AddOffset("orders", 0, s.committed, -1)
		eventually(t, "a commit", func() bool { return c.admin.CommitAllOffsets(patient(t), group, offsets) == nil })
		s.happen(func() *mortal { return c.join(t, group, "orders", options...) })
		groups[group] = s
	}
	page := openBrowser(t)
	page.do(chromedp.Navigate(console + "#/groups")) // The list watches them all.
	for name, s := range stories {
		// The second of the crashing members is missed only once the first has timed out.
		session := 5 * time.Minute
		if name == "crashing" {
			session = 12 * time.Second
		}
		begin(name+"-classic", s, kgo.SessionTimeout(session))
		begin(name+"-consumer", s, kgo.ServerSideBalancer())
	}
	static := stories["crashing"]
	static.says = []string{"keeps joining anew", "without having left"}
	begin("static", static, kgo.InstanceID("billing-0"))
	page.awaits("tbody", "Stuck on")
	page.photograph("diagnoses")

	for _, group := range slices.Sorted(maps.Keys(groups)) {
		s := groups[group]
		page.do(chromedp.Navigate(console + "#/group?name=" + group))
		page.awaits("h1", group)
		page.awaits(".finding", s.says...)
		if findings := page.text(".finding"); strings.Contains(findings, s.never) {
			t.Errorf("%s is said to be:\n%s", group, findings)
		}
		page.photograph(group)
	}
}
