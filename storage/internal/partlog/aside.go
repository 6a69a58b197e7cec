package partlog

import (
	"time"

	"sazava/internal/core/epochs"
	"sazava/storage/internal/segment"
)

// salvageBytesMax is about how much one Salvage appends.
const salvageBytesMax = 1 << 20

// aside is the segments that Mend took out of the log, for as long as it has not got their records back.
type aside struct {
	// files has the segment that holds the damage first.
	files []asideFile
	// committed and epochs are the high watermark and the history that the log had.
	committed int64
	epochs    epochs.History
	// triedBelow is one past the offset that Salvage last looked for.
	triedBelow int64
}

type asideFile struct {
	base, next int64
	ending     string
}

func (a *aside) add(file asideFile) { a.files = append([]asideFile{file}, a.files...) }

// Salvage appends the next committed batches from what Mend set aside, if they
// are sound there. It serves a follower whose leader is damaged in another place.
func (l *Log) Salvage(leaderEpoch int32, now time.Time) error {
	l.mu.Lock()
	a, end := l.damage.aside, l.active().Next
	continues := l.epochs.Last() == epochs.None || l.epochs.At(end-1) == a.epochs.At(end-1)
	l.damage.aside.triedBelow = end + 1
	l.mu.Unlock()
	for _, file := range a.files {
		if continues && a.triedBelow != end+1 && file.base <= end && end < file.next {
			if run := l.readAside(&a, file, end); len(run) > 0 {
				return l.AppendReplicated(run, leaderEpoch, now)
			}
		}
	}
	return nil
}

// readAside returns sound batches that abut, from offset on. An error only ends them.
func (l *Log) readAside(a *aside, file asideFile, offset int64) (run []byte) {
	s := segment.At(l.env.Files, l.dir, file.base, file.ending)
	defer s.Retire()
	info, err := s.Data.Stat()
	if err != nil {
		return nil
	}
	s.Size = info.Size()
	// Offsets have no checksum, so a batch counts only if it abuts the one before it.
	c := s.Scan(0)
	for expected := file.base; len(run) < salvageBytesMax && offset < a.committed && c.Next(); expected = c.Header.LastOffset() + 1 {
		if c.Header.BaseOffset() != offset || offset != expected {
			continue
		}
		b, err := c.Batch()
		if err != nil || b.VerifyCRC() != nil || b.LeaderEpoch() != a.epochs.At(offset) {
			break
		}
		run, offset = append(run, b...), b.LastOffset()+1
	}
	return run
}

// dropRefetched frees the space of the segments that were set aside, but for the
// damaged one, once the log has their committed records again: the same epoch at
// the same offset means the same records up to there.
func (l *Log) dropRefetched() {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := &l.damage.aside
	if len(a.files) == 0 || l.err != nil || l.highWatermark < a.committed {
		return
	}
	if l.synced < a.committed {
		l.env.SyncSoon(l)
		return
	}
	if l.start >= a.committed || l.epochs.At(a.committed-1) == a.epochs.At(a.committed-1) {
		for _, file := range a.files[1:] {
			l.env.Discard([]string{l.path(segment.Name(file.base, segment.LogSuffix+file.ending))}, l.DeleteDelay())
		}
	}
	*a = aside{}
}
