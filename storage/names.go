package storage

import (
	"fmt"
	"strings"

	"sazava/internal/metadata"
)

// IgnoresCase reports whether a directory's disk takes names that differ only in case for one name.
func (s *Store) IgnoresCase() bool {
	for _, d := range s.dirs {
		if d.IgnoresCase() {
			return true
		}
	}
	return false
}

// NameCollisions names the partitions that have no log because another has their folder. It never waits for a disk.
func (s *Store) NameCollisions() (names []string) {
	for _, d := range s.dirs {
		if d.IgnoresCase() {
			names = append(names, d.nameCollisions()...)
		}
	}
	return names
}

func (d *directory) nameCollisions() (names []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for tp, e := range d.entries {
		if e.log == nil && d.checkNameLocked(tp) != nil {
			names = append(names, tp.String())
		}
	}
	return names
}

func folded(tp metadata.TopicPartition) metadata.TopicPartition {
	return metadata.TopicPartition{Topic: strings.ToLower(tp.Topic), Partition: tp.Partition}
}

// takeName comes before anything is done to a partition's folder. On a disk that ignores
// case it refuses a folder that is another partition's, until that one has called freeName.
func (d *directory) takeName(tp metadata.TopicPartition) error {
	if !d.IgnoresCase() {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.checkNameLocked(tp); err != nil {
		return err
	}
	if d.owners == nil {
		d.owners = make(map[metadata.TopicPartition]metadata.TopicPartition)
	}
	d.owners[folded(tp)] = tp
	return nil
}

func (d *directory) checkName(tp metadata.TopicPartition) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.checkNameLocked(tp)
}

func (d *directory) checkNameLocked(tp metadata.TopicPartition) error {
	if owner, taken := d.owners[folded(tp)]; taken && owner != tp {
		return &NameTakenError{Directory: d.Path(), Newcomer: tp, Owner: owner}
	}
	return nil
}

func (d *directory) freeName(tp metadata.TopicPartition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owners[folded(tp)] == tp {
		delete(d.owners, folded(tp))
	}
}

// A NameTakenError refuses a log whose folder, on a disk that ignores case, would be another log's.
type NameTakenError struct {
	Directory       string
	Newcomer, Owner metadata.TopicPartition
}

func (e *NameTakenError) Error() string {
	return fmt.Sprintf("the disk of %q ignores case, so %s cannot have a folder beside that of %s", e.Directory, e.Newcomer, e.Owner)
}
