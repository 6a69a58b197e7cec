package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"sazava/internal/settings"
	"sazava/protocol/records"
	"sazava/storage/vfs"
)

// busyLog returns a log whose next pass merges and splits segments, and removes
// values, aborted records, a tombstone and a marker.
func busyLog(t *testing.T) *compacted {
	n := startCompacted(t)
	n.makeBusy(n.checkpoint)
	return n
}

func (c *compacted) makeBusy(checkpoint func()) {
	c.put("gone=1", "a=0", "gone")
	c.transact(1, "a=aborted")
	c.roll()
	c.end(1, false)
	c.transact(1, "b=0")
	c.end(1, true)
	c.roll()
	c.compact()
	c.now = c.now.Add(day)
	for i := range 8 {
		c.put(fmt.Sprintf("k%d=%d", i%6, i))
	}
	c.transact(2, "k1=aborted")
	c.put("a")
	c.roll()
	c.end(2, false)
	c.put("c=1", "c=2")
	c.roll()
	c.configure(func(topic *settings.Topic) { topic.SegmentBytes = 400 })
	c.log.SetRemovalBound(math.MaxInt64)
	checkpoint()
}

// contents returns the log's files by name.
func (c *compacted) contents() map[string]string { return c.contentsOf("*") }

func (c *compacted) contentsOf(pattern string) map[string]string {
	files := map[string]string{}
	for _, path := range c.files(pattern) {
		content, err := os.ReadFile(path)
		check(c.t, err)
		files[path] = string(content)
	}
	return files
}

// during calls interfere once, from within the next pass, as it does op to a file with that ending.
func (c *compacted) during(op, ending string, interfere func() error) {
	c.disk.obey(func(got, path string) error {
		if got != op || !strings.HasSuffix(path, ending) {
			return nil
		}
		c.disk.obey(func(string, string) error { return nil })
		return interfere()
	})
}

func TestTruncationEndsACompaction(t *testing.T) {
	n := startCompacted(t)
	n.put("a=1", "b=1")
	n.roll()
	n.put("a=2")
	n.roll()
	n.during("write", "cleaner-swap.cleaned", func() error { return n.log.TruncateTo(2) })
	if err := n.tryCompact(); !errors.Is(err, ErrOvertaken) || len(n.files("*.cleaned")) > 0 {
		t.Errorf("%v, leaving %q", err, n.files("*.cleaned"))
	}
	n.want("0:a=1 1:b=1")

	n.compact()
	check(t, n.log.TruncateTo(1))
	n.put("a=3")
	n.kill()
	n.start()
	if n.log.CleanedThrough() != 1 {
		t.Errorf("cleaned through %d after a truncation to 1", n.log.CleanedThrough())
	}
}

func TestAppendsAndReadsGoOnAtEveryStepOfACompaction(t *testing.T) {
	n := busyLog(t)
	n.configure(func(c *settings.Topic) { c.SegmentMs = math.MaxInt64 })
	table, steps := n.table(), 0
	n.disk.obey(func(op, path string) error {
		// The rule runs on the cleaner's goroutine, so a lock that it held would hang the test.
		if (op == "rename" || op == "remove") && !strings.Contains(path, "checkpoint") {
			steps++
			table["new"] = fmt.Sprint(steps)
			n.configure(func(c *settings.Topic) { c.SegmentBytes = 1 << 20 }) // a roll would start a sync beside this rule
			if n.put("new=" + table["new"]); !maps.Equal(n.table(), table) {
				t.Errorf("at %s %s a reader saw %v", op, path, n.table())
			}
		}
		return nil
	})
	check(t, n.tryCompact())
	n.disk.obey(func(string, string) error { return nil })
	if !maps.Equal(n.table(), table) || steps < 10 {
		t.Errorf("after %d steps: %v", steps, n.table())
	}
}

func TestAFailedCompactionLeavesTheLogAsItWas(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*compacted)
		want  error
	}{
		"no space":  {func(n *compacted) { n.during("write", ".log.cleaned", func() error { return syscall.ENOSPC }) }, syscall.ENOSPC},
		"low space": {func(n *compacted) { n.disk.usable.Store(10 << 20) }, vfs.ErrDiskFull},
		"a flipped bit": {func(n *compacted) {
			editFile(t, n.files("*.log")[0], func(content []byte) []byte { content[len(content)-2] ^= 1; return content })
		}, records.ErrCorrupt},
	} {
		n := busyLog(t)
		c.spoil(n)
		before := n.contents()
		err := n.tryCompact()
		if isDamaged(n.log) { // its indexes were rebuilt
			maps.Copy(before, n.contentsOf("*index"))
		}
		if !errors.Is(err, c.want) || n.log.Err() != nil || !maps.Equal(n.contents(), before) || isDamaged(n.log) != errors.Is(err, records.ErrCorrupt) {
			t.Errorf("%s: %v; the log's error is %v, its files %q", name, err, n.log.Err(), n.files("*"))
		}
	}
}

func TestCompactionKeepsToItsRateAndStopsWhenAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newCompacted(t, t.TempDir())
		n.config.SegmentBytes = 10 << 20
		n.start()
		n.put(slices.Repeat([]string{"k=" + strings.Repeat("v", 300_000)}, 10)...)
		n.roll()
		options := CompactOptions{BufferBytes: 1 << 20, BytesPerSecond: 1_000_000, Now: n.now}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := n.log.Compact(ctx, options); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a pass that was told to stop: %v", err)
		}
		started := time.Now()
		_, err := n.log.Compact(t.Context(), options)
		if took := time.Since(started); err != nil || took.Round(100*time.Millisecond) != 6300*time.Millisecond {
			t.Errorf("reading 3 MB twice and writing 0.3 at 1 MB a second took %v: %v", took, err)
		}
	})
}
