package logdir

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

const (
	nameBytesMax = 255

	topicIDFile   = "partition.metadata"
	topicIDPrefix = "version: 0\ntopic_id: "
)

var folderName = regexp.MustCompile(`^([a-zA-Z0-9._-]+)-(0|[1-9][0-9]*)$`)

// CheckName refuses a partition whose name is no plain folder name.
func CheckName(tp metadata.TopicPartition) error {
	name := tp.String()
	if parsed, ok := parseFolder(name); !ok || parsed != tp || len(name) > nameBytesMax {
		return fmt.Errorf("%q cannot be the name of a partition's folder", name)
	}
	return nil
}

func parseFolder(name string) (metadata.TopicPartition, bool) {
	parts := folderName.FindStringSubmatch(name)
	if parts == nil {
		return metadata.TopicPartition{}, false
	}
	partition, err := strconv.ParseInt(parts[2], 10, 32)
	return metadata.TopicPartition{Topic: parts[1], Partition: int32(partition)}, err == nil
}

// Folder returns the path of the folder of a partition that has passed CheckName.
func (d *Dir) Folder(tp metadata.TopicPartition) string { return d.join(tp.String()) }

// Folders lists the folders that are named like partitions.
func (d *Dir) Folders() ([]metadata.TopicPartition, error) {
	entries, err := d.fs.List(d.path)
	var found []metadata.TopicPartition
	for _, entry := range entries {
		if tp, ok := parseFolder(entry.Name); ok && entry.IsDir {
			found = append(found, tp)
		}
	}
	return found, err
}

// Label returns the path of the file that holds a folder's topic id.
func (d *Dir) Label(tp metadata.TopicPartition) string {
	return filepath.Join(d.Folder(tp), topicIDFile)
}

// MakeFolder makes a partition's folder, or labels the one there is. It syncs
// nothing, so that a topic of thousands of partitions is made at once.
func (d *Dir) MakeFolder(tp metadata.TopicPartition, id metadata.TopicID) error {
	if err := d.fs.MkdirAll(d.Folder(tp)); err != nil {
		return err
	}
	return vfs.WriteFile(d.fs, d.Label(tp), []byte(topicIDPrefix+id.String()))
}

// Relabel durably replaces a folder's topic id.
func (d *Dir) Relabel(tp metadata.TopicPartition, id metadata.TopicID) error {
	return vfs.ReplaceFile(d.fs, d.Label(tp), []byte(topicIDPrefix+id.String()))
}

// TopicID reads a folder's label. It is not ok if that is missing or damaged.
func (d *Dir) TopicID(tp metadata.TopicPartition) (id metadata.TopicID, ok bool, err error) {
	text, err := vfs.ReadFile(d.fs, d.Label(tp))
	if errors.Is(err, fs.ErrNotExist) {
		return id, false, nil
	} else if err != nil {
		return id, false, err
	}
	id, ok = parseTopicID(strings.TrimPrefix(strings.TrimSpace(string(text)), topicIDPrefix))
	return id, ok, nil
}

func parseTopicID(text string) (id metadata.TopicID, ok bool) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != len(id) {
		return id, false
	}
	return metadata.TopicID(raw), true
}
