package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// healthy is a group of one member that keeps up with ten records a second.
func healthy(second int) Observation {
	end := int64(1000 + 10*second)
	return Observation{
		At: time.Unix(int64(1e9+second), 0), State: "Stable",
		Members:    []Member{{ID: "a-1", Client: "billing", Host: "10.0.0.7", Topics: []string{"orders"}, Assigned: 1}},
		Partitions: []Partition{{Topic: "orders", Owner: "a-1", Committed: end - int64(10*(second%5)), Stable: end, End: end}},
	}
}

// watch observes a healthy group, with a change, every two seconds.
func watch(seconds int, change func(second int, o *Observation, p *Partition)) *Watch {
	w := new(Watch)
	for second := 0; second <= seconds; second += 2 {
		o := healthy(second)
		change(second, &o, &o.Partitions[0])
		w.Observe(o)
	}
	return w
}

func TestFindings(t *testing.T) {
	stuck := func(_ int, _ *Observation, p *Partition) { p.Committed = 900 }
	lastIs := func(last Content) func(int, *Observation, *Partition) {
		return func(_ int, _ *Observation, p *Partition) { p.Committed, p.Stable, p.End, p.Last = 9, 10, 10, last }
	}
	for name, c := range map[string]struct {
		seconds int
		change  func(second int, o *Observation, p *Partition)
		titles  string
		says    string
	}{
		"caught up":                       {60, func(int, *Observation, *Partition) {}, "Up to date", ""},
		"between commits":                 {64, func(int, *Observation, *Partition) {}, "Consuming", ""},
		"too early to tell":               {18, stuck, "Records wait", ""},
		"stuck":                           {20, stuck, "Stuck on orders-0", `"billing" on 10.0.0.7 has not committed past offset 900 of orders-0 for 20s, and 300 records wait`},
		"stuck, and then not":             {62, func(s int, _ *Observation, p *Partition) { p.Committed = min(p.Committed, 900+int64(s/60)*1000) }, "Consuming", ""},
		"quiet, then a record":            {60, func(s int, _ *Observation, p *Partition) { p.Committed, p.End = 5, 5+int64(s/58)*3; p.Stable = p.End }, "Records wait", ""},
		"a marker at the end":             {30, lastIs(Marker), "Up to date", ""},
		"the last record":                 {30, lastIs(Record), "Stuck on orders-0", "which is the last record"},
		"the last offset, unread":         {30, lastIs(""), "Stuck on orders-0", "harmless if"},
		"stopped before its first commit": {0, func(_ int, o *Observation, p *Partition) { o.Members, p.Committed = nil, Unknown }, "Nothing was ever committed in orders-0", "1000 records"},
		"a silent leader":                 {0, func(_ int, _ *Observation, p *Partition) { p.End = Unknown }, "The lag is not known", ""},
		"open transaction":                {30, func(_ int, _ *Observation, p *Partition) { p.Committed, p.Stable = 900, 900 }, "An open transaction holds back orders-0", "offset 900"},
		"stuck before it":                 {30, func(_ int, _ *Observation, p *Partition) { p.Committed, p.Stable = 800, 900 }, "Stuck on orders-0", ""},
		"no leader":                       {0, func(_ int, _ *Observation, p *Partition) { p.Offline, p.End = true, Unknown }, "No leader for orders-0", ""},
		"deleted":                         {0, func(_ int, _ *Observation, p *Partition) { p.Committed, p.Start = 10, 500 }, "Records were deleted unread from orders-0", "starts at 500"},
		"beyond the end":                  {0, func(_ int, _ *Observation, p *Partition) { p.Committed = 5000 }, "Committed beyond the end of orders-0", "ends at 1000"},
		"never committed":                 {30, func(_ int, _ *Observation, p *Partition) { p.Committed = Unknown }, "Nothing was ever committed in orders-0", ""},
		"an empty topic":                  {30, func(_ int, _ *Observation, p *Partition) { p.Committed, p.Stable, p.End = Unknown, 0, 0 }, "Up to date", ""},
		"left behind":                     {30, func(_ int, _ *Observation, p *Partition) { p.Committed, p.Owner = 900, "" }, "No member owns orders-0", ""},
		"too slow": {60, func(s int, _ *Observation, p *Partition) { p.Committed = 1000 + 4*int64(s) },
			"Falling behind", "About 10 records a second arrive, and the group gets through 4. There are as many members as partitions"},
		"one of two is stuck": {60, func(_ int, o *Observation, p *Partition) {
			o.Partitions = append(o.Partitions, Partition{Topic: "orders", Partition: 1, Owner: "a-1", Stable: p.End, End: p.End})
		}, "Stuck on orders-1", ""},
		"catching up":       {60, func(s int, _ *Observation, p *Partition) { p.Committed = 12 * int64(s) }, "Consuming", ""},
		"no members":        {0, func(_ int, o *Observation, p *Partition) { o.Members, p.Committed = nil, 900 }, "Nobody is consuming", "its lag is 100"},
		"assigned by hand":  {24, func(_ int, o *Observation, _ *Partition) { o.Members = nil }, "Consuming", ""},
		"a short rebalance": {8, func(_ int, o *Observation, _ *Partition) { o.State = "PreparingRebalance" }, "Rebalancing", ""},
		"a long rebalance":  {40, func(_ int, o *Observation, p *Partition) { o.State, p.Committed = "PreparingRebalance", 900 }, "A rebalance is not finishing", "For 40s"},
		"no assignment":     {10, func(_ int, o *Observation, _ *Partition) { o.State = "CompletingRebalance" }, "A rebalance is not finishing", "has not sent the assignment"},
		"not letting go": {10, func(_ int, o *Observation, _ *Partition) { o.State, o.Members[0].Revoking = "Reconciling", 1 },
			"A rebalance is not finishing", `waited for "billing" on 10.0.0.7 to give up`},
		"a static member restarts": {40, func(s int, o *Observation, _ *Partition) {
			o.Members[0].ID, o.Members[0].Instance = fmt.Sprint(s/10), "i"
		}, "Up to date", ""},
		"a share group's oldest record stays unfinished": {60, func(_ int, o *Observation, p *Partition) { o.Shared, p.Committed, p.ShareLag = true, 0, new(int64(7)) },
			"Stuck on orders-0", "the lag there is 7. Later records are finished"},
		"a share group's members do nothing": {60, func(_ int, o *Observation, p *Partition) { o.Shared, p.Committed, p.ShareLag = true, 0, new(p.End) },
			"Nothing is being finished in orders-0", "may have died"},
		"a share group at an open transaction": {60, func(_ int, o *Observation, p *Partition) {
			o.Shared, p.Committed, p.Stable, p.ShareLag = true, 0, 0, new(p.End)
		},
			"Nothing is being finished in orders-0", "if its share.isolation.level is read_committed"},
		"a share group has finished all": {60, func(_ int, o *Observation, p *Partition) { o.Shared, p.Committed, p.ShareLag = true, 0, new(int64(0)) }, "Up to date", "is finished"},
		"a share group has only a marker left": {0, func(s int, o *Observation, p *Partition) {
			lastIs(Marker)(s, o, p)
			o.Shared, o.Members, p.ShareLag = true, nil, new(int64(1))
		}, "Idle", ""},
		"a share group never fetched": {0, func(_ int, o *Observation, p *Partition) { o.Shared, o.Members, p.Committed = true, nil, Unknown }, "Nobody has fetched from orders-0", "first fetches"},
		"a stranger joins a share group": {0, func(_ int, o *Observation, _ *Partition) {
			o.Shared, o.Members = true, append(o.Members, Member{ID: "b", Client: "audit"})
		}, "Up to date", ""},
		"the epoch climbs":    {40, func(s int, o *Observation, _ *Partition) { o.Epoch = int32(s / 10) }, "The group keeps rebalancing", "at least 4 times in 30s."},
		"rebalances long ago": {400, func(s int, o *Observation, _ *Partition) { o.Epoch = int32(min(s, 40)) }, "Up to date", ""},
		"a missing topic":     {0, func(_ int, o *Observation, _ *Partition) { o.MissingTopics = []string{"ordrs"} }, "Subscribed to a topic that is not there", "ordrs"},
		"a stranger joins": {0, func(_ int, o *Observation, _ *Partition) {
			o.Members = append(o.Members, Member{ID: "b", Client: "audit"})
		},
			"Up to date|Some members have nothing to do|Members subscribe to different topics", ""},
	} {
		findings := watch(c.seconds, c.change).Findings()
		var titles []string
		for _, f := range findings {
			titles = append(titles, f.Title)
		}
		if strings.Join(titles, "|") != c.titles || !strings.Contains(findings[0].Detail, c.says) {
			t.Errorf("%s: got %+v\nwant %q, saying %q", name, findings, c.titles, c.says)
		}
	}
}

func TestNothingIsClaimedOfTheTimeThatNobodyWatched(t *testing.T) {
	var w Watch
	for _, second := range []int{0, 100} {
		o := healthy(second)
		o.Partitions[0].Committed = 900
		w.Observe(o)
	}
	if findings := w.Findings(); slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Problem }) {
		t.Errorf("got %+v", findings)
	}
}

func TestTheHistoryIsBounded(t *testing.T) {
	var w Watch
	for i := range 5000 {
		o := healthy(0)
		o.At, o.Members[0].ID = o.At.Add(time.Duration(i)*100*time.Millisecond), fmt.Sprint(i)
		w.Observe(o)
	}
	if len(w.samples) > samplesMax+1 || len(w.rebalances) > eventsMax {
		t.Errorf("%d samples and %d rebalances", len(w.samples), len(w.rebalances))
	}
}
