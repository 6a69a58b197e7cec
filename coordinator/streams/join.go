package streams

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/streams/record"
	"sazava/coordinator/streams/task"
	"sazava/internal/kafkaerr"
)

// membersMax holds whatever the settings say. All the members' targets must fit one batch.
const membersMax = 5000

func (s *step) join() (err error) {
	if s.group, _ = find(s.m, s.Group); s.group == nil {
		if err := s.m.Vacate(s.Group); err != nil {
			return err
		}
		s.group = newGroup(s.Group)
	}
	if s.before, err = s.findJoiner(); err != nil {
		return err
	}
	if s.plan = s.group.plan; s.plan == nil {
		s.plan = s.offered
		return nil
	}
	// Both the reply and the refusal can name the stored topology's topics.
	if err := s.checkTopics(s.plan); err != nil || s.offered.Epoch < s.plan.Epoch {
		return err
	}
	if difference := s.offered.Difference(s.plan.Topology); difference != "" {
		return kafkaerr.New(kerr.InvalidRequest, "group %q has another topology, and a topology cannot be updated: %.1000s. "+
			"Stop the application and delete the group, or use a new application.id", s.Group, difference)
	}
	return nil
}

// findJoiner returns the stored member that a join is from or takes the place of, or nil for a new one.
func (s *step) findJoiner() (*member, error) {
	g := s.group
	known, limit := g.members[s.MemberID], int(s.m.Settings().GroupStreamsMaxSize)
	switch holder := g.members[g.instances[textOf(s.InstanceID)]]; {
	case holder != nil && holder != known && known != nil:
		return nil, kafkaerr.New(kerr.FencedInstanceID, "instance %q belongs to member %q", holder.InstanceID, holder.id)
	case holder != nil && holder != known && holder.Epoch != awayEpoch:
		return nil, kafkaerr.New(kerr.UnreleasedInstanceID, "instance %q is in use by member %q, which has not left", holder.InstanceID, holder.id)
	case holder != nil:
		return holder, nil
	case known == nil && len(g.members) >= limit:
		return nil, kafkaerr.New(kerr.GroupMaxSizeReached, "group %q is full: group.streams.max.size is %d", g.id, limit)
	case known == nil && len(g.members) >= membersMax:
		return nil, kafkaerr.New(kerr.GroupMaxSizeReached, "group %q has %d members, which is the limit", g.id, membersMax)
	}
	return known, nil
}

// holding is the progress of a member that has had its tasks since before any epoch of its own.
func holding(assigned task.Assignment, epoch int32) record.Progress {
	progress := record.Progress{Epoch: epoch, State: record.Stable, Assigned: assigned, Since: map[task.ID]int32{}}
	for id, role := range assigned {
		if role == task.Active {
			progress.Since[id] = 0
		}
	}
	return progress
}
