package storage

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"sazava/internal/logtypes"
	"sazava/protocol/batch"
)

func TestAShortageSetsNothingOfADamagedLogAside(t *testing.T) {
	t.Parallel()
	n := newNode(t, t.TempDir())
	n.startQuiet()
	fill(t, n.log, 60)
	n.checkpoint()
	editFile(t, n.files("*.log")[1], func(b []byte) []byte { b[70] ^= 1; return b })
	check(t, n.log.Scrub(func(int) error { return nil }))

	n.disk.obey(func(op, _ string) error {
		if op == "rename" || op == "remove" {
			return syscall.EMFILE
		}
		return nil
	})
	check(t, n.log.AdvanceStart(15))
	if err := n.log.Retain(testTime); !errors.Is(err, logtypes.ErrNeedsMending) {
		t.Fatalf("retention with no descriptors gave %v", err)
	}
	n.disk.obey(func(string, string) error { return nil })
	check(t, n.log.Mend())
	wantEnd := func(end int64, damaged bool) {
		t.Helper()
		check(t, n.log.VerifySuspect(time.Now()))
		if got := n.log.Offsets().End; got != end || n.log.Damaged() != damaged {
			t.Fatalf("the log ends at %d with damage %t, want %d and %t", got, n.log.Damaged(), end, damaged)
		}
	}
	wantEnd(60, true)

	check(t, n.log.Mend()) // as its owner does once another replica leads
	wantEnd(n.log.Offsets().Start, false)
}

func TestATruncationThatMeetsDamageIsNotTriedForEver(t *testing.T) {
	t.Parallel()
	n := newNode(t, t.TempDir())
	n.config.IndexIntervalBytes = 200
	n.startQuiet()
	fill(t, n.log, 60)
	n.checkpoint()
	editFile(t, n.files("*.log")[1], func(b []byte) []byte { b[batch.Batch(b).Size()+16] ^= 1; return b }) // the magic of offset 11
	if err := n.log.TruncateTo(12); !errors.Is(err, logtypes.ErrNeedsMending) {
		t.Fatalf("the truncation gave %v", err)
	}
	check(t, n.log.Mend())
	check(t, n.log.TruncateTo(12))
	wantRecords(t, n.log, 0, 11)
}
