package group

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/record"
)

// consumerProtocol is the protocol type whose metadata and assignments the broker can read.
const consumerProtocol = "consumer"

type classicState string

// The names are those that tools match.
const (
	classicEmpty   classicState = "Empty"
	classicJoining classicState = "PreparingRebalance"
	classicSyncing classicState = "CompletingRebalance"
	classicStable  classicState = "Stable"
)

type protocol = kmsg.JoinGroupRequestProtocol

type classicGroup struct {
	id                     string
	state                  classicState
	stateSince             time.Time
	generation             int32
	protocolType, protocol string
	leader                 string

	members map[string]*classicMember
	// instances maps the instance ids of static members to their member ids.
	instances map[string]string
	// invited has the ids that were given out with MEMBER_ID_REQUIRED and have not come back.
	invited map[string]bool
	// support counts the members that offer each protocol.
	support map[string]int
	// joined counts the members whose JoinGroup is parked.
	joined   int
	arrivals int64
	// memberBytes is the size of members and invited.
	memberBytes int64
	// warmup is nil unless the group was empty and waits for more members to arrive.
	warmup *warmup
}

type warmup struct {
	remaining    time.Duration
	seenArrivals int64
}

type classicMember struct {
	id               string
	instanceID       *string
	client           Client
	sessionTimeout   time.Duration
	rebalanceTimeout time.Duration
	protocols        []protocol
	assignment       []byte
	arrival          int64
	owesSync         bool
	// joinedAt is the time of its last JoinGroup.
	joinedAt time.Time

	parkedJoin JoinReply
	parkedSync SyncReply
}

func newClassicGroup(id string, now time.Time) *classicGroup {
	return &classicGroup{
		id: id, state: classicEmpty, stateSince: now,
		members: map[string]*classicMember{}, instances: map[string]string{}, invited: map[string]bool{}, support: map[string]int{},
	}
}

func (c *classicGroup) add(member *classicMember) {
	c.arrivals++
	member.arrival = c.arrivals
	c.members[member.id] = member
	c.memberBytes += member.size()
	if member.instanceID != nil {
		c.instances[*member.instanceID] = member.id
	}
	countSupport(c.support, member.protocols, 1)
}

// remove takes out a member that has nothing parked.
func (c *classicGroup) remove(member *classicMember) {
	delete(c.members, member.id)
	c.memberBytes -= member.size()
	if member.instanceID != nil {
		delete(c.instances, *member.instanceID)
	}
	countSupport(c.support, member.protocols, -1)
}

func countSupport(support map[string]int, protocols []protocol, change int) {
	for _, p := range protocols {
		if support[p.Name] += change; support[p.Name] == 0 {
			delete(support, p.Name)
		}
	}
}

// sharesProtocol reports whether one of protocols is offered by all of a group's members.
func sharesProtocol(support map[string]int, members int, protocols []protocol) bool {
	return slices.ContainsFunc(protocols, func(p protocol) bool { return support[p.Name] == members })
}

// sortedMembers has the longest-standing member first.
func (c *classicGroup) sortedMembers() []*classicMember {
	return slices.SortedFunc(maps.Values(c.members), func(a, b *classicMember) int { return cmp.Compare(a.arrival, b.arrival) })
}

// identify finds the member, unless another has taken over its instance id.
func (c *classicGroup) identify(memberID string, instanceID *string) (*classicMember, error) {
	if instanceID != nil {
		if current, known := c.instances[*instanceID]; !known {
			return nil, kerr.UnknownMemberID
		} else if current != memberID {
			return nil, kerr.FencedInstanceID
		}
	}
	if member := c.members[memberID]; member != nil {
		return member, nil
	}
	return nil, kerr.UnknownMemberID
}

// authenticate is identify for a request that must be of the current generation.
func (c *classicGroup) authenticate(who Identity) (*classicMember, error) {
	member, err := c.identify(who.MemberID, who.InstanceID)
	if err == nil && who.Epoch != c.generation {
		return nil, kerr.IllegalGeneration
	}
	return member, err
}

// electProtocol lets each member vote for its first choice among those that all offer.
func (c *classicGroup) electProtocol() string {
	votes := map[string]int{}
	var winner string
	var most int
	for _, member := range c.sortedMembers() {
		if i := slices.IndexFunc(member.protocols, func(p protocol) bool { return c.support[p.Name] == len(c.members) }); i >= 0 {
			name := member.protocols[i].Name
			if votes[name]++; votes[name] > most {
				winner, most = name, votes[name]
			}
		}
	}
	return winner
}

func (c *classicGroup) rebalanceTimeout() time.Duration {
	var longest time.Duration
	for _, member := range c.members {
		longest = max(longest, member.rebalanceTimeout)
	}
	return longest
}

// metadataFor returns nil if protocols lack the name.
func metadataFor(protocols []protocol, name string) []byte {
	if i := slices.IndexFunc(protocols, func(p protocol) bool { return p.Name == name }); i >= 0 {
		return protocols[i].Metadata
	}
	return nil
}

func sameProtocols(a, b []protocol) bool {
	return slices.EqualFunc(a, b, func(x, y protocol) bool { return x.Name == y.Name && bytes.Equal(x.Metadata, y.Metadata) })
}

func (c *classicGroup) encode() []byte {
	stored := kmsg.GroupMetadataValue{
		ProtocolType: c.protocolType, Generation: c.generation, Protocol: nullable(c.protocol), Leader: nullable(c.leader),
		CurrentStateTimestamp: c.stateSince.UnixMilli(),
	}
	for _, member := range c.sortedMembers() {
		stored.Members = append(stored.Members, kmsg.GroupMetadataValueMember{
			MemberID: member.id, InstanceID: member.instanceID, ClientID: member.client.ID, ClientHost: member.client.Host,
			RebalanceTimeoutMillis: int32(member.rebalanceTimeout.Milliseconds()), SessionTimeoutMillis: int32(member.sessionTimeout.Milliseconds()),
			Subscription: metadataFor(member.protocols, c.protocol), Assignment: member.assignment,
		})
	}
	return record.EncodeClassic(stored)
}

func restoreClassic(id string, stored kmsg.GroupMetadataValue) *classicGroup {
	c := newClassicGroup(id, time.UnixMilli(stored.CurrentStateTimestamp))
	c.generation, c.protocolType, c.protocol, c.leader = stored.Generation, stored.ProtocolType, textOf(stored.Protocol), textOf(stored.Leader)
	for _, member := range stored.Members {
		c.state = classicStable
		c.add(&classicMember{
			id: member.MemberID, instanceID: member.InstanceID, client: Client{ID: member.ClientID, Host: member.ClientHost},
			sessionTimeout: millis(member.SessionTimeoutMillis), rebalanceTimeout: millis(member.RebalanceTimeoutMillis),
			protocols: []protocol{{Name: c.protocol, Metadata: member.Subscription}}, assignment: member.Assignment,
		})
	}
	return c
}
