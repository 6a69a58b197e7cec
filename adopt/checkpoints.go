package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

// offsets are one of Kafka's checkpoint files.
type offsets map[metadata.TopicPartition]int64

// checkpoints are the four of a directory.
type checkpoints struct{ start, recovery, highWatermark, cleaned offsets }

func (s *survey) readCheckpoints(d *directory) (c checkpoints, err error) {
	for name, into := range map[string]*offsets{
		"log-start": &c.start, "recovery-point": &c.recovery, "replication": &c.highWatermark, "cleaner": &c.cleaned,
	} {
		path := d.join(name + "-offset-checkpoint")
		text, err := vfs.ReadFile(s.Disk, path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return c, err
		}
		if *into, err = parseOffsets(string(text)); err != nil {
			s.refuse("%q is damaged (%v): start Kafka and stop it cleanly, or delete the file to go on without it", path, err)
		}
	}
	return c, nil
}

// parseOffsets takes no text for no offsets, as Kafka does.
func parseOffsets(text string) (offsets, error) {
	fields, found := strings.Fields(strings.TrimPrefix(text, "\ufeff")), offsets{}
	if len(fields) == 0 {
		return found, nil
	}
	if len(fields)%3 != 2 || fields[0] != "0" || fields[1] != strconv.Itoa(len(fields)/3) {
		return nil, errors.New("its first two lines are not 0 and the count of the others")
	}
	for rest := fields[2:]; len(rest) > 0; rest = rest[3:] {
		index, indexErr := strconv.ParseInt(rest[1], 10, 32)
		offset, offsetErr := strconv.ParseInt(rest[2], 10, 64)
		if indexErr != nil || offsetErr != nil {
			return nil, fmt.Errorf("it has the line %.300q", strings.Join(rest[:3], " "))
		}
		found[metadata.TopicPartition{Topic: rest[0], Partition: int32(index)}] = max(offset, 0)
	}
	return found, nil
}
