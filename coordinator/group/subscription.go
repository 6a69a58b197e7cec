package group

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/internal/metadata"
)

// A subscription is shared by the members that name the same topics and the
// same expression, so a group of any size resolves it once.
type subscription struct {
	key     string
	names   []string
	pattern *regexp.Regexp
	// viewer is whose rights bound the pattern, while ACLs are on.
	viewer  Client
	members int

	// The rest is what it came to at a topicsVersion.
	version  int64
	resolved assignor.Subscription
	ids      map[metadata.TopicID]bool
	hash     int64
}

// compilePattern makes an expression match whole names, as Kafka's RE2/J does.
func compilePattern(expression string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(expression)
	if err == nil {
		pattern.Longest()
	}
	return pattern, err
}

// subscriptionOf returns the group's subscription for a member, or a new one that is not yet the group's.
func (c *consumerGroup) subscriptionOf(member record.Member) *subscription {
	var viewer Client
	if member.Principal != "" {
		viewer = Client{Principal: member.Principal, Host: member.ClientHost}
	}
	key := fmt.Sprintf("%q%q%q", member.Regex, member.Topics, viewer)
	if s := c.subscriptions[key]; s != nil {
		return s
	}
	s := &subscription{key: key, names: member.Topics, viewer: viewer}
	if member.Regex != "" {
		// It compiled when the member sent it. Were that to change, it would match nothing.
		s.pattern, _ = compilePattern(member.Regex)
	}
	return s
}

func (s *subscription) covers(topic string) bool {
	if _, named := slices.BinarySearch(s.names, topic); named || s.pattern == nil {
		return named
	}
	match := s.pattern.FindStringIndex(topic)
	return match != nil && match[0] == 0 && match[1] == len(topic)
}

// resolve brings s up to date with the cluster's topics.
func (m *Machine) resolve(s *subscription) *subscription {
	if s.version == m.topicsVersion {
		return s
	}
	s.version, s.resolved.Topics, s.ids, s.hash = m.topicsVersion, nil, map[metadata.TopicID]bool{}, 0
	image := m.options.Image()
	if s.pattern == nil {
		for _, name := range s.names {
			if topic := image.Topic(name); topic != nil {
				s.include(topic)
			}
		}
		return s
	}
	for topic := range image.Topics() {
		if s.covers(topic.Name) && m.mayMatch(s, topic.Name) {
			s.include(topic)
		}
	}
	return s
}

// mayMatch lets a named topic pass: the heartbeat that named it was checked.
func (m *Machine) mayMatch(s *subscription, topic string) bool {
	_, named := slices.BinarySearch(s.names, topic)
	return named || m.options.MayDescribe == nil || m.options.MayDescribe(s.viewer, topic)
}

func (s *subscription) include(topic *metadata.Topic) {
	s.resolved.Topics = append(s.resolved.Topics, assignor.Topic{ID: topic.ID, Partitions: int32(len(topic.Partitions))})
	s.ids[topic.ID] = true
	hash := fnv.New64a()
	hash.Write(binary.BigEndian.AppendUint32(topic.ID[:], uint32(len(topic.Partitions))))
	s.hash += int64(hash.Sum64())
}

// topicsHash sums up the topics that the group subscribes to once gone have gone and,
// unless it is nil, joining has come. It changes when one is created, deleted or grown.
func (m *Machine) topicsHash(c *consumerGroup, gone []*consumerMember, joining *subscription) (hash int64) {
	change := map[*subscription]int{}
	for _, member := range gone {
		change[member.subscription]--
	}
	if joining != nil {
		change[joining]++
		if joining.members == 0 {
			hash = m.resolve(joining).hash
		}
	}
	for _, s := range c.subscriptions {
		if s.members+change[s] > 0 {
			hash += m.resolve(s).hash
		}
	}
	return hash
}

// sortedNames returns names in the order that a subscription needs, in memory of its own.
func sortedNames(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
