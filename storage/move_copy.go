package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/storage/internal/cleaner"
	"sazava/storage/internal/openfile"
	"sazava/storage/vfs"
)

const (
	copyChunkBytes = 1 << 20
	// A round of copying that is as small, or as quick, leaves little for the time in which the replica is closed.
	lastRoundBytes = 4 << 20
	lastRoundTime  = 200 * time.Millisecond
)

// A move is one log's way to another directory. Its copy's folder is named -future until it is whole and synced,
// and then -moved until the old folder has gone. So after a crash exactly one of the two counts.
type move struct {
	tp             metadata.TopicPartition
	entry          entry
	source, target *directory
	ctx            context.Context
	cancel         context.CancelFunc

	folder      string
	copies      map[string]fileCopy
	copiedBytes atomic.Int64
	buffer      []byte
}

// A fileCopy is still the start of its file while that is the same, and has only been appended to.
type fileCopy struct {
	file    *openfile.File
	changes uint64
	bytes   int64
}

func (m *move) fs() vfs.FS { return m.source.store.options.FS }

func (m *move) begin() error {
	m.folder, m.copies, m.buffer = m.target.FutureFolder(m.tp), map[string]fileCopy{}, make([]byte, copyChunkBytes)
	return m.fs().MkdirAll(m.folder)
}

func (l *Log) segmentFiles() (files []*openfile.File) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.segments {
		files = append(files, l.segments[i].Files()...)
	}
	return files
}

// copySegments brings the copies of the segments' files up to date, and returns how many bytes that took.
func (m *move) copySegments(open bool) (bytes int64, err error) {
	if err := m.entry.log.Err(); open && err != nil {
		return 0, err
	}
	for _, file := range m.entry.log.segmentFiles() {
		name, changes := filepath.Base(file.Path()), file.Changes()
		known := m.copies[name]
		if known.file != file || known.changes != changes {
			m.copiedBytes.Add(-known.bytes)
			known = fileCopy{file: file, changes: changes}
		}
		delete(m.copies, name)
		copied, err := m.copyFile(name, known.bytes, open)
		if errors.Is(err, fs.ErrNotExist) { // It was deleted meanwhile, or has had no entry yet.
			continue
		} else if err != nil {
			return bytes, err
		}
		known.bytes, bytes = known.bytes+copied, bytes+copied
		m.copies[name] = known
	}
	return bytes, nil
}

// copyFile copies and syncs what follows from.
func (m *move) copyFile(name string, from int64, throttled bool) (copied int64, err error) {
	flag := os.O_WRONLY | os.O_CREATE
	if from == 0 {
		flag |= os.O_TRUNC
	}
	err = vfs.With(m.fs(), filepath.Join(m.source.Folder(m.tp), name), os.O_RDONLY, func(in vfs.File) error {
		info, err := in.Stat()
		if err != nil || from > 0 && info.Size() == from {
			return err
		}
		return vfs.With(m.fs(), filepath.Join(m.folder, name), flag, func(out vfs.File) error {
			for from+copied < info.Size() {
				n, err := m.copyChunk(in, out, from+copied, throttled)
				if copied += int64(n); err != nil {
					return err
				} else if n == 0 {
					break
				}
			}
			return out.Sync()
		})
	})
	return copied, err
}

func (m *move) copyChunk(in, out vfs.File, position int64, throttled bool) (int, error) {
	rate := m.source.store.options.Settings().AlterLogDirsBytesPerSecond
	chunk := m.buffer
	if throttled {
		chunk = chunk[:min(int64(len(chunk)), rate/4+1)]
	}
	n, err := in.ReadAt(chunk, position)
	if n == 0 && errors.Is(err, io.EOF) {
		return 0, nil
	} else if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if err := m.target.Reserve(n); err != nil {
		return 0, err
	}
	if _, err := out.WriteAt(chunk[:n], position); err != nil {
		return 0, err
	}
	m.copiedBytes.Add(int64(n))
	if !throttled {
		return n, nil
	}
	return n, wake.Sleep(m.ctx, time.Duration(float64(n)/float64(rate)*float64(time.Second)))
}

// switchOver runs while the replica is closed. It leaves the log loaded in one of the two directories, unless that fails.
func (m *move) switchOver() error {
	if now, _ := m.source.entry(m.tp); now.log != m.entry.log || m.ctx.Err() != nil {
		return ErrClosed
	}
	log := m.entry.log
	if err := log.closeToMove(); err != nil {
		return err
	}
	e := entry{id: m.entry.id, hasFolder: true, marks: log.checkpointMarks()}
	m.source.put(m.tp, e)
	err := m.source.checkpoint()
	if err == nil {
		err = m.finishCopy()
	}
	if err != nil {
		return errors.Join(err, m.source.reload(m.tp, e))
	}
	// From here on the next start finishes what fails.
	if m.folder, err = m.target.MarkMoved(m.folder); err != nil {
		m.folder = ""
		m.target.fail(err)
		return errors.Join(err, m.source.reload(m.tp, e))
	}
	moved := m.folder
	m.folder = ""
	old, err := m.source.SetAside(m.tp)
	if err != nil {
		m.source.fail(err)
		return err
	}
	m.source.discard([]string{old}, log.DeleteDelay())
	return m.settle(moved, e)
}

func (m *move) settle(moved string, e entry) error {
	m.target.put(m.tp, e)
	_, err := m.target.KeepAside(m.tp)
	if err = errors.Join(err, m.target.takeName(m.tp), m.target.checkpoint()); err == nil {
		err = m.target.Install(moved, m.tp)
	}
	m.source.forget(m.tp)
	if err != nil {
		m.target.fail(err)
		return err
	}
	m.source.checkpointDue.Notify()
	return m.target.reload(m.tp, e)
}

// finishCopy makes the copy's folder hold what the closed log's does.
func (m *move) finishCopy() error {
	if _, err := m.copySegments(false); err != nil {
		return err
	}
	files, err := m.fs().List(m.source.Folder(m.tp))
	files = slices.DeleteFunc(files, func(f vfs.Entry) bool {
		return f.IsDir || strings.HasSuffix(f.Name, deletedSuffix) || strings.HasSuffix(f.Name, cleaner.Stage)
	})
	wanted := map[string]bool{}
	for _, file := range files {
		if _, current := m.copies[file.Name]; err == nil && !current {
			_, err = m.copyFile(file.Name, 0, false)
		}
		wanted[file.Name] = true
	}
	if err != nil {
		return err
	}
	copies, err := m.fs().List(m.folder)
	for _, file := range copies {
		if !wanted[file.Name] {
			err = errors.Join(err, m.fs().RemoveAll(filepath.Join(m.folder, file.Name)))
		}
	}
	return errors.Join(err, m.fs().SyncDir(m.folder))
}

// reload opens a log that was closed while the broker ran.
func (d *directory) reload(tp metadata.TopicPartition, e entry) (err error) {
	if e.log, err = d.loadLog(tp, e, true); err != nil {
		d.fail(err)
		return err
	}
	d.put(tp, e)
	return nil
}
