package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/records"
	"sazava/storage/epochs"
	"sazava/storage/internal/logdir"
	"sazava/storage/internal/openfile"
	"sazava/storage/internal/segment"
	"sazava/storage/journal"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// Env is what a Log needs of its directory.
type Env struct {
	Path   string
	Files  *openfile.Cache
	Logger zerolog.Logger
	// Reserve allows an append of that many bytes, or fails with ErrDiskFull.
	Reserve func(size int) error
	// Spare reports whether that many bytes can be taken ahead of need.
	Spare func(size int) bool
	// Refused hears of a write that lacked space or descriptors.
	Refused func(error)
	// Full returns why the directory is full, or nil. It does not block.
	Full func() error
	// Fail reports an I/O error. It may be called under the Log's locks.
	Fail func(error)
	// SyncSoon and CheckpointSoon ask for background work, and do not block.
	SyncSoon       func(*Log)
	CheckpointSoon func()
	// VerifySoon asks for a call of VerifySuspect, and does not block.
	VerifySoon func()
	// CheckpointNow stores every Log's Offsets durably.
	CheckpointNow func() error
	// StoreStart is CheckpointNow, unless the checkpoint has a log's start at that offset or later.
	StoreStart func(tp metadata.TopicPartition, start int64) error
	// Journal takes small writes once JournalAllowed holds.
	Journal        *journal.Journal[*Log]
	JournalAllowed func() bool
	// Discard removes files after a delay.
	Discard func(paths []string, delay time.Duration)
}

// A Log is safe for concurrent use.
type Log struct {
	env    *Env
	dir    string
	config atomic.Pointer[settings.Topic]
	member journal.Member[*Log]

	syncing sync.Mutex
	// sealedSyncedBelow is the base of the first segment that may have unsynced indexes.
	sealedSyncedBelow int64
	// storedEpochs is the content of the epoch file.
	storedEpochs epochs.History

	writing sync.Mutex
	// firstTimestamp is that of the active segment's first batch, and jitter its share of segment.jitter.ms.
	firstTimestamp int64
	jitter         float64
	// snapshots holds the offsets of the producer snapshots, in order.
	snapshots []int64
	prefix    storedPrefix
	// copiesEnd is at least where the copies end that stand for offloaded segments. It changes under syncing.
	copiesEnd int64

	mu sync.Mutex
	// segments is never empty, and changes only under writing as well. The last one is active.
	segments []segment.Segment
	// epochs reaches below start to the first segment, since a crash may take start back there.
	epochs    epochs.History
	producers *producers.State
	marks     recentMarks

	// synced is the recovery point: the segments themselves are durable below it.
	start, highWatermark, synced int64
	durability                   durability
	unsynced                     unsynced
	// generation rises before and after stored batches or indexes change, so it is odd meanwhile.
	generation uint64

	lostRecords bool
	err         error
	onChange    func()
	// untold is set from when the log is damaged or needs mending until onChange has been called.
	untold bool
	damage damage

	compaction compaction
}

func (l *Log) fs() vfs.FS               { return l.env.Files.FS() }
func (l *Log) path(name string) string  { return filepath.Join(l.dir, name) }
func (l *Log) active() *segment.Segment { return &l.segments[len(l.segments)-1] }

// Disk names the log directory. Logs that share it stall together.
func (l *Log) Disk() string { return l.env.Path }

// Full reports whether the log's directory is short of room.
func (l *Log) Full() bool { return l.env.Full() != nil }

// FullChanged tells the log's owner that Full has another answer.
func (l *Log) FullChanged() { l.notify() }

// Configure changes the settings of all later work.
func (l *Log) Configure(config *settings.Topic) { l.config.Store(config) }

// Offsets never waits for I/O.
func (l *Log) Offsets() Offsets {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.active().Next
	// An entry may be synced before its append has returned.
	synced := min(max(l.synced, l.durability.durable), end)
	return Offsets{
		Start: l.start, LocalStart: l.localStartLocked(), LastStable: l.lastStableLocked(), HighWatermark: l.highWatermark,
		End: end, Synced: synced, Journaled: synced < end && l.synced >= l.durability.bypassedTo && l.err == nil,
	}
}

// checkpointMarks returns what a checkpoint stores.
func (l *Log) checkpointMarks() logdir.Marks {
	l.mu.Lock()
	defer l.mu.Unlock()
	return logdir.Marks{Start: l.start, HighWatermark: l.highWatermark, RecoveryPoint: l.synced}
}

// Size returns the bytes of all batches.
func (l *Log) Size() (size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.segments {
		size += l.segments[i].Size
	}
	return size
}

// LostRecords reports whether the log lacks records that it once held durably.
func (l *Log) LostRecords() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lostRecords
}

// MarkLost notes that the log replaces one that has vanished.
func (l *Log) MarkLost() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lostRecords = true
}

// ForgetLoss notes that the cluster no longer counts on the records that were lost.
func (l *Log) ForgetLoss() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lostRecords = false
}

// OnChange has notify called, under none of the Log's locks, after background
// work has moved its start or its compaction, or after Fail.
func (l *Log) OnChange(notify func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.onChange = notify
}

func (l *Log) notify() {
	l.mu.Lock()
	notify := l.onChange
	l.mu.Unlock()
	if notify != nil {
		notify()
	}
}

// Err returns why the log is unusable, or nil. Only ErrNeedsMending passes.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Fail takes the log out of use because its directory has failed, with an error that wraps ErrFailed.
func (l *Log) Fail(reason error) {
	_ = l.stop(reason) // an earlier reason stands
	l.notify()
}

// stop returns the first reason that the log was given, of those that are for good if there is one.
func (l *Log) stop(reason error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil || errors.Is(l.err, ErrNeedsMending) {
		l.err = reason
	}
	return l.err
}

// fail stops the log after an error that left its files in an unknown state.
func (l *Log) fail(cause error) error {
	if IsShortage(cause) || isDamage(cause) { // the disk works, so the directory's other logs go on
		l.env.Logger.Warn().Err(cause).Str("log", l.dir).Msg("a change of a log's files was cut short")
		err := l.stop(fmt.Errorf("%w: %w", ErrNeedsMending, cause))
		l.mu.Lock()
		defer l.mu.Unlock()
		l.untold, l.lostRecords = true, true
		return err
	}
	err := l.stop(fmt.Errorf("%w: %w", vfs.ErrFailed, cause))
	if errors.Is(err, cause) {
		l.env.Fail(cause)
	}
	return err
}

func isDamage(err error) bool {
	return errors.Is(err, records.ErrCorrupt) || errors.Is(err, segment.ErrBadIndex)
}

// refuse is for an error of a step that can be tried again: only a shortage passes.
func (l *Log) refuse(cause error) error {
	if IsShortage(cause) {
		l.env.Refused(cause)
		return fmt.Errorf("%w: %w", vfs.ErrDiskFull, cause)
	}
	return l.fail(cause)
}

// IsShortage reports whether an error is a lack of space or descriptors, and so says nothing against the disk.
func IsShortage(err error) bool {
	switch e := err.(type) { //nolint:errorlint // one fault among joined errors is a fault
	case syscall.Errno:
		return e == syscall.ENOSPC || e == syscall.EDQUOT || e == syscall.EMFILE || e == syscall.ENFILE
	case *fs.PathError:
		return e.Op != "sync" && IsShortage(e.Err) // a failed fsync dropped pages, whatever the reason
	case interface{ Unwrap() []error }:
		return slices.ContainsFunc(e.Unwrap(), IsShortage) && !slices.ContainsFunc(e.Unwrap(), isFault)
	case interface{ Unwrap() error }:
		return IsShortage(e.Unwrap())
	}
	return false
}

func isFault(err error) bool {
	_, ofSystem := errors.AsType[syscall.Errno](err)
	return ofSystem && !IsShortage(err)
}

// Offsets is a log's marks at one instant. Records below Synced survive a power cut.
type Offsets struct {
	Start, LastStable, HighWatermark, End, Synced int64
	// LocalStart is the first offset on disk. Those from Start up to it are only in the object store.
	LocalStart int64
	// Journaled says that there are records above Synced, and that they will be durable without a call of Sync.
	Journaled bool
}
