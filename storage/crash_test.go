package storage

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sazava/internal/settings"
	"sazava/storage/vfs"
)

var crashChances = flag.Int("crash.chances", 1, "how many random power cuts to try at each file operation")

// A step is a part of some work, which ends at the first that fails.
type step func(*subject) error

func adding(count int) step       { return func(s *subject) error { return s.add(count) } }
func truncating(to int64) step    { return func(s *subject) error { return s.truncate(to) } }
func syncing(s *subject) error    { return s.sync() }
func committing(s *subject) error { return s.commit() }
func emptying(s *subject) error   { return s.empty() }
func booting(s *subject) error    { return s.boot() }

func stopping(s *subject) error {
	end := s.log.Offsets().End
	err := s.store.dirs[0].stopCleanly()
	if err == nil {
		s.endMin = end
	}
	return err
}

func retaining(bytes, start int64) step {
	return func(s *subject) error {
		s.startMax = start
		s.configure(func(c *settings.Topic) { c.RetentionBytes = bytes })
		return s.log.Retain(s.now)
	}
}

func deletingBelow(offset int64) step {
	return func(s *subject) error {
		s.startMax = offset
		err := errors.Join(s.log.AdvanceStart(offset), s.log.SyncStart())
		if err == nil {
			s.startMin = offset
		}
		return err
	}
}

func resetting(s *subject) error {
	s.startMax, s.endMin = 60, 0
	err := s.log.ResetTo(60)
	if err == nil {
		s.written, s.startMin, s.endMin = nil, 60, 60
	}
	return err
}

func retiring(s *subject) error    { return s.store.dirs[0].retireJournal(false) }
func retiringAll(s *subject) error { return s.store.dirs[0].emptyJournal() }

// bypassing appends as a large batch does, and syncs only the journal.
func bypassing(s *subject) error {
	s.configure(func(c *settings.Topic) { c.WriteCaching = true })
	err := s.add(1)
	s.configure(func(c *settings.Topic) { c.WriteCaching = false })
	if err == nil {
		err = errors.Join(s.add(2), s.store.dirs[0].journal.Sync())
	}
	s.endMin = max(s.endMin, s.log.Offsets().Synced)
	return err
}

// deletingLog takes the replica away and gives it back. Its old records must not return.
func deletingLog(s *subject) (err error) {
	s.endMin, s.deleting = 0, true
	if err := s.store.DeleteLog(events); err != nil {
		return err
	}
	s.written, s.epoch = nil, s.epoch+1
	s.log, err = s.store.OpenLog(events, eventsID, new(s.config))
	s.deleting = err != nil
	return err
}

// spoiling flips a bit in the second segment, which must then never be served as good.
func spoiling(s *subject) error {
	folder := s.memory.find("/data/events-0")
	segments, _ := s.memory.List("/data/events-0")
	segments = slices.DeleteFunc(segments, func(e vfs.Entry) bool { return filepath.Ext(e.Name) != ".log" })
	file := folder.names[segments[1].Name]
	file.bytes[70] ^= 1 // only in the cache, so that a power cut heals it
	s.spoiled = true
	return s.log.Scrub(func(int) error { return nil })
}

func mending(s *subject) error {
	_, err := patchAll(s.log, s.written)
	return err
}

// dirtying leaves a log whose next pass has every kind of work.
func dirtying(s *subject) error {
	s.configure(func(c *settings.Topic) { c.Compact, c.Delete = true, false })
	s.makeBusy(func() { check(s.t, s.commit()) })
	s.written, s.promise.table = s.batches(), s.compacted.table()
	return nil
}

// crashWork is each kind of work on files, after what prepares for it.
func crashWork() map[string]struct{ prepare, work []step } {
	filled := []step{booting, adding(24), committing}
	return map[string]struct{ prepare, work []step }{
		"create":                    {nil, []step{booting, adding(2), syncing}},
		"append":                    {filled, []step{adding(1), syncing, adding(2), syncing}},
		"roll":                      {filled, []step{adding(6), syncing, adding(16), committing}},
		"truncate":                  {filled, []step{truncating(10), adding(3), syncing, emptying}},
		"truncate the unsynced":     {append(filled[:3:3], adding(14)), []step{truncating(26), adding(12), committing}},
		"reset":                     {filled, []step{resetting, adding(2), committing}},
		"retain some":               {filled, []step{retaining(700, 16), emptying, adding(1), committing}},
		"retain none":               {filled, []step{retaining(0, 24), emptying, adding(1), committing}},
		"checkpoint":                {filled, []step{deletingBelow(10), adding(2), committing, deletingBelow(20), retaining(-1, 20)}},
		"stop and start":            {append(filled[:3:3], adding(7)), []step{stopping, booting, adding(1), syncing}},
		"recover":                   {append(filled[:3:3], adding(14)), []step{booting, committing}},
		"mend":                      {append(filled[:3:3], spoiling), []step{mending, adding(2), committing}},
		"retire":                    {filled, []step{retiring, adding(12), syncing, retiringAll, adding(2), committing}},
		"retain after a retirement": {append(filled[:3:3], retiring), []step{retaining(0, 24), emptying, adding(1), committing}},
		"bypass the journal":        {filled, []step{adding(1), bypassing, syncing, adding(1), committing}},
		"delete":                    {filled, []step{deletingLog, adding(3), committing}},
		"reset a new log":           {[]step{booting}, []step{resetting, committing, adding(2), committing}},
		"compact":                   {[]step{booting, dirtying}, []step{func(s *subject) error { return s.tryCompact() }}},
	}
}

func (s *subject) run(steps []step) error {
	for _, step := range steps {
		if err := step(s); err != nil {
			return err
		}
	}
	return nil
}

// located tells where a failure came from.
type located struct {
	*testing.T
	where string
}

func (l located) Fatalf(format string, args ...any) {
	l.Helper()
	l.T.Fatalf("%s:\n%s", l.where, fmt.Sprintf(format, args...))
}

// A crash is a disk that has lost power, and what had been promised by then.
type crash struct {
	promise
	disk  *crashDisk
	where string
}

// recover also appends and cuts the power again, since recovery may leave a trap for what follows.
func (c crash) recover(t *testing.T, template *node) {
	s := newSubject(located{t, c.where + ", leaving " + c.disk.String()}, template, c.disk)
	s.promise = c.promise
	check(s.t, s.boot())
	s.keepsPromise(template)
	s.goesOn(template)
}

func (s *subject) goesOn(template *node) {
	if s.promise.table == nil {
		if s.forgetTail(); s.log.Size() == 0 && s.log.Offsets().End > int64(len(s.written)) {
			s.written = nil
		}
		s.epoch += 100
		check(s.t, s.add(1))
	}
	check(s.t, s.commit())
	next := newSubject(s.t, template, s.memory.afterPowerCut(loseAll))
	next.promise = s.promise
	check(s.t, next.boot())
	next.keepsPromise(template)
}

func eachCrashWork(t *testing.T, test func(t *testing.T, template *node, prepared func() *subject, work []step)) {
	for name, c := range crashWork() {
		for _, journaled := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, journal %t", name, journaled), func(t *testing.T) {
				t.Parallel()
				template := newNode(t)
				template.journaled = journaled
				template.config.RetentionMs, template.config.SegmentMs = -1, math.MaxInt64/2
				test(t, template, func() *subject {
					s := newSubject(t, template, newCrashDisk())
					check(t, s.run(c.prepare))
					return s
				}, c.work)
			})
		}
	}
}

func TestScenario11PowerLossAtEveryFileOperation(t *testing.T) {
	eachCrashWork(t, func(t *testing.T, template *node, prepared func() *subject, work []step) {
		s, random, seen := prepared(), rand.New(rand.NewPCG(1, 2)), map[string]bool{}
		fates := append([]fate{loseAll, keepAll}, slices.Repeat([]fate{byChance(random)}, *crashChances)...)
		var crashes []crash
		s.memory.rule = func(op, path string) error {
			for _, fate := range fates {
				if op == "read" || op == "stat" || op == "open" || op == "list" {
					break // the next operation finds the same disk
				}
				disk := s.memory.afterPowerCut(fate)
				if key := fmt.Sprint(s.deleting, s.endMin, s.startMin, len(s.written), disk.root.describe(new(strings.Builder), true)); !seen[key] {
					seen[key] = true
					crashes = append(crashes, crash{s.promise, disk, "before " + op + " " + path})
				}
			}
			return nil
		}
		check(t, s.run(work))
		check(t, s.memory.rule("the end of", "the work"))
		if t.Logf("%d states", len(crashes)); len(crashes) < 5 {
			t.Fatal("the work did too little to prove anything")
		}
		for _, c := range crashes {
			c.recover(t, template)
		}
	})
}

// failAt runs work with a fault from its nth operation that the fault applies to. It returns "" if there is none.
func (s *subject) failAt(nth int, fault syscall.Errno, work []step) (where string, err error) {
	count := 0
	s.memory.rule = func(op, path string) error {
		if fault == syscall.ENOSPC && !slices.Contains([]string{"create", "write", "mkdir", "rename"}, op) {
			return nil
		}
		if count++; count == nth {
			where = fmt.Sprintf("%v at operation %d, %s %s", fault, nth, op, path)
		}
		if count == nth || count > nth && fault == syscall.ENOSPC { // a disk stays full
			return fault
		}
		return nil
	}
	err = s.run(work)
	s.memory.rule = nil
	return where, err
}

func TestScenario11AnErrorAtEveryFileOperation(t *testing.T) {
	eachCrashWork(t, func(t *testing.T, template *node, prepared func() *subject, work []step) {
		random := rand.New(rand.NewPCG(3, 4))
		for nth := 1; ; nth++ {
			s := prepared()
			where, _ := s.failAt(nth, syscall.EIO, work)
			if where == "" {
				return
			}
			if s.log != nil && s.store != nil {
				_ = s.sync() // if it succeeds, it has promised
			}
			crash{s.promise, s.memory.afterPowerCut(byChance(random)), where}.recover(t, template)
		}
	})
}

func TestScenario12NoSpaceAtEveryFileOperationPasses(t *testing.T) {
	eachCrashWork(t, func(t *testing.T, template *node, prepared func() *subject, work []step) {
		for nth := 1; ; nth++ {
			s := prepared()
			before := s.store
			where, _ := s.failAt(nth, syscall.ENOSPC, work)
			if where == "" {
				return
			}
			s.t = located{t, where}
			if s.store != before || s.log == nil || errors.Is(s.log.Err(), ErrClosed) { // a start or a stop
				check(s.t, s.boot())
			} else if errors.Is(s.log.Err(), ErrNeedsMending) {
				s.mayLose = true
				check(s.t, s.log.Mend())
			}
			check(s.t, s.store.dirs[0].Err())
			s.keepsPromise(template)
			s.goesOn(template)
		}
	})
}
