package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/internal/kafkaerr"
)

// Vacate readies an id for a new group of a Kind that may take the place of an empty classic group, and keep its offsets.
func (m *Machine) Vacate(id string) error {
	switch g := m.groups[id]; {
	case g == nil:
		return m.checkRoomForGroup(id)
	case g.other != nil || g.consumer != nil:
		return errOtherKind(id)
	case g.membership().HasMembers():
		return kafkaerr.New(kerr.GroupIDNotFound, "classic group %q still has members: stop them, and let their sessions end, before changing its protocol", id)
	case g.classic != nil:
		m.write(record.KindClassic, id, "", nil)
	}
	return nil
}

// yieldsToClassic reports whether a JoinGroup may replace the group, which is of a Kind that allows that while it is empty.
func (g *group) yieldsToClassic() bool {
	yielder, ok := g.other.(interface{ YieldsToClassic() bool })
	return ok && yielder.YieldsToClassic()
}
