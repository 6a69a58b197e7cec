package logdir

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"strings"

	"sazava/internal/metadata"
	"sazava/protocol/records"
	"sazava/storage/vfs"
)

const (
	checkpointFile = "log-checkpoint"
	// startsFile repeats the log starts, which are the only marks that a check of the segments cannot find again.
	startsFile = "log-starts"
)

// Marks are the offsets of a log that its own files do not tell.
type Marks struct{ Start, HighWatermark, RecoveryPoint int64 }

// A Checkpoint is one log's line in the directory's checkpoint file. The topic
// id keeps it from being applied to a later topic of the same name.
type Checkpoint struct {
	metadata.TopicPartition
	TopicID metadata.TopicID
	Marks
}

// WriteCheckpoints durably replaces the checkpoint file. One caller at a time.
func (d *Dir) WriteCheckpoints(checkpoints []Checkpoint) error {
	return d.writeMarks(checkpointFile, checkpoints)
}

// WriteStarts is WriteCheckpoints for the spare copy of the starts.
func (d *Dir) WriteStarts(starts []Checkpoint) error { return d.writeMarks(startsFile, starts) }

func (d *Dir) writeMarks(name string, checkpoints []Checkpoint) error {
	var lines []byte
	for _, c := range checkpoints {
		lines = fmt.Appendf(lines, "%s %d %s %d %d %d\n",
			c.Topic, c.Partition, c.TopicID, c.Start, c.HighWatermark, c.RecoveryPoint)
	}
	return vfs.ReplaceFile(d.fs, d.join(name), fmt.Appendf(nil, "%s\n%s", checksumLine(lines), lines))
}

// checksumLine guards the offsets: a wrong log start would delete records.
func checksumLine(lines []byte) string { return fmt.Sprintf("crc32 %08x", crc32.ChecksumIEEE(lines)) }

// ReadCheckpoints returns what was last written, if anything. A damaged file gives ErrCorrupt.
func (d *Dir) ReadCheckpoints() ([]Checkpoint, error) { return d.readMarks(checkpointFile) }

// ReadStarts is ReadCheckpoints for the spare copy of the starts.
func (d *Dir) ReadStarts() ([]Checkpoint, error) { return d.readMarks(startsFile) }

func (d *Dir) readMarks(name string) ([]Checkpoint, error) {
	text, err := vfs.ReadFile(d.fs, d.join(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	checksum, lines, _ := bytes.Cut(text, []byte("\n"))
	if string(checksum) != checksumLine(lines) {
		return nil, fmt.Errorf("%w: %q fails its checksum", records.ErrCorrupt, d.join(name))
	}
	var checkpoints []Checkpoint
	for line := range strings.Lines(string(lines)) {
		c, ok := parseCheckpoint(line)
		if !ok {
			return nil, fmt.Errorf("%w: %q has the line %q", records.ErrCorrupt, d.join(name), line)
		}
		checkpoints = append(checkpoints, c)
	}
	return checkpoints, nil
}

func parseCheckpoint(line string) (c Checkpoint, ok bool) {
	var id string
	_, err := fmt.Sscan(line, &c.Topic, &c.Partition, &id, &c.Start, &c.HighWatermark, &c.RecoveryPoint)
	c.TopicID, ok = parseTopicID(id)
	return c, ok && err == nil && CheckName(c.TopicPartition) == nil
}
