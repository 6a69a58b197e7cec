package group

import (
	"errors"
	"fmt"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
)

// Replay applies one record. Compaction may have removed any record that a later
// one replaces, so no record may count on another having come first.
func (m *Machine) Replay(r shard.Record, at shard.Position) error {
	var group string
	key, err := record.ReadKey(r.Key)
	switch kind := m.kinds[key.Kind]; {
	case kind != nil:
		group, err = kind.Replay(m, r)
	case errors.Is(err, record.ErrUnknownKind):
		return nil
	case err == nil:
		group, err = key.Group, m.replayOffset(key, r.Value, at)
	}
	m.Recount(group)
	if err != nil {
		return fmt.Errorf("record at offset %d: %w", at.Offset, err)
	}
	return nil
}

// dropIfBare follows a group's tombstone. A group that changes its protocol keeps its offsets.
func (m *Machine) dropIfBare(g *group) {
	if g.classic == nil && g.consumer == nil && g.other == nil && len(g.offsets) == 0 && len(g.pending) == 0 {
		delete(m.groups, g.id)
		m.account.Add(shard.Usage{}.Minus(g.counted))
	}
}
