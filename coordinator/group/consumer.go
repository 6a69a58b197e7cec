package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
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

// A consumerGroup follows KIP-848. A change raises the group's epoch, an
// assignor sets each member a target for it, and each moves there at its own pace.
type consumerGroup struct {
	id          string
	epoch       record.GroupEpoch
	targetEpoch record.TargetEpoch
	members     map[string]*consumerMember
	targets     map[string]assignor.Set

	// The rest is derived from the members.

	instances     map[string]string
	owners        map[assignor.Partition]*consumerMember
	subscriptions map[string]*subscription
	// classicMembers counts the members that speak the classic protocol, and support their protocols.
	classicMembers int
	support        map[string]int
	// memberBytes is the sum of memberSize.
	memberBytes int64
	// hashedVersion is the topicsVersion at which epoch.TopicsHash was last found right.
	hashedVersion int64
}

type consumerMember struct {
	id string
	record.Member
	record.Progress
	subscription *subscription
}

func newConsumerGroup(id string) *consumerGroup {
	return &consumerGroup{
		id: id, epoch: record.GroupEpoch{Epoch: firstEpoch}, targetEpoch: record.TargetEpoch{Epoch: firstEpoch},
		members: map[string]*consumerMember{}, targets: map[string]assignor.Set{}, instances: map[string]string{},
		owners: map[assignor.Partition]*consumerMember{}, subscriptions: map[string]*subscription{}, support: map[string]int{},
	}
}

func (c *consumerGroup) sortedMembers() []*consumerMember {
	members := make([]*consumerMember, 0, len(c.members))
	for _, id := range sortedKeys(c.members) {
		members = append(members, c.members[id])
	}
	return members
}

// identify finds the member, unless another has taken over its instance id.
func (c *consumerGroup) identify(memberID string, instanceID *string) (*consumerMember, error) {
	if instanceID != nil {
		if current, known := c.instances[*instanceID]; !known {
			return nil, kafkaerr.New(kerr.UnknownMemberID, "group %q has no instance %q", c.id, *instanceID)
		} else if current != memberID {
			return nil, kafkaerr.New(kerr.FencedInstanceID, "instance %q now belongs to member %q", *instanceID, current)
		}
	}
	if member := c.members[memberID]; member != nil {
		return member, nil
	}
	return nil, errNoMember(c.id, memberID)
}

func (c *consumerGroup) state() string {
	switch {
	case len(c.members) == 0:
		return "Empty"
	case c.epoch.Epoch > c.targetEpoch.Epoch:
		return "Assigning"
	}
	for _, member := range c.members {
		if !member.hasReached(c.targetEpoch.Epoch) {
			return "Reconciling"
		}
	}
	return "Stable"
}

func (member *consumerMember) hasReached(epoch int32) bool {
	return member.State == record.Stable && member.Epoch == epoch
}

func (c *consumerGroup) replay(key record.Key, value []byte) (err error) {
	if value == nil {
		c.replayTombstone(key)
		return nil
	}
	switch key.Kind {
	case record.KindGroupEpoch:
		c.epoch, err = record.ReadGroupEpoch(value)
		c.hashedVersion = 0
	case record.KindTargetEpoch:
		c.targetEpoch, err = record.ReadTargetEpoch(value)
	case record.KindTarget:
		c.targets[key.Name], err = record.ReadTarget(value)
	case record.KindMember:
		var described record.Member
		if described, err = record.ReadMember(value); err == nil {
			member := c.memberOrNew(key.Name)
			c.unindex(member)
			member.Member = described
			c.index(member)
		}
	case record.KindProgress:
		var progress record.Progress
		if progress, err = record.ReadProgress(value); err == nil {
			c.setProgress(c.memberOrNew(key.Name), progress)
		}
	}
	return err
}

func (c *consumerGroup) replayTombstone(key record.Key) {
	switch member := c.members[key.Name]; {
	case key.Kind == record.KindTarget:
		delete(c.targets, key.Name)
	case member == nil:
	case key.Kind == record.KindProgress:
		c.setProgress(member, record.Progress{})
	case key.Kind == record.KindMember:
		c.setProgress(member, record.Progress{})
		c.unindex(member)
		delete(c.members, member.id)
	}
}

func (c *consumerGroup) memberOrNew(id string) *consumerMember {
	member := c.members[id]
	if member == nil {
		member = &consumerMember{id: id}
		c.members[id] = member
		c.index(member)
	}
	return member
}

func (c *consumerGroup) index(member *consumerMember) {
	member.subscription = c.subscriptionOf(member.Member)
	member.subscription.members++
	c.subscriptions[member.subscription.key] = member.subscription
	if member.InstanceID != "" {
		c.instances[member.InstanceID] = member.id
	}
	if member.Classic != nil {
		c.classicMembers++
		countSupport(c.support, member.Classic.Protocols, 1)
	}
}

// unindex and setProgress release only what is still the member's: in a
// compacted log its successor's record may come before its own last one.
func (c *consumerGroup) unindex(member *consumerMember) {
	if member.subscription.members--; member.subscription.members == 0 {
		delete(c.subscriptions, member.subscription.key)
	}
	if c.instances[member.InstanceID] == member.id {
		delete(c.instances, member.InstanceID)
	}
	if member.Classic != nil {
		c.classicMembers--
		countSupport(c.support, member.Classic.Protocols, -1)
	}
}

func (c *consumerGroup) setProgress(member *consumerMember, progress record.Progress) {
	for p := range member.Since {
		if c.owners[p] == member {
			delete(c.owners, p)
		}
	}
	member.Progress = progress
	for p := range progress.Since {
		c.owners[p] = member
	}
}
