package streams

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/streams/record"
	"sazava/coordinator/streams/task"
	"sazava/internal/kafkaerr"
)

// The member epochs that are not epochs.
const (
	joinEpoch  = 0
	leaveEpoch = -1
	// awayEpoch marks a static member that has left and is expected back.
	awayEpoch = -2
)

// firstEpoch is that of a new group, and of its empty assignment.
const firstEpoch = 1

// A streamsGroup is one application. A change raises its epoch, the assignor sets
// each member a target for it, and each moves there at its own pace.
type streamsGroup struct {
	id string
	record.Group
	targetEpoch record.TargetEpoch
	// plan is nil only while the group loads, or if its topology was in a damaged batch.
	plan    *plan
	members map[string]*member
	targets map[string]task.Assignment

	// These are derived from the members.

	instances map[string]string
	// holders has, for each task, the members that have it or have yet to give it up.
	holders map[task.ID][]*member
	// endpointsHash and memberBytes are sums over the members.
	endpointsHash uint32
	memberBytes   int64

	// These are not stored.

	// gatherUntil ends the wait for more members that follows the first one's join.
	gatherUntil time.Time
	// shutdownBy is the member that has asked for the whole application to stop, or "".
	shutdownBy string
}

type member struct {
	id string
	record.Member
	record.Progress
	// offsets and endOffsets are how far its tasks' state has got, as it last said. They are not stored.
	offsets, endOffsets map[task.ID]int64
}

func newGroup(id string) *streamsGroup {
	return &streamsGroup{
		id: id, Group: record.Group{Epoch: firstEpoch, Validated: record.NotValidated}, targetEpoch: record.TargetEpoch{Epoch: firstEpoch},
		members: map[string]*member{}, targets: map[string]task.Assignment{}, instances: map[string]string{}, holders: map[task.ID][]*member{},
	}
}

func (g *streamsGroup) sortedMembers() []*member {
	members := make([]*member, 0, len(g.members))
	for _, id := range slices.Sorted(maps.Keys(g.members)) {
		members = append(members, g.members[id])
	}
	return members
}

// identify finds the member, unless another has taken over its instance id.
func (g *streamsGroup) identify(memberID string, instanceID *string) (*member, error) {
	if instanceID != nil {
		if current, known := g.instances[*instanceID]; !known {
			return nil, kafkaerr.New(kerr.UnknownMemberID, "group %q has no instance %q", g.id, *instanceID)
		} else if current != memberID {
			return nil, kafkaerr.New(kerr.FencedInstanceID, "instance %q now belongs to member %q", *instanceID, current)
		}
	}
	if found := g.members[memberID]; found != nil {
		return found, nil
	}
	return nil, kafkaerr.New(kerr.UnknownMemberID, "group %q has no member %.200q", g.id, memberID)
}

func (g *streamsGroup) state() string {
	switch {
	case len(g.members) == 0:
		return "Empty"
	case g.plan == nil || g.Validated != g.plan.Epoch:
		return "NotReady"
	case g.Epoch > g.targetEpoch.Epoch:
		return "Assigning"
	}
	for _, member := range g.members {
		if !member.hasReached(g.targetEpoch.Epoch) {
			return "Reconciling"
		}
	}
	return "Stable"
}

func (member *member) hasReached(epoch int32) bool {
	return member.State == record.Stable && member.Epoch == epoch
}

// held returns the tasks that the member has or has yet to give up.
func (member *member) held() task.Assignment {
	held := task.Assignment{}
	maps.Copy(held, member.Assigned)
	maps.Copy(held, member.Revoking)
	return held
}

func (member *member) holdsActive(id task.ID) bool {
	return member.Assigned[id] == task.Active || member.Revoking[id] == task.Active
}
