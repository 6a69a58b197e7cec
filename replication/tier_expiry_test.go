package replication

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestRetentionRaisesTheStartOnlyAsEtcdHasItNow(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		unheard       func(*cluster)
		start, copies int
	}{
		"nothing has changed":    {func(*cluster) {}, 4, 0},
		"retention is longer":    {func(c *cluster) { c.configure("t", tiered()) }, 0, 2},
		"the leader is replaced": {func(c *cluster) { c.elect("t", 1, 0) }, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newTieredCluster(t, 2, nil)
			n := c.nodes[0]
			n.fill(0, 4, 2)
			c.elect("t", 0)
			c.nodes[1].stop()
			c.configure("t", tiered("retention.bytes=0"))
			n.frozen.Store(true)
			test.unheard(c)
			wantError(t, n.tryTend(), kerr.RequestTimedOut)
			wantEqual(t, "the start while cut off", n.partition("t", 0).Offsets().Start, 0)
			wantEqual(t, "copies while cut off", len(c.remote.Keys(".log")), 2)

			n.onCatchUp = func() error {
				n.frozen.Store(false)
				c.mu.Lock()
				defer c.mu.Unlock()
				c.publish()
				return nil
			}
			n.ahead.Store(int64(time.Hour))
			n.tend()
			wantEqual(t, "the start", n.partition("t", 0).Offsets().Start, int64(test.start))
			wantEqual(t, "copies", len(c.remote.Keys(".log")), test.copies)
		})
	}
}

func TestWithoutEtcdALeaderStillCopiesButDeletesNothingFromTheStore(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil)
	n, asked := c.nodes[0], 0
	n.onCatchUp = func() error { asked++; return nil }
	n.fill(0, 4, 2)
	wantEqual(t, "calls of etcd with nothing to delete", asked, 0)

	n.frozen.Store(true)
	_, err := n.partition("t", 0).DeleteRecords(2)
	must(t, err)
	for _, value := range numbered(4, 6) {
		produce(t, n.partition("t", 0), value)
		more, err := n.partition("t", 0).Remote().Tend(t.Context())
		wantError(t, err, kerr.RequestTimedOut)
		wantEqual(t, "another copy may be due", more, true)
	}
	wantEqual(t, "calls of etcd in one task interval", asked, 1)
	wantEqual(t, "copies", len(c.remote.Keys(".log")), 4)
	wantEqual(t, "marks", len(c.remote.Keys("start-")), 0)

	n.frozen.Store(false)
	n.ahead.Store(int64(time.Hour))
	n.tend()
	wantEqual(t, "copies once etcd answers", len(c.remote.Keys(".log")), 3)
}
