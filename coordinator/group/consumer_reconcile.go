package group

import (
	"slices"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
)

// A claim is the partitions that a member says it has. Unless it is known, the member may have any.
type claim struct {
	known bool
	owned assignor.Set
}

func (c claim) mayHoldAny(partitions assignor.Set) bool {
	return len(partitions) > 0 && (!c.known || slices.ContainsFunc(partitions, c.owned.Has))
}

func (c claim) isWithin(partitions assignor.Set) bool {
	return c.known && !slices.ContainsFunc(c.owned, func(p assignor.Partition) bool { return !partitions.Has(p) })
}

// reconcile moves the member as far towards its target as is safe, and stores where that is.
func (s *step) reconcile(claimed claim) {
	settled := s.member.hasReached(s.targetEpoch) && !s.resubscribed
	if !settled && !claimed.mayHoldAny(s.member.Revoking) {
		s.member.Progress = s.advance(claimed)
	}
	if !s.isStored() || !settled && !s.member.Equal(s.before.Progress) {
		s.write(record.KindProgress, s.group.id, s.member.id, s.member.Progress.Encode())
	}
}

// advance is for a member that has given up all that it was asked to. It gets
// new partitions only when it has no more to give up, and only free ones.
func (s *step) advance(claimed claim) record.Progress {
	now, target := s.member.Progress, s.target
	if s.epoch > s.targetEpoch {
		// The target is older than the subscription.
		subscribed := s.resolve(s.member.subscription).ids
		target = target.Where(func(p assignor.Partition) bool { return subscribed[p.Topic] })
	}
	next := record.Progress{Epoch: now.Epoch, PreviousEpoch: now.PreviousEpoch, Since: map[assignor.Partition]int32{}}
	if surplus := now.Assigned.Where(func(p assignor.Partition) bool { return !target.Has(p) }); claimed.mayHoldAny(surplus) {
		next.State, next.Assigned, next.Revoking = record.Revoking, now.Assigned.Where(target.Has), surplus
		for _, p := range now.Assigned {
			next.Since[p] = now.Since[p]
		}
		return next
	}
	if now.Epoch != s.targetEpoch {
		next.Epoch, next.PreviousEpoch = s.targetEpoch, now.Epoch
	}
	next.Assigned = target.Where(func(p assignor.Partition) bool { return s.group.isFreeFor(s.before, p) })
	if len(next.Assigned) < len(target) {
		next.State = record.Waiting
	}
	for _, p := range next.Assigned {
		next.Since[p] = next.Epoch
		if now.Assigned.Has(p) {
			next.Since[p] = now.Since[p]
		}
	}
	return next
}

func (c *consumerGroup) isFreeFor(member *consumerMember, p assignor.Partition) bool {
	owner := c.owners[p]
	return owner == nil || owner == member
}
