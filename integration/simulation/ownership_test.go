package simulation

import (
	"maps"
	"slices"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
)

// A roster is sharedGroup as the committed log has it.
type roster struct {
	// holds has each member's partitions, with those that it has yet to give up.
	holds map[string]assignor.Set
	// everHeld only grows.
	everHeld map[string]assignor.Set
	classic  bool
}

func (r *roster) set(id string, partitions assignor.Set) {
	if r.holds == nil {
		r.holds, r.everHeld = map[string]assignor.Set{}, map[string]assignor.Set{}
	}
	r.holds[id], r.everHeld[id] = partitions, assignor.NewSet(slices.Concat(r.everHeld[id], partitions))
}

// rival returns a member other than id that holds the partition, or "".
func (r *roster) rival(id string, part int) (found string) {
	for other, held := range r.holds {
		if other != id && held.Has(assignable(part)) {
			found = max(found, other)
		}
	}
	return found
}

// accountMembership takes each committed record of sharedGroup.
func (w *world) accountMembership(key record.Key, value []byte) {
	switch r := &w.oracle.roster; {
	case key.Kind == record.KindClassic && value == nil:
		w.reached.count(groupMigrations, r.classic && len(r.holds) > 0)
		r.classic = false
		clear(r.holds)
	case key.Kind == record.KindClassic:
		stored, err := record.ReadClassic(value)
		must(err)
		r.classic = true
		clear(r.holds)
		for _, m := range stored.Members {
			r.set(m.MemberID, readAssignment(m.Assignment))
		}
	case key.Kind == record.KindProgress && value == nil:
		delete(r.holds, key.Name)
	case key.Kind == record.KindProgress:
		progress, err := record.ReadProgress(value)
		must(err)
		r.set(key.Name, assignor.NewSet(slices.Concat(progress.Assigned, progress.Revoking)))
	case key.Kind == record.KindOffset && value != nil:
		offset, err := record.ReadOffset(value)
		must(err)
		if owner := r.rival(offset.Metadata, int(key.Partition)); owner != "" {
			w.fail(oneOwner, "%s commits an offset for %v, which %s holds", offset.Metadata, nameOf(int(key.Partition)), owner)
		}
	}
}

// checkOwners lets a partition pass on only once its owner has given it up, or is out of the group.
func (w *world) checkOwners() {
	r := &w.oracle.roster
	for part := data0; part <= data1; part++ {
		if first := r.rival("", part); r.rival(first, part) != "" {
			w.fail(oneOwner, "%v is stored for both %s and %s", nameOf(part), first, r.rival(first, part))
		}
		for _, m := range w.work.members {
			if _, stored := r.holds[m.id]; stored && m.owned.Has(assignable(part)) && r.rival(m.id, part) != "" {
				w.fail(oneOwner, "%v passes to %s while %s still reads it", nameOf(part), r.rival(m.id, part), m.id)
			}
		}
	}
}

// checkGranted follows an assignment's arrival at its member.
func (w *world) checkGranted(m *member, partitions assignor.Set) {
	if w.oracle.forfeit {
		return
	}
	for part := data0; part <= data1; part++ {
		if p := assignable(part); partitions.Has(p) && !w.oracle.roster.everHeld[m.id].Has(p) {
			w.fail(answersCommitted, "%s is given %v, which the committed log never gave it", m.id, nameOf(part))
		}
	}
	w.checkOwners()
}

// balanced reports whether the stored group is just the running members, and each partition has one reader.
func (w *world) balanced() bool {
	members := w.work.members
	if len(members) == 0 || w.oracle.forfeit {
		return true
	}
	if slices.ContainsFunc(members, func(m *member) bool { return !m.steady }) {
		return false
	}
	var ids []string
	var readers [partitionCount]int
	for _, m := range members {
		ids = append(ids, m.id)
		for _, p := range m.owned {
			part := partOf(p.Topic, p.Index)
			if m.classic {
				part = w.latest(part)
			}
			if !m.classic || w.state(part) != nil {
				readers[part]++
			}
		}
	}
	wanted := [partitionCount]int{data0: 1, data1: 1}
	if w.scratch != 0 {
		wanted[w.scratch] = 1
	}
	slices.Sort(ids)
	return readers == wanted && slices.Equal(ids, slices.Sorted(maps.Keys(w.oracle.roster.holds)))
}
