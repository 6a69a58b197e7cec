package segment

import (
	"path/filepath"

	"sazava/storage/internal/openfile"
)

// FilesInUse returns those of a sealed segment's Files that exist.
func (s *Segment) FilesInUse() []*openfile.File {
	files := s.Files()
	if s.Size == 0 {
		return files[:len(files)-1]
	}
	return files
}

// Unstaged returns a sealed segment as it is once its files have lost the ending of their stage.
func (s *Segment) Unstaged() Segment {
	moved, final := *s, At(s.files, filepath.Dir(s.Data.Path()), s.Base, "")
	moved.Data, moved.offsets.file, moved.times.file, moved.aborts.file = final.Data, final.offsets.file, final.times.file, final.aborts.file
	return moved
}
