package adopt_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"sazava/adopt"
)

func approve(*adopt.Loss) error { return nil }

// eachCrash calls visit with what a power cut after each of the disk's changes could leave.
func eachCrash(disk *crashDisk, visit func(when string, left *crashDisk)) {
	random := rand.New(rand.NewPCG(1, 2))
	for count := 1; count <= len(disk.history); count++ {
		for i, kept := range []func() bool{func() bool { return true }, func() bool { return false }, func() bool { return random.IntN(2) == 0 }} {
			when := fmt.Sprintf("after %q, with %s of the unsynced changes", disk.history[count-1].name, []string{"all", "none", "some"}[i])
			visit(when, disk.afterPowerCut(count, kept))
		}
	}
}

// durable returns the files that a power cut would leave now.
func durable(t *testing.T, disk *crashDisk) files {
	return withoutTimes(filesIn(t, disk.afterPowerCut(len(disk.history), func() bool { return false }), "/"))
}

func withoutTimes(found files) files {
	for path, content := range found {
		if strings.HasSuffix(path, "/adoption.json") || strings.HasSuffix(path, "/cleaner-checkpoint") {
			found[path] = times.ReplaceAll(content, nil)
		}
	}
	return found
}

var times = regexp.MustCompile(`"adopted_at":"[^"]*"|cleaner-checkpoint":"[^"]*"|revisit [0-9]+`)

// on gives options another disk, which spares loading the settings again.
func on(o adopt.Options, disk *crashDisk) adopt.Options {
	o.Disk, o.Plant = disk, planter(disk, "")
	return o
}

func run(t *testing.T, when string, o adopt.Options) {
	t.Helper()
	if _, err := adopt.Run(t.Context(), o); err != nil {
		t.Fatalf("%s: %v", when, err)
	}
}

func undo(t *testing.T, when string, o adopt.Options) {
	t.Helper()
	if _, err := adopt.Undo(t.Context(), o, approve); err != nil {
		t.Fatalf("%s: %v", when, err)
	}
}

func TestTheNextStartFinishesAfterACrashAtAnyFileOperation(t *testing.T) {
	for _, retention := range []string{"604800000", "0"} {
		t.Run("way back for "+retention, func(t *testing.T) {
			t.Parallel()
			disk := kafkas().inMemory(t)
			original, o := filesIn(t, disk, "/"), optionsFor(t, disk, "", "adoption.undo.retention.ms="+retention)
			run(t, "at first", o)
			want := durable(t, disk)
			eachCrash(disk, func(when string, left *crashDisk) {
				if retention != "0" {
					given := left.settled()
					undo(t, when, on(o, given))
					sameFiles(t, "undone "+when, filesIn(t, given, "/"), original)
				}
				run(t, when, on(o, left))
				sameFiles(t, when, durable(t, left), want)
			})
		})
	}
}

func TestTheNextStartFinishesAfterAnErrorAtAnyFileOperation(t *testing.T) {
	t.Parallel()
	fresh := kafkas().inMemory(t)
	disk, operations := fresh.settled(), 0
	o := optionsFor(t, disk, "")
	disk.rule = func(string) error { operations++; return nil }
	run(t, "at first", o)
	want := durable(t, disk)
	for failing := range operations {
		disk, count := fresh.settled(), 0
		disk.rule = func(string) error {
			if count++; count == failing+1 {
				return syscall.EIO
			}
			return nil
		}
		_, _ = adopt.Run(t.Context(), on(o, disk)) // One that passes over the error must still get it right.
		when := fmt.Sprint("after a failure of operation ", failing)
		run(t, when, on(o, disk))
		sameFiles(t, when, withoutTimes(filesIn(t, disk, "/")), want)
	}
}

func TestTheNextUndoFinishesAfterACrashAtAnyFileOperation(t *testing.T) {
	t.Parallel()
	disk := kafkas().inMemory(t)
	original, o := filesIn(t, disk, "/"), optionsFor(t, disk, "")
	run(t, "at first", o)
	later := files{"a/journal.0": nil, "a/__metadata_backups/one": nil, "b/.reserve": nil}
	later.label("b/younger-0", "younger")
	later.segment("a/trimmed-0", 5, "", records(100_005, 5))
	later.writeTo(t, disk, "/")
	check(t, disk.RemoveAll("/a/compacted-0"))
	disk = disk.settled()
	served := filesIn(t, disk, "/")
	undo(t, "at first", on(o, disk))
	eachCrash(disk, func(when string, left *crashDisk) {
		// Sazava starts only on all that it had, and Kafka only on all that it had.
		report, err := adopt.Check(t.Context(), on(o, left))
		switch found := filesIn(t, left, "/"); {
		case err != nil:
			wantError(t, err, "sazava adopt --undo")
		case report == nil:
			delete(found, "a/__kafka/adoption.json.tmp")
			sameFiles(t, when, found, served)
		default:
			maps.DeleteFunc(found, func(path string, _ []byte) bool { return strings.Contains(path, "__kafka/") })
			sameFiles(t, when, found, original)
		}
		undo(t, when, on(o, left))
		sameFiles(t, when, durable(t, left), original)
	})
}

func TestAWayBackThatIsHalfRemovedCountsForNothing(t *testing.T) {
	t.Parallel()
	disk := kafkas().inMemory(t)
	original, o := filesIn(t, disk, "/"), optionsFor(t, disk, "")
	run(t, "at first", o)
	disk = disk.settled()
	had, err := adopt.Forget(on(o, disk))
	if !had || err != nil || adopt.HasWayBack(on(o, disk)) {
		t.Fatal(had, err)
	}
	want := filesIn(t, disk, "/")
	eachCrash(disk, func(when string, left *crashDisk) {
		if undone, _ := adopt.Undo(t.Context(), on(o, left), approve); undone {
			sameFiles(t, when, filesIn(t, left, "/"), original)
			return
		}
		adopt.Expire(t.Context(), on(o, left))
		sameFiles(t, when, filesIn(t, left, "/"), want)
	})
}
