package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/internal/kafkaerr"
)

func (m *Machine) joinConsumer(req *heartbeatRequest) (*step, error) {
	c := m.consumerGroup(req.Group)
	if c == nil {
		err := m.checkRoomForGroup(req.Group)
		if err != nil {
			return nil, err
		}
		if c, err = m.foundConsumerGroup(req.Group); err != nil {
			return nil, err
		}
	}
	id := req.MemberID
	if id == "" {
		id = m.options.UniqueID()
	}
	before, err := m.findJoiner(c, id, req.InstanceID)
	if err != nil {
		return nil, err
	}
	if before != nil && before.id != id && before.Epoch != awayEpoch && before.Classic == nil {
		return nil, kafkaerr.New(kerr.UnreleasedInstanceID, "instance %q is in use by member %q, which has not left", before.InstanceID, before.id)
	}
	s := m.newStep(c, before, id)
	// A join says all: nothing is inherited from a predecessor with other settings.
	s.member.Member = record.Member{InstanceID: s.member.InstanceID}
	s.restartIfReturning()
	return s, nil
}

// findJoiner returns the stored member that a join is from or takes the place of, or nil for a new one.
func (m *Machine) findJoiner(c *consumerGroup, id string, instanceID *string) (*consumerMember, error) {
	member := c.members[id]
	if holder := c.members[c.instances[textOf(instanceID)]]; holder != nil {
		if member != nil && member != holder {
			return nil, kafkaerr.New(kerr.FencedInstanceID, "instance %q belongs to member %q", *instanceID, holder.id)
		}
		return holder, nil
	}
	if limit := int(m.options.Settings().GroupConsumerMaxSize); member == nil && len(c.members) >= limit {
		return nil, kafkaerr.New(kerr.GroupMaxSizeReached, "group %q is full: group.consumer.max.size is %d", c.id, limit)
	}
	if member == nil && len(c.members) >= membersMax {
		return nil, kafkaerr.New(kerr.GroupMaxSizeReached, "group %q has %d members, which is the limit", c.id, membersMax)
	}
	return member, nil
}

// restartIfReturning lets a static member that is back keep its partitions, in a fresh run of epochs.
func (s *step) restartIfReturning() {
	if s.replaces() || s.member.Epoch == awayEpoch {
		s.member.Progress = holding(s.member.Assigned, joinEpoch)
	}
}

// holding is the progress of a member that has had its partitions since before any epoch of its own.
func holding(assigned assignor.Set, epoch int32) record.Progress {
	progress := record.Progress{Epoch: epoch, Assigned: assigned, Since: make(map[assignor.Partition]int32, len(assigned))}
	for _, p := range assigned {
		progress.Since[p] = 0
	}
	return progress
}
