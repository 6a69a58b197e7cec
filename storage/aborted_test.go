package storage

import (
	"slices"
	"strings"
	"testing"

	"sazava/protocol/records"
)

// franz-go takes one entry off the list for each abort marker, so with an entry too many it drops committed records.
func TestEachAbortIsListedOnceThoughTheLogGrowsMeanwhile(t *testing.T) {
	for name, grow := range map[string]func(*compacted){
		"an append":            func(n *compacted) { n.put("c=1") },
		"an append and a roll": func(n *compacted) { n.put("c=1"); n.roll(); n.put("c=2") },
	} {
		t.Run(name, func(t *testing.T) {
			n := newCompacted(t, t.TempDir())
			n.startQuiet()
			n.transact(1, "a=aborted")
			n.end(1, false)
			n.transact(1, "b=1")
			n.end(1, true)
			grown := false
			n.disk.obey(func(op, path string) error {
				if op == "read" && strings.HasSuffix(path, ".txnindex") && !grown {
					grown = true
					grow(n)
				}
				return nil
			})
			got, err := n.log.Aborted(0, 4)
			check(t, err)
			if want := []records.AbortedTransaction{{ProducerID: 1, FirstOffset: 0}}; !grown || !slices.Equal(got, want) {
				t.Errorf("got %v, want %v; the log grew: %t", got, want, grown)
			}
		})
	}
}
