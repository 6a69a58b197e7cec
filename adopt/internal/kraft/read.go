package kraft

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"

	"sazava/adopt/internal/logfile"
	"sazava/protocol/batch"
	"sazava/storage/vfs"
)

// The types of control record.
const (
	snapshotFooter = 4
	voterSet       = 6
)

// Read returns the newest snapshot in a folder, with all of the log that follows it.
// bootstrap is the snapshot that Kafka's format leaves, which counts while there is nothing else.
func Read(disk vfs.FS, folder, bootstrap string) (*Cluster, error) {
	entries, err := disk.List(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c, snapshot, bases := newCluster(), "", []int64(nil)
	for _, entry := range entries {
		offset, suffix, ok := logfile.ParseName(entry.Name)
		digits, isSnapshot := strings.CutSuffix(strings.TrimPrefix(suffix, "-"), ".checkpoint")
		if epoch, err := strconv.ParseInt(digits, 10, 32); ok && isSnapshot && err == nil {
			snapshot, c.EndOffset, c.Epoch = filepath.Join(folder, entry.Name), offset, int32(epoch)
		} else if ok && suffix == ".log" {
			bases = append(bases, offset)
		}
	}
	if snapshot != "" {
		if err := c.readSnapshot(disk, snapshot); err != nil {
			return nil, err
		}
	}
	for i, base := range bases {
		if last := i == len(bases)-1; last || bases[i+1] > c.EndOffset {
			if err := c.readSegment(disk, filepath.Join(folder, logfile.Name(base, ".log")), base, last); err != nil {
				return nil, err
			}
		}
	}
	if c.pending = nil; c.Empty {
		if err := c.readSnapshot(disk, bootstrap); !errors.Is(err, fs.ErrNotExist) {
			return c, err
		}
	}
	return c, nil
}

func (c *Cluster) readSnapshot(disk vfs.FS, path string) error {
	return logfile.Walk(disk, path, func(at *logfile.Cursor) error {
		ended := false
		for at.Next() {
			b, sound := at.Batch()
			if !sound {
				break
			}
			control, err := c.replayBatch(b, 0)
			if err != nil {
				return fmt.Errorf("%q: %w", path, err)
			}
			ended = control == snapshotFooter
		}
		if !at.AtEnd() || !ended {
			return errDamaged(path, at.Position)
		}
		return nil
	})
}

func (c *Cluster) readSegment(disk vfs.FS, path string, base int64, last bool) error {
	if base > c.EndOffset {
		return fmt.Errorf("the metadata from offset %d up to %q is missing", c.EndOffset, path)
	}
	return logfile.Walk(disk, path, func(at *logfile.Cursor) error {
		for at.Next() {
			// A follower that has fetched a snapshot may not have dropped its older log yet.
			if at.Header.LastOffset() < c.EndOffset || at.Header.LeaderEpoch() < c.Epoch {
				continue
			}
			b, sound := at.Batch()
			if !sound {
				break
			} else if b.BaseOffset() > c.EndOffset {
				return errDamaged(path, at.Position)
			}
			if _, err := c.replayBatch(b, c.EndOffset); err != nil {
				return fmt.Errorf("%q: %w", path, err)
			}
			c.Epoch, c.EndOffset = b.LeaderEpoch(), b.LastOffset()+1
		}
		if !at.AtEnd() && (!last || at.SoundBatchFollows()) {
			return errDamaged(path, at.Position)
		}
		return nil
	})
}

func errDamaged(path string, position int64) error {
	return fmt.Errorf("%q is damaged at position %d: put back a sound copy, such as another controller's folder", path, position)
}

// replayBatch applies the records from an offset on, and returns the type of the last if it is a control record.
func (c *Cluster) replayBatch(b batch.Batch, from int64) (control int16, err error) {
	for record, err := range b.Records() {
		switch {
		case err != nil, record.Offset < from:
		case b.IsControl():
			key, value := kbin.Reader{Src: record.Key}, kbin.Reader{Src: record.Value}
			key.Int16() // Both start with their version.
			value.Int16()
			if control = key.Int16(); control == voterSet {
				c.Voters = int(value.CompactArrayLen())
			}
		default:
			err = c.replay(record.Value)
		}
		if err != nil {
			return 0, fmt.Errorf("the record at offset %d: %w", record.Offset, err)
		}
	}
	return control, nil
}
