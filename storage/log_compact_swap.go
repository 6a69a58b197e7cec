package storage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"sazava/protocol/records"
	"sazava/storage/internal/cleaner"
	"sazava/storage/internal/segment"
	"sazava/storage/vfs"
)

const (
	// swapFile decides a swap. Until it exists, staged files are litter; from then on they are the log.
	swapFile    = "cleaner-swap"
	swapVersion = 1
)

// A swap names files of the log's folder. Carrying it out twice does no harm.
type swap struct {
	Version int `json:"version"`
	// Install takes the place of any file of the same name, from that name and cleaner.Stage.
	Install []string `json:"install"`
	Remove  []string `json:"remove"`
}

// planSwap also drops the producer snapshots below the end of old: one of them
// could hold a transaction open whose marker is no longer there to be replayed.
func planSwap(old, staged []segment.Segment, snapshots []int64) swap {
	plan := swap{Version: swapVersion}
	for i := range staged {
		for _, file := range staged[i].FilesInUse() {
			plan.Install = append(plan.Install, strings.TrimSuffix(filepath.Base(file.Path()), cleaner.Stage))
		}
	}
	for i := range old {
		for _, file := range old[i].Files() {
			if name := filepath.Base(file.Path()); !slices.Contains(plan.Install, name) {
				plan.Remove = append(plan.Remove, name)
			}
		}
	}
	for _, offset := range snapshots {
		if offset < old[len(old)-1].Next {
			plan.Remove = append(plan.Remove, segment.Name(offset, snapshotSuffix))
		}
	}
	return plan
}

// Swap does no I/O under a lock that appends or reads take.
func (p *compactionPass) Swap(old, staged []segment.Segment) error {
	l := p.log
	// Held open, the old files serve reads after their names have gone, and give back their space outside the lock.
	for i := range old {
		for _, file := range old[i].FilesInUse() {
			if err := file.Acquire(); err != nil {
				return err
			}
			defer file.Release()
		}
	}
	l.writing.Lock()
	plan := planSwap(old, staged, l.snapshots)
	l.writing.Unlock()
	if err := l.stageSwap(plan); err != nil {
		return err
	}

	l.syncing.Lock()
	defer l.syncing.Unlock()
	if err := p.check(); err != nil {
		return err
	}
	if err := errors.Join(l.allowGaps(), l.voidBelow(old[len(old)-1].Base+1)); err != nil {
		return err
	}
	if err := l.commitSwap(plan); err != nil {
		return l.fail(err)
	}
	p.generation = l.publishSwap(old, staged)
	return nil
}

// stageSwap makes the plan, and the names of the files that it installs, durable.
func (l *Log) stageSwap(plan swap) error {
	content, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	path := l.path(swapFile + cleaner.Stage)
	if err := vfs.WriteFile(l.fs(), path, content); err != nil {
		return err
	}
	return errors.Join(vfs.SyncFile(l.fs(), path), l.fs().SyncDir(l.dir))
}

func (l *Log) commitSwap(plan swap) error {
	if err := l.fs().Rename(l.path(swapFile+cleaner.Stage), l.path(swapFile)); err != nil {
		return err
	}
	return l.carryOutSwap(plan)
}

// carryOutSwap syncs the folder between its steps, as a power cut may keep a later change and lose an earlier one.
func (l *Log) carryOutSwap(plan swap) error {
	if err := l.fs().SyncDir(l.dir); err != nil {
		return err
	}
	for _, name := range plan.Install {
		if err := l.fs().Rename(l.path(name+cleaner.Stage), l.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range plan.Remove {
		if err := l.fs().RemoveAll(l.path(name)); err != nil {
			return err
		}
	}
	if err := l.fs().SyncDir(l.dir); err != nil {
		return err
	}
	return errors.Join(l.fs().RemoveAll(l.path(swapFile)), l.fs().SyncDir(l.dir))
}

// publishSwap returns the new generation, which makes reads under way start again.
func (l *Log) publishSwap(old, staged []segment.Segment) uint64 {
	fresh := make([]segment.Segment, len(staged))
	for i := range staged {
		fresh[i] = staged[i].Unstaged()
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	l.snapshots = slices.DeleteFunc(l.snapshots, func(offset int64) bool { return offset < old[len(old)-1].Next })
	l.mu.Lock()
	defer l.mu.Unlock()
	first := slices.IndexFunc(l.segments, func(s segment.Segment) bool { return s.Data == old[0].Data })
	l.segments = slices.Concat(l.segments[:first], fresh, l.segments[first+len(old):])
	l.generation += 2
	for i := range old {
		old[i].Retire()
	}
	return l.generation
}

// resumeCompaction finishes a swap that was decided, undoes one that was not,
// and reads the checkpoint. It returns what the folder then holds.
func (l *Log) resumeCompaction() ([]vfs.Entry, error) {
	entries, err := l.fs().List(l.dir)
	if slices.Contains(entries, vfs.Entry{Name: swapFile}) {
		if err := l.resumeSwap(); err != nil {
			return nil, err
		}
		entries, err = l.fs().List(l.dir)
	}
	if err == nil && slices.Contains(entries, vfs.Entry{Name: progressFile}) {
		var text []byte
		text, err = vfs.ReadFile(l.fs(), l.path(progressFile))
		l.compaction.progress = cleaner.DecodeProgress(text)
		l.compaction.mayHaveGaps.Store(true)
	}
	return entries, errors.Join(err, l.removeStaged(entries))
}

func (l *Log) resumeSwap() error {
	content, err := vfs.ReadFile(l.fs(), l.path(swapFile))
	if err != nil {
		return err
	}
	var plan swap
	if err := json.Unmarshal(content, &plan); err != nil {
		return fmt.Errorf("%w: %q: %w", records.ErrCorrupt, l.path(swapFile), err)
	}
	if plan.Version != swapVersion {
		return fmt.Errorf("%q is of version %d, which a later release wrote", l.path(swapFile), plan.Version)
	}
	for _, name := range slices.Concat(plan.Install, plan.Remove) {
		if !isSegmentFile(name) {
			return fmt.Errorf("%w: %q names %q", records.ErrCorrupt, l.path(swapFile), name)
		}
	}
	return l.carryOutSwap(plan)
}

func isSegmentFile(name string) bool {
	_, ok := segment.ParseName(name, filepath.Ext(name))
	return ok
}

func (l *Log) removeStaged(entries []vfs.Entry) (err error) {
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, cleaner.Stage) {
			err = errors.Join(err, l.fs().RemoveAll(l.path(entry.Name)))
		}
	}
	return err
}
