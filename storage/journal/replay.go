package journal

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sazava/storage/vfs"
)

// Replay calls write with each run of batches that an earlier process left in the journal and did not void,
// in no particular order. It may be repeated after a crash. Those files count as sealed, for Retire.
func (j *Journal[L]) Replay(write func(Entry) error) error {
	if err := j.findFiles(); err != nil {
		return err
	}
	voidBelow := map[Key]int64{}
	for _, f := range slices.Backward(j.sealed) {
		// After kill -9 a void may be only in the page cache, and the logs are about to act on what is read here.
		if err := vfs.SyncFile(j.options.FS, f.path); err != nil {
			return err
		}
		content, err := vfs.ReadFile(j.options.FS, f.path)
		if err != nil {
			return err
		}
		if err := writeJoined(withoutVoided(readEntries(content, f.salt), voidBelow), write); err != nil {
			return err
		}
	}
	return nil
}

// findFiles removes those that are retired.
func (j *Journal[L]) findFiles() error {
	disk := j.options.FS
	entries, err := disk.List(j.options.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		suffix, ours := strings.CutPrefix(entry.Name, filePrefix)
		number, err := strconv.Atoi(suffix)
		if !ours || err != nil || entry.IsDir {
			continue
		}
		j.named = max(j.named, number)
		f, head := &file{path: filepath.Join(j.options.Dir, entry.Name)}, make([]byte, firstEntryAt)
		err = vfs.With(disk, f.path, os.O_RDWR, func(handle vfs.File) error {
			if _, err := handle.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			var live bool
			if f.sequence, f.salt, live = readHeader(head); live {
				j.sealed, j.sequence = append(j.sealed, f), max(j.sequence, f.sequence)
				return nil
			}
			// Its retirement may be only in the page cache, and must not be undone.
			if err := handle.Sync(); err != nil {
				return err
			}
			return disk.RemoveAll(f.path)
		})
		if err != nil {
			return err
		}
	}
	slices.SortFunc(j.sealed, func(a, b *file) int { return cmp.Compare(a.sequence, b.sequence) })
	return nil
}

// withoutVoided takes the voids of all later files in voidBelow, and adds those among entries.
func withoutVoided(entries []Entry, voidBelow map[Key]int64) []Entry {
	for i, e := range slices.Backward(entries) {
		if len(e.Batches) == 0 {
			voidBelow[e.Key] = max(voidBelow[e.Key], e.Segment)
		} else if e.Segment < voidBelow[e.Key] {
			entries[i].Batches = nil
		}
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return len(e.Batches) == 0 })
}

// writeJoined makes one write of the entries that abut in their segment.
func writeJoined(entries []Entry, write func(Entry) error) error {
	runs := map[Key]int{}
	var joined []Entry
	for _, e := range entries {
		if i, ok := runs[e.Key]; ok && joined[i].Segment == e.Segment && joined[i].Position+int64(len(joined[i].Batches)) == e.Position {
			joined[i].Batches = append(joined[i].Batches, e.Batches...)
			continue
		}
		e.Batches = slices.Clip(e.Batches)
		runs[e.Key], joined = len(joined), append(joined, e)
	}
	for _, e := range joined {
		if err := write(e); err != nil {
			return err
		}
	}
	return nil
}
