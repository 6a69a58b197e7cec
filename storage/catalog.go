package storage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/storage/internal/logdir"
)

// Stored returns the logs of the directories that are in use.
func (s *Store) Stored() (logs []StoredLog) {
	for _, d := range s.dirs {
		if d.Err() == nil {
			logs = append(logs, d.stored()...)
		}
	}
	return logs
}

// Expect says that a replica was this broker's before it started. If no directory
// has its log, one that could not be opened is taken to. OpenLog then fails,
// since an empty log in its place could be elected and hide the records.
func (s *Store) Expect(tp metadata.TopicPartition, id metadata.TopicID) {
	var unopened *directory
	for _, d := range s.dirs {
		if e, ok := d.entry(tp); ok && e.id == id {
			return
		} else if d.unopened {
			unopened = d
		}
	}
	if unopened != nil {
		unopened.put(tp, entry{id: id})
	}
}

// OpenLog returns a partition's log, making it if there is none. The log of an
// earlier topic of the same name is deleted.
func (s *Store) OpenLog(tp metadata.TopicPartition, id metadata.TopicID, config *settings.Topic) (*Log, error) {
	if err := logdir.CheckName(tp); err != nil {
		return nil, err
	}
	var home *directory
	for _, d := range s.dirs {
		if err := d.relabel(tp, id); err != nil {
			return nil, err
		}
		if e, ok := d.entry(tp); ok && e.id == id {
			home = d
		} else if ok && d.Err() == nil {
			if err := d.delete(tp); err != nil && d.Err() == nil {
				return nil, err
			}
		}
	}
	if home == nil {
		if home = s.place(tp, id); home == nil {
			return nil, s.errIfAllFailed()
		}
	}
	log, err := home.open(tp, config)
	if e, _ := home.entry(tp); err != nil && e.log == nil {
		return nil, fmt.Errorf("%w: %w", ErrNotMade, err)
	}
	return log, err
}

// place enters a new log in the working directory that has the fewest, among those
// in which its name is free, that are not cordoned and that have room, if there are such.
func (s *Store) place(tp metadata.TopicPartition, id metadata.TopicID) *directory {
	s.placing.Lock()
	defer s.placing.Unlock()
	working := slices.DeleteFunc(slices.Clone(s.dirs), func(d *directory) bool { return d.Err() != nil })
	if len(working) == 0 {
		return nil
	}
	wished := s.moves.takeWish(tp)
	hindrance := func(d *directory) int {
		switch {
		case d.checkName(tp) != nil:
			return 4
		case s.options.Settings().IsCordoned(d.Path()):
			return 3
		case d.Full() != nil:
			return 2
		case d != wished:
			return 1
		}
		return 0
	}
	d := slices.MinFunc(working, func(a, b *directory) int { return cmp.Or(hindrance(a)-hindrance(b), a.count()-b.count()) })
	d.put(tp, entry{id: id})
	return d
}

// DeleteLog closes a partition's log, if there is one, and has its files
// removed. One in a failed directory waits for the next start.
func (s *Store) DeleteLog(tp metadata.TopicPartition) (err error) {
	for _, d := range s.dirs {
		if d.Err() == nil {
			err = errors.Join(err, d.delete(tp))
		}
	}
	return err
}

// checkDuplicates refuses two copies of one log, since either may be the stale one.
func (s *Store) checkDuplicates() error {
	for _, d := range s.dirs {
		for tp, e := range d.entries {
			for _, other := range s.dirs {
				switch twin, ok := other.entries[tp]; {
				case other == d || !ok || twin.id != e.id || !e.hasFolder:
				case twin.hasFolder:
					return fmt.Errorf("%q and %q are copies of one log: remove the older", d.Folder(tp), other.Folder(tp))
				default: // the folder was moved here
					delete(other.entries, tp)
					e.marks = twin.marks
					d.entries[tp] = e
				}
			}
		}
	}
	return nil
}
