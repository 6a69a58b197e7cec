package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"sazava/internal/logtypes"
	"sazava/internal/settings"
	"sazava/storage/internal/partlog"
)

// busyLog returns a log whose next pass merges and splits segments, and removes
// values, aborted records, a tombstone and a marker.
func busyLog(t *testing.T) *compacted {
	n := startCompacted(t)
	n.put("gone=1", "a=0", "gone")
	n.transact(1, "a=aborted")
	n.roll()
	n.end(1, false)
	n.transact(1, "b=0")
	n.end(1, true)
	n.roll()
	n.compact()
	n.now = n.now.Add(day)
	for i := range 8 {
		n.put(fmt.Sprintf("k%d=%d", i%6, i))
	}
	n.transact(2, "k1=aborted")
	n.put("a")
	n.roll()
	n.end(2, false)
	n.put("c=1", "c=2")
	n.roll()
	n.configure(func(c *settings.Topic) { c.SegmentBytes = 400 })
	n.log.SetRemovalBound(math.MaxInt64)
	n.checkpoint()
	return n
}

// A folderImage is the content of a folder's files by name.
type folderImage map[string][]byte

// A folderHistory follows a folder through the disk's operations, and knows what a power cut could leave of it.
type folderHistory struct {
	t                tester
	dir              string
	current, durable map[string]*[]byte // to each file's synced content
	pending          []func(map[string]*[]byte)
}

func (h *folderHistory) read() folderImage {
	entries, err := os.ReadDir(h.dir)
	check(h.t, err)
	image := folderImage{}
	for _, entry := range entries {
		image[entry.Name()], err = os.ReadFile(filepath.Join(h.dir, entry.Name()))
		check(h.t, err)
	}
	return image
}

func followFolder(t tester, dir string) *folderHistory {
	h := &folderHistory{t: t, dir: dir, current: map[string]*[]byte{}}
	for name, content := range h.read() {
		h.current[name] = &content
	}
	h.durable = maps.Clone(h.current)
	return h
}

// note takes in an operation that is about to happen, and reports whether it changes the folder.
func (h *folderHistory) note(op, path string) bool {
	name, change := filepath.Base(path), func(map[string]*[]byte) {}
	switch file := h.current[name]; {
	case op == "sync" && path == h.dir:
		h.durable, h.pending = maps.Clone(h.current), nil
	case op == "sync":
		*file = h.read()[name]
	case op == "open" && file == nil:
		file = new([]byte)
		change = func(names map[string]*[]byte) { names[name] = file }
	case op == "remove" && file != nil:
		change = func(names map[string]*[]byte) { delete(names, name) }
	case op == "rename":
		change = func(names map[string]*[]byte) {
			if names[name] == file {
				names[strings.TrimSuffix(name, filepath.Ext(name))] = file
				delete(names, name)
			}
		}
	case op != "write":
		return false
	}
	change(h.current)
	h.pending = append(h.pending, change)
	return true
}

// afterPowerCut loses all unsynced bytes, and some of the unsynced changes of names.
func (h *folderHistory) afterPowerCut(random *rand.Rand) folderImage {
	names, image := maps.Clone(h.durable), folderImage{}
	for _, change := range h.pending {
		if random.IntN(2) == 0 {
			change(names)
		}
	}
	for name, content := range names {
		image[name] = *content
	}
	return image
}

func TestCompactionSurvivesACrashAtEveryFileOperation(t *testing.T) {
	n := busyLog(t)
	folder := filepath.Join(n.dirs[0], events.String())
	table, producers, offsets := n.table(), n.log.Producers(), n.log.Offsets()
	history, random, images := followFolder(t, folder), rand.New(rand.NewPCG(1, 2)), map[string]folderImage{}
	n.disk.obey(func(op, path string) error {
		if op == "read" || !strings.HasPrefix(path, folder) { // in the folder, only the pass is at work
			return nil
		}
		for _, image := range []folderImage{history.afterPowerCut(random), history.afterPowerCut(random)} {
			images[fmt.Sprint(image)] = image
		}
		if history.note(op, path) {
			image := history.read() // as kill -9 leaves it
			images[fmt.Sprint(image)] = image
		}
		return nil
	})
	check(t, n.tryCompact())
	n.disk.obey(func(string, string) error { return nil })
	if got := dump(t, n.batches()); strings.Contains(got, "gone") || strings.Contains(got, "4:abort") || len(images) < 50 {
		t.Fatalf("the pass did too little to prove anything: %d states, ending in %s", len(images), got)
	}
	n.kill()

	for _, image := range images {
		check(t, errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o755)))
		for name, content := range image {
			check(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
		}
		n.start()
		if got := n.table(); !maps.Equal(got, table) || n.log.Offsets() != offsets || n.log.LostRecords() ||
			!slices.Equal(n.log.Producers(), producers) || len(n.files("*.cleaned"))+len(n.files("*swap"))+len(n.files("*.damaged")) > 0 {
			t.Fatalf("recovered %+v and %s\nfrom %q\nto %q", n.log.Offsets(), dump(t, n.batches()), slices.Sorted(maps.Keys(image)), n.files("*"))
		}
		n.kill()
	}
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
	if err := n.tryCompact(); !errors.Is(err, partlog.ErrOvertaken) || len(n.files("*.cleaned")) > 0 {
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
		"low space": {func(n *compacted) { n.disk.usable.Store(10 << 20) }, logtypes.ErrDiskFull},
		"a flipped bit": {func(n *compacted) {
			editFile(t, n.files("*.log")[0], func(content []byte) []byte { content[len(content)-2] ^= 1; return content })
		}, logtypes.ErrCorrupt},
	} {
		n := busyLog(t)
		c.spoil(n)
		history := followFolder(t, filepath.Join(n.dirs[0], events.String()))
		before := fmt.Sprint(history.read())
		if err := n.tryCompact(); !errors.Is(err, c.want) || n.log.Err() != nil || fmt.Sprint(history.read()) != before {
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
		options := partlog.CompactOptions{BufferBytes: 1 << 20, BytesPerSecond: 1_000_000, Now: n.now}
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
