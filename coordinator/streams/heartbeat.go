package streams

import (
	"bytes"
	"cmp"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/coordinator/streams/record"
	"sazava/coordinator/streams/task"
	"sazava/coordinator/streams/topology"
	"sazava/internal/kafkaerr"
	"sazava/internal/settings"
)

type response = kmsg.StreamsGroupHeartbeatResponse

// An UnreadyError turns a heartbeat back because its topology's topics are not in order. Members stop for good
// on hearing that, so the caller must bring the image up to date, create what is missing, Confirm, and try again.
type UnreadyError struct {
	// Topology never changes, and may be read without a lock.
	Topology *topology.Topology
}

func (*UnreadyError) Error() string { return "the topics of the topology are not in order" }

// Confirm says that the image is current, and why internal topics could not be created, if they could not.
func (h *Heartbeat) Confirm(creationFailure error) {
	h.confirmed, h.creationFailure = true, creationFailure
}

// A step is what one heartbeat does to a group. It works on copies, as
// the group itself changes only when the step's records are replayed.
type step struct {
	*Heartbeat
	m      *group.Machine
	group  *streamsGroup
	plan   *plan
	config settings.StreamsGroup
	// before is the member as it is stored, perhaps under another id, or nil if it is new.
	before *member
	member member

	epoch, targetEpoch int32
	target             task.Assignment
	// delay says why the targets are behind the group's epoch.
	delay string
}

// Serve serves StreamsGroupHeartbeat, with which a member joins, stays and leaves.
func (h *Heartbeat) Serve(m *group.Machine) (*response, error) {
	s := &step{Heartbeat: h, m: m, config: configOf(m, h.Group)}
	var err error
	switch {
	case h.MemberEpoch < joinEpoch:
		return &response{MemberID: h.MemberID, MemberEpoch: h.MemberEpoch, AcceptableRecoveryLag: -1, Status: []status{}}, h.leave(m)
	case h.MemberEpoch == joinEpoch:
		err = s.join()
	default:
		err = s.resume()
	}
	if err != nil {
		return nil, err
	}
	s.plan.follow(m.Image())
	s.draftMember()
	if err := cmp.Or(s.checkClaim(), s.admit()); err != nil {
		return nil, err
	}
	if !s.plan.isReady() && !h.confirmed {
		return nil, &UnreadyError{s.plan.Topology}
	}
	s.noteJoin()
	s.storeMember()
	s.retarget()
	s.reconcile()
	s.remember()
	return s.reply(), nil
}

func find(m *group.Machine, id string) (*streamsGroup, error) {
	if g, ok := m.Membership(id).(*streamsGroup); ok {
		return g, nil
	}
	return nil, kafkaerr.New(kerr.GroupIDNotFound, "there is no streams group %q", id)
}

func (s *step) resume() (err error) {
	if s.group, err = find(s.m, s.Group); err != nil {
		return err
	}
	if s.before, err = s.group.identify(s.MemberID, s.InstanceID); err != nil {
		return err
	}
	// The reply that raised the member's epoch may have been lost.
	missedReply := s.MemberEpoch == s.before.PreviousEpoch && s.before.Epoch != awayEpoch && s.claimed.isWithin(s.before.held())
	if s.MemberEpoch != s.before.Epoch && !missedReply {
		return kafkaerr.New(kerr.FencedMemberEpoch, "the member's epoch is %d, not %d: it must give up its tasks and join again", s.before.Epoch, s.MemberEpoch)
	}
	if s.plan = s.group.plan; s.plan == nil {
		return kafkaerr.New(kerr.FencedMemberEpoch, "the group's topology has been lost: the member must join again")
	}
	return nil
}

// replaces reports whether a static member is back under a new id.
func (s *step) replaces() bool { return s.before != nil && s.before.id != s.MemberID }

func (s *step) isStored() bool { return s.before != nil && !s.replaces() }

func (s *step) draftMember() {
	if s.before != nil {
		s.member, s.target = *s.before, s.group.targets[s.before.id]
	}
	s.member.id, s.member.Member = s.MemberID, s.redescribe(s.member.Member)
	if s.replaces() || s.member.Epoch == awayEpoch {
		s.member.Progress = holding(s.member.Assigned, joinEpoch)
	}
	s.epoch, s.targetEpoch = s.group.Epoch, s.group.targetEpoch.Epoch
}

// checkClaim lets a member name a task that it was given, though its topic has since been made again with fewer partitions.
func (s *step) checkClaim() error {
	for _, id := range task.Assignment(s.claimed).Sorted() {
		exists := 0 <= id.Partition && id.Partition < s.plan.layout.Tasks[id.Subtopology]
		if s.plan.isReady() && !exists && s.member.Assigned[id] == 0 && s.member.Revoking[id] == 0 {
			return kafkaerr.New(kerr.InvalidRequest, "the topology has no task %d of subtopology %q", id.Partition, id.Subtopology)
		}
	}
	return nil
}

// admit checks that there is memory for what the heartbeat adds. The first member stands for all the group's tasks.
func (s *step) admit() error {
	growth := shard.Usage{Live: s.member.size() - s.before.size()}
	if s.plan != s.group.plan {
		growth.Stored = groupBytes + s.plan.bytes
	}
	if len(s.group.members) == 0 {
		for _, tasks := range s.plan.layout.Tasks {
			growth.Live += int64(tasks) * (heldTaskBytes + entryBytes)
		}
	}
	return s.m.Admit(growth)
}

func (s *step) storeMember() {
	g := s.group
	if s.plan != g.plan {
		g.write(s.m, record.KindTopology, "", record.EncodeTopology(s.plan.Topology))
	}
	// The successor comes first, so that the group does not seem to empty and start again.
	if value := s.member.Member.Encode(); !s.isStored() || !bytes.Equal(value, s.before.Member.Encode()) {
		g.write(s.m, record.KindMember, s.member.id, value)
	}
	if s.replaces() {
		g.writeMemberTombstones(s.m, s.before.id)
		g.write(s.m, record.KindTarget, s.member.id, record.EncodeTarget(s.target))
	}
}

// remember keeps what is not stored, once the member is sure to exist.
func (s *step) remember() {
	if s.isStored() {
		s.m.SetTimer(s.group.timer(sessionTimer, s.member.id), s.config.SessionTimeout)
	}
	offsets, endOffsets := s.keptOffsets(s.offsets), s.keptOffsets(s.endOffsets)
	if offsets == nil && endOffsets == nil && !s.ShutdownApplication {
		return
	}
	s.m.AfterCommit(func(err error) {
		g, _ := find(s.m, s.Group)
		if err != nil || g == nil || g.members[s.MemberID] == nil {
			return
		}
		if s.ShutdownApplication {
			g.askShutdown(s.m, s.MemberID)
		}
		stored := g.members[s.MemberID]
		g.memberBytes -= stored.size()
		if offsets != nil {
			stored.offsets = offsets
		}
		if endOffsets != nil {
			stored.endOffsets = endOffsets
		}
		g.memberBytes += stored.size()
		s.m.Recount(g.id)
	})
}

// keptOffsets leaves out the tasks that a state directory has kept from an earlier topology.
// Offsets only help the assignor to choose, so they are dropped if there is no memory for them.
func (s *step) keptOffsets(sent map[task.ID]int64) map[task.ID]int64 {
	kept := maps.Clone(sent)
	maps.DeleteFunc(kept, func(id task.ID, _ int64) bool { return s.plan.inputs[id.Subtopology] == nil })
	if s.m.Admit(shard.Usage{Live: int64(entryBytes * (len(kept) - len(s.member.offsets)))}) != nil {
		return nil
	}
	return kept
}
