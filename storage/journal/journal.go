package journal

import (
	"errors"
	"math"
	"sync"
	"time"

	"sazava/internal/wake"
	"sazava/storage/vfs"
)

// pendingBytesMax bounds what waits in memory for a sync. An append that finds more makes that sync itself.
const pendingBytesMax = 2 << 20

// ErrNoRoom refuses a void until some files have been retired.
var ErrNoRoom = errors.New("the journal has no room")

// Options say where a Journal is, and how large.
type Options struct {
	FS  vfs.FS
	Dir string
	// FileBytes is the size of each file, and FilesMax how many there may be.
	FileBytes int
	FilesMax  int
	// Spare reports whether the volume can spare that many bytes.
	Spare func(bytes int) bool
}

// A Log is told how far its entries are durable. It is called under no lock but the journal's turn to sync.
type Log interface{ Journaled(end int64) }

// A Member is one log's part in a Journal.
type Member[L Log] struct {
	Log   L
	Key   Key
	Topic string

	// The rest changes under the journal's mu. first and last are the sequences of the files with its entries, or 0.
	first, last   uint64
	lowestSegment int64
	// slot is its index in waiting, plus one, or 0.
	slot int
}

// A notice is what a member is told after the next sync.
type notice[L Log] struct {
	member *Member[L]
	end    int64
}

// A Journal belongs to one log directory. It makes no file until its first entry.
type Journal[L Log] struct {
	options Options
	// SyncDue is notified when there are entries for Sync, and RetireDue when a file has been filled.
	SyncDue, RetireDue wake.Signal

	growing sync.Mutex
	named   int

	syncing sync.Mutex
	// writing and told are the last sync's buffers, which the next one uses again.
	writing []byte
	told    []notice[L]

	mu sync.Mutex
	// current takes entries. It changes only under syncing as well.
	current *file
	// sealing stops entries while current is being exchanged.
	sealing      bool
	sealed, free []*file
	sequence     uint64
	// pending is the entries that end at current.used and are not written yet.
	pending []byte
	waiting []notice[L]
	members map[*Member[L]]struct{}
	stats   Stats
	err     error
}

// Stats count a journal's work.
type Stats struct {
	Syncs, Bytes int64
	// Bypasses are the small appends that found no room, and whose logs synced themselves.
	Bypasses int64
	// Size is what its files take.
	Size int64
}

// New touches nothing. Replay comes next.
func New[L Log](options Options) *Journal[L] {
	return &Journal[L]{options: options, SyncDue: wake.NewSignal(), RetireDue: wake.NewSignal(), members: map[*Member[L]]struct{}{}}
}

// Stats never waits for I/O.
func (j *Journal[L]) Stats() Stats {
	j.mu.Lock()
	defer j.mu.Unlock()
	stats := j.stats
	stats.Size = int64(j.filesLocked()) * int64(j.options.FileBytes)
	return stats
}

// Append copies batches that end at the offset end, and reports whether it took them. It does I/O only if it must make room.
func (j *Journal[L]) Append(m *Member[L], segment, position int64, batches []byte, end int64) bool {
	entry := Entry{Key: m.Key, Topic: m.Topic, Segment: segment, Position: position, Batches: batches}
	// The last sixteenth of a file is left to voids, so that a full disk can still delete.
	limit := j.options.FileBytes - j.options.FileBytes/16
	if err := j.lockWithRoom(entry.size(), limit); err != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.stats.Bypasses++
		return false
	}
	defer j.mu.Unlock()
	if len(j.waiting) == 0 {
		j.SyncDue.Notify()
	}
	j.addLocked(&entry)
	if m.last == 0 {
		m.first, m.lowestSegment, j.members[m] = j.current.sequence, segment, struct{}{}
	}
	m.last, m.lowestSegment = j.current.sequence, min(m.lowestSegment, segment)
	if m.slot == 0 {
		j.waiting = append(j.waiting, notice[L]{member: m})
		m.slot = len(j.waiting)
	}
	j.waiting[m.slot-1].end = end
	return true
}

func (j *Journal[L]) addLocked(entry *Entry) {
	j.pending = appendEntry(j.pending, j.current.salt, entry)
	j.current.used += entry.size()
}

// lockWithRoom returns with mu held, unless it fails, once size bytes fit below limit in the current file.
func (j *Journal[L]) lockWithRoom(size, limit int) error {
	for firstEntryAt+size <= limit {
		j.mu.Lock()
		full, err := j.current, j.err
		fits := full != nil && !j.sealing && full.used+size <= limit
		if err == nil && fits && len(j.pending) < pendingBytesMax {
			return nil
		}
		j.mu.Unlock()
		if err == nil && fits {
			err = j.Sync()
		} else if err == nil {
			err = j.replace(full)
		}
		if err != nil {
			return err
		}
	}
	return ErrNoRoom
}

// Covers reports whether a replay could write to one of a log's segments whose base is below the given one.
func (j *Journal[L]) Covers(m *Member[L], below int64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return m.last != 0 && m.lowestSegment < below
}

// Void durably withdraws a log's entries for the segments whose base is below the given one.
// None of those may be appended to meanwhile.
func (j *Journal[L]) Void(m *Member[L], below int64) error {
	if !j.Covers(m, below) {
		return nil
	}
	if err := j.lockWithRoom(voidBytes, j.options.FileBytes); err != nil {
		return err
	}
	entry := Entry{Key: m.Key, Segment: below}
	j.addLocked(&entry)
	j.addLocked(&entry)
	j.mu.Unlock()
	if err := j.Sync(); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	m.lowestSegment = max(m.lowestSegment, below)
	if below == math.MaxInt64 {
		j.forgetLocked(m)
	}
	return nil
}

func (j *Journal[L]) forgetLocked(m *Member[L]) {
	m.first, m.last = 0, 0
	delete(j.members, m)
}

// Sync makes all entries so far durable, and tells their logs. After a failed write it may be called again.
func (j *Journal[L]) Sync() error {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	return j.sync()
}

// sync needs syncing held.
func (j *Journal[L]) sync() error {
	j.mu.Lock()
	if j.err != nil || len(j.pending) == 0 {
		defer j.mu.Unlock()
		return j.err
	}
	f, position := j.current, j.current.used-len(j.pending)
	j.writing, j.pending = j.pending, j.writing[:0]
	j.told, j.waiting = j.waiting, j.told[:0]
	for _, n := range j.told {
		n.member.slot = 0
	}
	j.stats.Syncs, j.stats.Bytes = j.stats.Syncs+1, j.stats.Bytes+int64(len(j.writing))
	j.mu.Unlock()

	if err := f.write(j.writing, position, j.options.FileBytes); err != nil {
		j.putBack()
		return err
	}
	if err := vfs.SyncData(f.handle); err != nil {
		return j.fail(err)
	}
	for _, n := range j.told {
		n.member.Log.Journaled(n.end)
	}
	clear(j.told)
	return nil
}

// putBack has the next sync write again what this one could not.
func (j *Journal[L]) putBack() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending, j.writing = append(j.writing, j.pending...), nil
	for _, n := range j.told {
		if n.member.slot == 0 {
			j.waiting = append(j.waiting, n)
			n.member.slot = len(j.waiting)
		}
	}
	j.SyncDue.Notify()
}

func (j *Journal[L]) fail(err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.err = err
	j.SyncDue.Notify() // whoever keeps it synced must hear of this
	return err
}

// A Backlog is what waits to be retired.
type Backlog struct {
	// Files counts those that are full, and Logs those that have entries in any file.
	Files, Logs int
	// Since is when the oldest file that is not retired got its first entry, or zero.
	Since time.Time
}

// Backlog never waits for I/O.
func (j *Journal[L]) Backlog() Backlog {
	j.mu.Lock()
	defer j.mu.Unlock()
	backlog := Backlog{Files: len(j.sealed), Logs: len(j.members)}
	if len(j.sealed) > 0 {
		backlog.Since = j.sealed[0].begun
	} else if j.current != nil {
		backlog.Since = j.current.begun
	}
	return backlog
}
