package simulation

import (
	"errors"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/replication/replicaset"
	"sazava/storage"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// A store is a process's access to its node's logs. Like storage, it has one log of each name.
type store struct{ *process }

func (store) Expect(metadata.TopicPartition, metadata.TopicID) {}

// OnChange drops notify, since the faults that change a log call the partition themselves.
func (*log) OnChange(func()) {}

func (s store) Stored() (stored []storage.StoredLog) {
	for part, l := range s.logs {
		if l != nil {
			stored = append(stored, storage.StoredLog{TopicPartition: nameOf(part), TopicID: idOf(part)})
		}
	}
	return stored
}

func (s store) OpenLog(name metadata.TopicPartition, id metadata.TopicID, _ *settings.Topic) (replicaset.Log, error) {
	if s.awaitDisk(); s.ended {
		return nil, storage.ErrClosed
	}
	part := partOf(id, name.Partition)
	if s.logs[part] == nil {
		s.remove(name)
		if s.fillers > 0 {
			s.w.reached[logsPutOff]++
			return nil, errors.Join(storage.ErrNotMade, vfs.ErrDiskFull)
		}
		s.logs[part] = &log{node: s.node, part: part, producers: new(producers.State)}
	}
	return s.logs[part], nil
}

func (s store) DeleteLog(name metadata.TopicPartition) error {
	if s.awaitDisk(); s.ended {
		return storage.ErrClosed
	}
	s.remove(name)
	return nil
}

func (s store) remove(name metadata.TopicPartition) {
	for part, l := range s.logs {
		if l != nil && nameOf(part) == name {
			s.w.logf("broker %d deletes its log of %v", s.id, name)
			l.changed()
			s.logs[part], s.dropped[part] = nil, true
		}
	}
}
