package group

// An Offsetless Membership keeps its progress elsewhere, and its group takes no commits even while it is empty.
type Offsetless interface{ KeepsNoOffsets() }

func (g *group) isOffsetless() bool {
	_, is := g.other.(Offsetless)
	return is
}

// CheckUnused returns nil if an id is free for a new group of an Offsetless kind.
func (m *Machine) CheckUnused(id string) error {
	if m.groups[id] != nil {
		return errOtherKind(id)
	}
	return m.checkRoomForGroup(id)
}
