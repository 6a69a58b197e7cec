package storage

import (
	"math"
	"testing"
	"time"

	"sazava/internal/settings"
	"sazava/storage/producers"
)

func TestAFollowerDeletesOnlyBelowItsLeadersStart(t *testing.T) {
	t.Parallel()
	n := newNode(t, t.TempDir())
	n.config.RetentionBytes = 1
	n.startQuiet()
	fill(t, n.log, 25)
	n.checkpoint()
	n.log.SetFollowing(true)
	ahead := time.Now().Add(8 * day)
	check(t, n.log.Retain(ahead))
	wantRecords(t, n.log, 0, 25)

	check(t, n.log.AdvanceStart(12))
	check(t, n.log.Retain(ahead))
	if wantRecords(t, n.log, 12, 25); len(n.files("*.log")) != 2 {
		t.Errorf("the segments are %q", n.files("*.log"))
	}
	n.log.SetFollowing(false)
	check(t, n.log.Retain(ahead))
	wantRecords(t, n.log, 25, 25)
}

func TestAFollowerExpiresProducersByItsLeadersClock(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	_, err := n.log.Append(idempotent(0), producers.AppendOptions{Now: time.Now()})
	check(t, err)
	n.log.SetFollowing(true)
	ahead := time.Now().Add(8 * day)
	wantLeft := func(want int) {
		t.Helper()
		if n.log.ExpireProducers(ahead, day); len(n.log.Producers()) != want {
			t.Fatalf("the producers are %v", n.log.Producers())
		}
	}
	wantLeft(1)
	n.log.SetLeaderTime(time.Now())
	wantLeft(1)
	n.log.SetLeaderTime(ahead)
	wantLeft(0)
}

func TestAFollowerCompactsByItsLeadersClock(t *testing.T) {
	t.Parallel()
	n := startCompacted(t)
	n.configure(func(c *settings.Topic) { c.MinCompactionLagMs = time.Hour.Milliseconds() })
	n.put("a=1", "a", "b=1")
	n.roll()
	n.log.SetRemovalBound(math.MaxInt64)
	n.log.SetFollowing(true)
	leaders := n.now
	compactAt := func(leader time.Duration, want string) {
		t.Helper()
		n.now = n.now.Add(8 * day)
		n.log.SetLeaderTime(leaders.Add(leader))
		n.compact()
		n.want(want)
	}
	n.now = n.now.Add(8 * day)
	n.wantDue(false)
	compactAt(0, "0:a=1 1:a 2:b=1")
	compactAt(2*time.Hour, "1:a 2:b=1")
	compactAt(3*time.Hour, "1:a 2:b=1")
	compactAt(2*day, "2:b=1")
}
