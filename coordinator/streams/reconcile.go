package streams

import (
	"maps"
	"slices"

	"sazava/coordinator/streams/record"
	"sazava/coordinator/streams/task"
)

// A claim is the tasks that a member says it has. It is nil if the member has not said, and may have any.
type claim task.Assignment

// mayHoldAny takes an active task for given up once the member has it only as a standby.
func (c claim) mayHoldAny(tasks task.Assignment) bool {
	for id, role := range tasks {
		if c == nil || c[id] == task.Active || c[id] != 0 && role != task.Active {
			return true
		}
	}
	return false
}

func (c claim) isWithin(tasks task.Assignment) bool {
	for id := range c {
		if tasks[id] == 0 {
			return false
		}
	}
	return c != nil
}

// reconcile moves the member as far towards its target as is safe, and stores where that is.
func (s *step) reconcile() {
	joins := s.MemberEpoch == joinEpoch
	settled := s.member.hasReached(s.targetEpoch) && !joins
	if !settled && !s.claimed.mayHoldAny(s.member.Revoking) {
		s.member.Progress = s.advance(joins)
	}
	if !s.isStored() || !settled && !s.member.Equal(s.before.Progress) {
		s.group.write(s.m, record.KindProgress, s.member.id, s.member.Progress.Encode())
	}
}

// advance is for a member that has given up all that it was asked to. It gets
// new tasks only when it has no more to give up, and only free ones.
func (s *step) advance(joins bool) record.Progress {
	now := s.member.Progress
	kept, surplus := task.Assignment{}, task.Assignment{}
	for id, role := range now.Assigned {
		switch wanted := s.target[id]; {
		// A member that joins runs nothing, and may be in another process than the one that was given its tasks.
		case wanted == 0 || joins && !s.isFree(id, role):
			surplus[id] = role
		case role == task.Active && wanted != task.Active:
			// The task keeps its state in place, as a standby does that becomes active.
			surplus[id], kept[id] = role, wanted
		default:
			kept[id] = role
		}
	}
	next := record.Progress{Epoch: now.Epoch, PreviousEpoch: now.PreviousEpoch, State: record.Stable, Assigned: kept, Since: map[task.ID]int32{}}
	if s.claimed.mayHoldAny(surplus) {
		next.State, next.Revoking = record.Revoking, surplus
		maps.Copy(next.Since, now.Since)
		maps.DeleteFunc(next.Since, func(id task.ID, _ int32) bool { return now.Assigned[id] != task.Active })
		return next
	}
	if now.Epoch != s.targetEpoch {
		next.Epoch, next.PreviousEpoch = s.targetEpoch, now.Epoch
	}
	for id, wanted := range s.target {
		switch {
		case kept[id] == task.Active:
			next.Since[id] = now.Since[id]
		case kept[id] == wanted:
		case !s.isFree(id, wanted):
			next.State = record.Waiting
		case wanted == task.Active:
			next.Assigned[id], next.Since[id] = wanted, next.Epoch
		default:
			next.Assigned[id] = wanted
		}
	}
	return next
}

// isFree reports whether no other member stands in the way. The threads of a process share one directory for a task's state.
func (s *step) isFree(id task.ID, role task.Role) bool {
	return !slices.ContainsFunc(s.group.holders[id], func(holder *member) bool {
		return holder != s.before && (holder.ProcessID == s.member.ProcessID || role == task.Active && holder.holdsActive(id))
	})
}
