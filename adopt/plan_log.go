package adopt

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sazava/adopt/internal/kraft"
	"sazava/adopt/internal/logfile"
	"sazava/internal/metadata"
	"sazava/storage"
	"sazava/storage/epochs"
	"sazava/storage/vfs"
)

const (
	epochsFile = "leader-epoch-checkpoint"

	logSuffix, indexSuffix, abortsSuffix, snapshotSuffix = ".log", ".index", ".txnindex", ".snapshot"
	swapSuffix, cleanedSuffix, deletedSuffix             = ".swap", ".cleaned", ".deleted"
)

// A logSurvey fills in one logPlan. After a clean stop it reads only the two ends of each segment.
type logSurvey struct {
	*survey
	plan   *logPlan
	folder string
	clean  bool
	// files maps the names that the folder is to have to those that it has now.
	files    map[string]string
	segments []segment
}

type segment struct {
	base int64
	// The outline is only known of those that Kafka had synced.
	logfile.Outline
	synced, startsSound bool
}

// path returns where the file that is to have a name is now, or "".
func (l *logSurvey) path(offset int64, suffix string) string {
	if name, ok := l.files[logfile.Name(offset, suffix)]; ok {
		return filepath.Join(l.folder, name)
	}
	return ""
}

func (l *logSurvey) run(marks checkpoints) error {
	entries, err := l.Disk.List(l.folder)
	if err != nil {
		return err
	}
	if err := l.finishCompaction(entries); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(l.files)) {
		if base, suffix, ok := logfile.ParseName(name); ok && suffix == logSuffix {
			l.segments = append(l.segments, segment{base: base})
		}
	}
	tp := l.plan.TopicPartition
	l.plan.Start, l.plan.HighWatermark = marks.start[tp], marks.highWatermark[tp]
	if len(l.segments) > 0 {
		// The last segment is always checked after a crash, and a point beyond its end would pass for a loss.
		last := l.segments[len(l.segments)-1].base
		cleaned := min(marks.cleaned[tp], last)
		l.plan.RecoveryPoint = min(max(marks.recovery[tp], cleaned), last)
		if err := l.planSegments(cleaned); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		final := strings.TrimSuffix(entry.Name, swapSuffix)
		if now, kept := l.files[final]; kept && now == entry.Name && now != final {
			l.plan.Rename[now] = final
		} else if !kept || entry.Name != final {
			l.plan.Remove = append(l.plan.Remove, entry.Name)
		}
	}
	return nil
}

// finishCompaction does as Kafka's own start: a segment that ends in .swap takes the place
// of those that it covers, unless the cleaner had not yet given all its files that ending.
func (l *logSurvey) finishCompaction(entries []vfs.Entry) error {
	l.files = map[string]string{}
	unfinishedFrom := int64(math.MaxInt64)
	for _, entry := range entries {
		if offset, _, ok := logfile.ParseName(entry.Name); ok && strings.HasSuffix(entry.Name, cleanedSuffix) {
			unfinishedFrom = min(unfinishedFrom, offset)
		} else if !strings.HasSuffix(entry.Name, swapSuffix) && !strings.HasSuffix(entry.Name, deletedSuffix) {
			l.files[entry.Name] = entry.Name
		}
	}
	swaps, from, to := map[string]string{}, int64(math.MaxInt64), int64(0)
	for _, entry := range entries {
		offset, suffix, ok := logfile.ParseName(entry.Name)
		if !ok || !strings.HasSuffix(suffix, swapSuffix) || offset >= unfinishedFrom {
			continue
		}
		swaps[strings.TrimSuffix(entry.Name, swapSuffix)] = entry.Name
		if suffix == logSuffix+swapSuffix {
			outline, err := logfile.Trace(l.Disk, filepath.Join(l.folder, entry.Name), "", offset)
			if err != nil {
				return err
			}
			from, to = min(from, offset), max(to, outline.End, offset+1)
		}
	}
	maps.DeleteFunc(l.files, func(name, _ string) bool {
		offset, _, ok := logfile.ParseName(name)
		return ok && from <= offset && offset < to
	})
	maps.Copy(l.files, swaps)
	return nil
}

func (l *logSurvey) planSegments(cleaned int64) error {
	for i := range l.segments {
		if err := l.outline(i); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(l.segments, func(s segment) bool { return s.OldFormat }) {
		l.refuse("%s has messages in a format from before Kafka 0.11: delete them with kafka-delete-records.sh and wait for their segments to go, %s", l.plan.TopicPartition, mirrorAdvice)
		return nil
	}
	l.planMarks()
	l.planGaps(cleaned)
	if err := l.planEpochs(); err != nil {
		return err
	}
	if l.plan.Topic == metadata.OffsetsTopic && l.cluster.Version >= kraft.Version40 && l.cluster.Version < kraft.Version41 {
		return l.checkGroups()
	}
	return nil
}

func (l *logSurvey) outline(i int) (err error) {
	s := &l.segments[i]
	path, index := l.path(s.base, logSuffix), l.path(s.base, indexSuffix)
	// Storage opens every segment for writing.
	err = vfs.With(l.Disk, path, os.O_RDWR, func(file vfs.File) error {
		info, err := file.Stat()
		if err == nil {
			s.Size = info.Size()
		}
		return err
	})
	if err != nil {
		return err
	}
	s.synced = l.clean || i+1 < len(l.segments) && l.segments[i+1].base <= l.plan.RecoveryPoint
	// Only under ZooKeeper could a topic go back to an old format, and so have it in the middle of a segment.
	migrated := l.cluster.Migration == kraft.Migrated
	if migrated {
		index = ""
	}
	if s.synced || migrated {
		s.Outline, err = logfile.Trace(l.Disk, path, index, s.base)
	}
	if err == nil && !s.synced && !s.OldFormat {
		s.startsSound, s.OldFormat, err = logfile.StartsSound(l.Disk, path)
	}
	// Without this file, storage would take the index of aborts for lost, and read the whole log.
	if s.Size > 0 && l.path(s.base, abortsSuffix) == "" {
		l.plan.Write[logfile.Name(s.base, abortsSuffix)] = nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report.Bytes += s.Size
	return err
}

func (l *logSurvey) planMarks() {
	p, last := l.plan, l.segments[len(l.segments)-1]
	p.Start = max(p.Start, l.segments[0].base)
	switch {
	case l.clean && last.Whole:
		p.RecoveryPoint = last.End
	case slices.ContainsFunc(l.segments, func(s segment) bool { return s.base == p.RecoveryPoint && s.startsSound }):
		// Storage trusts a segment's indexes only once the next one's first batch is synced. Kafka's are synced before that.
		p.RecoveryPoint++
	}
}

// planGaps tells storage where a gap is the work of Kafka's cleaner, and no damage.
func (l *logSurvey) planGaps(cleaned int64) {
	topic := l.effective.Topic(l.cluster.TopicConfigs(l.plan.Topic))
	compacted := topic.Compact || cleaned > 0
	for i, s := range l.segments {
		if s.synced && i+1 < len(l.segments) && s.End > l.segments[i+1].base {
			l.refuse("the segments %d and %d of %s overlap: start Kafka, which mends that, and stop it cleanly", s.base, l.segments[i+1].base, l.plan.TopicPartition)
		}
		endsEarly := i+1 < len(l.segments) && s.Whole && s.End < l.segments[i+1].base
		compacted = compacted || s.synced && (s.First > s.base || endsEarly)
	}
	if !compacted {
		return
	}
	const revisitMsMax = 1 << 40 // more would overflow a Duration
	revisit := l.now.Add(time.Duration(min(topic.DeleteRetentionMs, revisitMsMax)) * time.Millisecond)
	maps.Copy(l.plan.Write, storage.CompactedFiles(cleaned, l.segments[len(l.segments)-1].base, revisit))
	// Such a snapshot could hold a transaction open whose marker is no longer there to be replayed.
	maps.DeleteFunc(l.files, func(name, _ string) bool {
		offset, suffix, _ := logfile.ParseName(name)
		return suffix == snapshotSuffix && offset < cleaned
	})
}

// planEpochs makes the history cover every batch. Kafka's begins at the log's start, which may be within a segment.
func (l *logSurvey) planEpochs() error {
	var stored, history epochs.History
	if _, ok := l.files[epochsFile]; ok {
		text, err := vfs.ReadFile(l.Disk, filepath.Join(l.folder, epochsFile))
		if err != nil {
			return err
		}
		stored, _ = epochs.Decode(text) // A damaged one is made anew from the batches.
	}
	covered := false
	for i := 0; i < len(l.segments) && !covered; i++ {
		err := logfile.Walk(l.Disk, l.path(l.segments[i].base, logSuffix), func(c *logfile.Cursor) error {
			for !covered && c.Next() {
				if covered = len(stored) > 0 && c.Header.BaseOffset() >= stored[0].Start; !covered {
					history = history.Begin(c.Header.LeaderEpoch(), c.Header.BaseOffset())
					covered = len(stored) > 0 && history.Last() >= stored[0].Epoch
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(history) > 0 {
		for _, entry := range stored {
			history = history.Begin(entry.Epoch, entry.Start)
		}
		l.plan.Write[epochsFile] = history.Encode()
	}
	return nil
}
