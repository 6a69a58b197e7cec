package logdir

import (
	"cmp"
	"encoding/base64"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

// Adopt gives a directory whose folders are ready its checkpoint, its clean marker unless stopNote is empty, and then its owner.
func Adopt(disk vfs.FS, path string, meta Meta, checkpoints []Checkpoint, stopNote string) error {
	d := &Dir{fs: disk, path: path}
	err := d.WriteCheckpoints(checkpoints)
	if err == nil && stopNote != "" {
		err = d.MarkCleanStop(stopNote)
	}
	if err != nil {
		return err
	}
	// A release of Level1 would cut a log at the first gap between its segments.
	meta.Level, meta.DirectoryID = metadata.Level2, cmp.Or(meta.DirectoryID, base64.RawURLEncoding.EncodeToString(random()))
	return d.editMeta(func(m *Meta) { *m = meta })
}
