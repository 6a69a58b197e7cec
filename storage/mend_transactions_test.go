package storage

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"sazava/protocol/records"
)

// wipe overwrites more of a batch than its checksum can put right.
func (c *compacted) wipe(segment, index int) {
	batches := c.batches()
	at := len(slices.Concat(batches[:index]...))
	editFile(c.t, c.files("*.log")[segment], func(b []byte) []byte { copy(b[at+62:], "damaged"); return b })
}

func (c *compacted) wantTable(want string) {
	c.t.Helper()
	if got := fmt.Sprint(c.table()); got != want {
		c.t.Fatalf("a reader of committed records gets %s, want %s", got, want)
	}
}

func TestCompactionBelievesNoDamagedAbortIndex(t *testing.T) {
	t.Parallel()
	n := startCompacted(t)
	n.transact(1, "a=committed")
	n.end(1, true)
	n.transact(1, "b=aborted")
	n.end(1, false)
	n.roll()
	const firstOffsetEnd = 17
	editFile(t, n.files("*.txnindex")[0], func(b []byte) []byte { b[firstOffsetEnd] ^= 2; return b })
	n.compact()
	n.wantTable("map[a:committed]")
}

func TestALostCommitMarkerIsWrittenAgain(t *testing.T) {
	for _, abortFollows := range []bool{true, false} {
		t.Run(fmt.Sprint("an abort follows: ", abortFollows), func(t *testing.T) {
			t.Parallel()
			n := startCompacted(t)
			n.transact(1, "a=committed")
			n.transact(2, "b=aborted")
			n.transact(3, "c=committed")
			n.transact(4, "d=committed")
			n.end(3, true)
			n.end(1, true)
			n.end(2, false)
			n.end(4, true)
			if abortFollows {
				n.transact(3, "e=aborted")
				n.end(3, false)
			}
			n.wipe(0, 4)
			check(t, n.log.Scrub(noPause))
			_, err := patchAll(n.log, nil)
			check(t, err)
			check(t, n.log.Scrub(noPause))
			n.wantTable("map[a:committed c:committed d:committed]")
			n.kill()
			n.start()
			n.put("f=later")
			n.wantTable("map[a:committed c:committed d:committed f:later]")
		})
	}
}

func TestLostRecordsCommitNoOpenTransaction(t *testing.T) {
	t.Parallel()
	n := startCompacted(t)
	n.transact(1, "a=open")
	n.put("b=lost")
	n.put("c=sound")
	n.wipe(0, 1)
	check(t, n.log.Scrub(noPause))
	if setAside, err := patchAll(n.log, nil); setAside != 1 || err != nil {
		t.Fatalf("%d stretches were set aside: %v", setAside, err)
	}
	n.want("0:a=open 1:() 2:c=sound")
}

func TestATransactionWhoseMarkerMayBeInAHoleIsNotJudged(t *testing.T) {
	t.Parallel()
	n := startCompacted(t)
	n.put("a=before")
	n.transact(1, "b=committed")
	n.roll()
	n.end(1, true)
	n.transact(1, "c=aborted")
	n.end(1, false)
	n.put("d=after")
	written := n.batches()
	n.kill()
	editFile(t, n.files("*.log")[1], flip(65))
	n.start()
	n.put("e=after")
	if aborted, err := n.log.Aborted(0, 2); !errors.Is(err, records.ErrDamaged) {
		t.Errorf("before the marker is back, the aborted transactions are %v, %v", aborted, err)
	}
	_, before := n.log.Aborted(0, 1)
	_, after := n.log.Aborted(3, 7)
	check(t, errors.Join(before, after))
	n.compact()
	_, err := patchAll(n.log, written)
	check(t, err)
	n.wantTable("map[a:before b:committed d:after e:after]")
}
