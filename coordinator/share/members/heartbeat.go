package members

import (
	"cmp"
	"errors"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
	"sazava/internal/extension"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// The member epochs that join and leave.
const joinEpoch, leaveEpoch = 0, -1

// hurriedInterval is the heartbeat interval while the group waits for states or for its next assignment.
const hurriedInterval = time.Second

// ErrUnprepared means that partitions of the group lack their states. The heartbeat has changed nothing.
var ErrUnprepared = errors.New("the group's delivery states must be prepared first")

// A Heartbeat is one ShareGroupHeartbeat, with which a member joins, stays and leaves.
type Heartbeat struct {
	*kmsg.ShareGroupHeartbeatRequest
	Client group.Client
	// Prepared is set once the caller has done what it can about ErrUnprepared.
	Prepared bool
}

func (h *Heartbeat) check() error {
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	isLong := func(text string) bool { return len(text) > record.TextMax }
	var fault string
	switch {
	case isBlank(h.GroupID):
		fault = "the group id is empty"
	case isBlank(h.MemberID):
		fault = "the member id is empty"
	case h.RackID != nil && isBlank(*h.RackID):
		fault = "the rack id is empty"
	case h.MemberEpoch < leaveEpoch:
		fault = "the member epoch is below -1"
	case h.MemberEpoch == joinEpoch && len(h.SubscribedTopicNames) == 0:
		fault = "a member that joins must give topic names"
	case isLong(h.GroupID) || isLong(h.MemberID) || isLong(textOf(h.RackID)) || slices.ContainsFunc(h.SubscribedTopicNames, isLong):
		fault = "a name is longer than 32767 bytes"
	default:
		return nil
	}
	return kafkaerr.New(kerr.InvalidRequest, "%s", fault)
}

// Serve answers the heartbeat, or returns ErrUnprepared.
func (h *Heartbeat) Serve(m *group.Machine) (*kmsg.ShareGroupHeartbeatResponse, error) {
	g, before, err := h.identify(m)
	if err != nil {
		return nil, err
	}
	resp := &kmsg.ShareGroupHeartbeatResponse{MemberID: &h.MemberID, MemberEpoch: leaveEpoch}
	if h.MemberEpoch == leaveEpoch {
		m.Note(g.id, g.witness(m, before), extension.Left, "")
		g.remove(m, h.MemberID)
		return resp, nil
	}
	s := step{m: m, group: g, image: m.Image(), config: configOf(m, g.id), member: h.redescribe(before), epoch: g.epoch, targetEpoch: g.targetEpoch.Epoch, target: g.targets[h.MemberID]}
	if err := m.Admit(shard.Usage{Live: s.member.size() - before.size()}); err != nil {
		return nil, err
	}
	resubscribed := before == nil || !slices.Equal(before.topics, s.member.topics)
	ready := true
	if resubscribed || g.settled != s.image {
		ready = s.review(resubscribed)
	}
	if !ready && !h.Prepared {
		return nil, ErrUnprepared
	}
	if before == nil {
		m.Note(g.id, g.witness(m, s.member), extension.Joined, "")
	}
	if before == nil || !before.equal(s.member.description) {
		g.write(m, kindMember, h.MemberID, s.member.description.encode())
	}
	s.retarget()
	changed := s.reconcile()
	if before != nil {
		m.SetTimer(g.sessionTimer(h.MemberID), s.config.SessionTimeout)
	}
	interval := s.config.HeartbeatInterval
	if !ready || s.targetEpoch < s.epoch.number {
		interval = min(interval, hurriedInterval)
	}
	resp.MemberEpoch, resp.HeartbeatIntervalMillis = s.member.epoch, int32(interval.Milliseconds())
	// A client that has missed a reply lists its topics again, or shows it by its epoch.
	if changed || h.SubscribedTopicNames != nil || before.epoch != h.MemberEpoch {
		resp.Assignment = &kmsg.ShareGroupHeartbeatResponseAssignment{}
		for topic, indexes := range s.member.assigned.ByTopic() {
			resp.Assignment.TopicPartitions = append(resp.Assignment.TopicPartitions,
				kmsg.ShareGroupHeartbeatResponseAssignmentTopicPartition{TopicID: topic, Partitions: indexes})
		}
	}
	return resp, nil
}

// identify returns the stored member, which is nil for one that joins for the first time.
func (h *Heartbeat) identify(m *group.Machine) (g *shareGroup, known *member, err error) {
	joins := h.MemberEpoch == joinEpoch
	switch err = h.check(); {
	case err != nil:
	case joins:
		g, _, err = findOrNew(m, h.GroupID)
	default:
		g, err = find(m, h.GroupID)
	}
	if err != nil {
		return nil, nil, err
	}
	known = g.members[h.MemberID]
	switch limit := int(m.Settings().GroupShareMaxSize); {
	case known == nil && joins && len(g.members) >= limit:
		err = kafkaerr.New(kerr.GroupMaxSizeReached, "group %.200q is full: group.share.max.size is %d", g.id, limit)
	case known == nil && !joins:
		err = kafkaerr.New(kerr.UnknownMemberID, "group %.200q has no member %.200q", g.id, h.MemberID)
	case h.MemberEpoch > joinEpoch && h.MemberEpoch != known.epoch && h.MemberEpoch != known.previousEpoch:
		err = kafkaerr.New(kerr.FencedMemberEpoch, "the member's epoch is %d, not %d: it must join again", known.epoch, h.MemberEpoch)
	}
	return g, known, err
}

func (h *Heartbeat) redescribe(before *member) *member {
	after := member{id: h.MemberID}
	if before != nil {
		after = *before
	}
	after.clientID, after.clientHost = h.Client.ID, h.Client.Host
	if h.RackID != nil {
		after.rackID = *h.RackID
	}
	if h.SubscribedTopicNames != nil {
		after.topics = sortedNames(h.SubscribedTopicNames)
	}
	return &after
}

// A step is what one heartbeat does. It works on copies, as the group changes only when its records are replayed.
type step struct {
	m      *group.Machine
	group  *shareGroup
	image  *metadata.Image
	config settings.ShareGroup
	member *member

	epoch       groupEpoch
	targetEpoch int32
	target      assignor.Set
}

// members returns the group's, with this one as it is to be.
func (s *step) members() []*member {
	all := slices.DeleteFunc(s.group.sortedMembers(), func(other *member) bool { return other.id == s.member.id })
	i, _ := slices.BinarySearchFunc(all, s.member, func(a, b *member) int { return cmp.Compare(a.id, b.id) })
	return slices.Insert(all, i, s.member)
}

func topicsOf(members []*member) (names []string) {
	for _, member := range members {
		names = append(names, member.topics...)
	}
	return sortedNames(names)
}

// review raises the group's epoch if a subscription or what can be assigned has changed. It reports whether all states are there.
func (s *step) review(resubscribed bool) (ready bool) {
	g, names := s.group, topicsOf(s.members())
	hash := fnv.New64a()
	for _, name := range names {
		for _, p := range g.states.assignable(s.image.Topic(name)) {
			_, _ = hash.Write(kbin.AppendInt32(p.Topic[:], p.Index)) // a hash takes all
		}
	}
	ready = g.states.within(s.image).job(s.image, names, &s.config).IsEmpty()
	if sum := int64(hash.Sum64()); resubscribed || sum != s.epoch.topicsHash {
		s.epoch = groupEpoch{s.epoch.number + 1, sum}
		g.write(s.m, kindGroup, "", s.epoch.encode())
	} else if ready {
		g.settled = s.image
	}
	return ready
}

// retarget runs the assignor if the targets are behind, and it has rested or this member would otherwise be idle.
func (s *step) retarget() {
	g, now := s.group, s.m.Now().UnixMilli()
	// A negative rest means that the last coordinator's clock was ahead.
	rested := now - g.targetEpoch.ComputedAt
	if s.epoch.number <= s.targetEpoch || len(s.target) > 0 && rested >= 0 && rested < s.config.AssignmentInterval.Milliseconds() {
		return
	}
	members := s.members()
	subscribers := make([]subscriber, len(members))
	for i, member := range members {
		subscribers[i] = subscriber{member.topics, g.targets[member.id]}
	}
	for i, target := range assign(subscribers, func(topic string) assignor.Set { return g.states.assignable(s.image.Topic(topic)) }) {
		if !slices.Equal(target, subscribers[i].previous) {
			g.write(s.m, kindTarget, members[i].id, record.EncodeTarget(target))
		}
		if members[i] == s.member {
			s.target = target
		}
	}
	s.targetEpoch = s.epoch.number
	g.write(s.m, kindTargetEpoch, "", record.TargetEpoch{Epoch: s.targetEpoch, ComputedAt: now}.Encode())
}

// reconcile gives the member its target, less the topics that it has dropped since, and reports whether its partitions change.
func (s *step) reconcile() (changed bool) {
	assigned := s.target.Where(func(p assignor.Partition) bool {
		topic := s.image.TopicByID(p.Topic)
		return topic != nil && slices.Contains(s.member.topics, topic.Name)
	})
	p := &s.member.progress
	changed = !slices.Equal(assigned, p.assigned)
	if changed || p.epoch != s.targetEpoch {
		*p = progress{epoch: s.targetEpoch, previousEpoch: p.epoch, assigned: assigned}
		s.group.write(s.m, kindProgress, s.member.id, p.encode())
	}
	return changed
}
