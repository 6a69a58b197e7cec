package diagnosis

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"sazava/internal/extension"
)

// TestFindingsAboutMembers has a group whose commit has stood still for a minute. Its members all have one name.
func TestFindingsAboutMembers(t *testing.T) {
	causes := map[string]extension.Cause{"+": extension.Joined, "-": extension.Left, "!": extension.TimedOut, "=": extension.Replaced}
	for name, c := range map[string]struct {
		// changes are second, cause and id. heard has each member's id and the second of its last heartbeat; the first owns the partition.
		changes, heard string
		titles, says   string
	}{
		"three stop cleanly":     {"1+a 1+b 1+c 30-a 31-b 32-c", "", "Nobody is consuming|Members have changed", ""},
		"three are rolled":       {"1+a 1+b 1+c 30-a 31+d 32-b 33+e 34-c 35+f", "d59 e59 f59", "Stuck on orders-0|Members have changed", "last heartbeat came 1s ago"},
		"one is killed":          {"1+a", "a35", "A member has gone silent", "no heartbeat for 25s"},
		"one has timed out":      {"1+a 2+b 50!b", "a59", "Stuck on orders-0|Members have changed", ""},
		"a static crash loop":    {"1+a 20=a 20+b 40=b 40+c", "c59", "A member keeps joining anew", "without having left"},
		"a crash loop":           {"10+a 20+b 30+c 55+d", "a12 b22 c32 d59", "A member keeps joining anew", "at least 4 times in 50s. Last time its heartbeats stopped"},
		"one leaves and is back": {"1+a 20-a 21+a 40-a 41+a", "a59", "A member keeps joining anew", "has not restarted"},
	} {
		at := func(second string) time.Time { n, _ := strconv.Atoi(second); return healthy(n).At }
		member := func(id string) extension.Member {
			return extension.Member{ID: id, Client: "billing", Host: "/10.0.0.7"}
		}
		h := &extension.GroupHistory{Now: at("60")}
		for change := range strings.FieldsSeq(c.changes) {
			i := strings.IndexAny(change, "+-!=")
			h.Changes = append(h.Changes, extension.MemberChange{Member: member(change[i+1:]), At: at(change[:i]), Cause: causes[change[i:i+1]]})
		}
		var members []Member
		for heard := range strings.FieldsSeq(c.heard) {
			m := member(heard[:1])
			m.Heard = at(heard[1:])
			h.Members, members = append(h.Members, m), append(members, Member{ID: m.ID, Client: m.Client, Host: "10.0.0.7", Assigned: 1})
		}
		findings := watch(60, func(_ int, o *Observation, p *Partition) {
			o.History, o.Members, p.Committed, p.Owner = h, members, 900, c.heard[:min(len(c.heard), 1)]
		}).Findings()
		var titles []string
		for _, f := range findings {
			titles = append(titles, f.Title)
		}
		if strings.Join(titles, "|") != c.titles || !strings.Contains(findings[0].Detail, c.says) {
			t.Errorf("%s: got %+v\nwant %q, saying %q", name, findings, c.titles, c.says)
		}
	}
}

func TestAJoinExplainsOnlyTheRebalancesAroundIt(t *testing.T) {
	// The group rebalances every ten seconds, six times in all.
	for joined, want := range map[int]bool{0: true, 15: true, 25: false, 59: false} {
		findings := watch(60, func(second int, o *Observation, _ *Partition) {
			o.Epoch, o.History = int32(second/10), &extension.GroupHistory{Now: o.At.Add(time.Hour)}
			if second >= joined {
				o.History.Changes = []extension.MemberChange{{At: healthy(joined).At.Add(time.Hour), Cause: extension.Joined}}
			}
		}).Findings()
		if got := findings[0].Title == "The group keeps rebalancing"; got != want {
			t.Errorf("with a join at %d s: got %+v", joined, findings)
		}
	}
}
