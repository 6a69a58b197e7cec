package streams

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/streams/record"
	"sazava/coordinator/streams/task"
	"sazava/coordinator/streams/topology"
)

type (
	endpointEntry     = kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpoint
	activePartitions  = kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpointActivePartition
	standbyPartitions = kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpointStandbyPartition
)

// endpointHash sums up the member's part of the list of endpoints. It is 0 for a member that has none, or does not exist.
func (member *member) endpointHash() uint32 {
	if member == nil || member.Endpoint == nil {
		return 0
	}
	// The hashes are added up, so they must not cancel out when a task moves, as a linear checksum's can.
	sum := sha256.Sum256(fmt.Appendf(record.EncodeTarget(member.Assigned), "%s:%d", member.Endpoint.Host, member.Endpoint.Port))
	return binary.BigEndian.Uint32(sum[:])
}

// endpointsEpoch is a hash of the list and not a count of its changes. Clients only compare it, and a
// count that is not stored would start again on the next coordinator, where an equal number could hide a change.
func (s *step) endpointsEpoch() int32 {
	hash := s.group.endpointsHash
	if !s.isStored() || s.member.Endpoint != s.before.Endpoint || !maps.Equal(s.member.Assigned, s.before.Assigned) {
		hash += s.member.endpointHash() - s.before.endpointHash()
	}
	if hash == 0 {
		return 0
	}
	return max(int32((hash+uint32(s.plan.topicsHash))&math.MaxInt32), 1)
}

// endpoints says which process can answer queries for which partitions. It has one entry for
// all the threads of a process, since older clients keep only the last entry for an endpoint.
func (s *step) endpoints() []endpointEntry {
	hosted := map[record.Endpoint][]*member{}
	for _, member := range append(s.group.sortedMembers(), &s.member) {
		if member != s.before && member.Endpoint != nil {
			hosted[*member.Endpoint] = append(hosted[*member.Endpoint], member)
		}
	}
	entries := []endpointEntry{}
	for _, endpoint := range slices.SortedFunc(maps.Keys(hosted), func(a, b record.Endpoint) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port))
	}) {
		entry := endpointEntry{UserEndpoint: kmsg.Endpoint{Host: endpoint.Host, Port: endpoint.Port}, ActivePartitions: s.partitionsOf(hosted[endpoint], true)}
		for _, standby := range s.partitionsOf(hosted[endpoint], false) {
			entry.StandbyPartitions = append(entry.StandbyPartitions, standbyPartitions(standby))
		}
		entries = append(entries, entry)
	}
	return entries
}

// partitionsOf returns what the members' active tasks read, or else their other tasks.
func (s *step) partitionsOf(members []*member, active bool) (list []activePartitions) {
	byTopic, partitions := map[string][]int32{}, topology.PartitionsIn(s.m.Image())
	for _, member := range members {
		for id, role := range member.Assigned {
			for _, topic := range s.plan.inputs[id.Subtopology] {
				if active == (role == task.Active) && id.Partition < partitions(topic) {
					byTopic[topic] = append(byTopic[topic], id.Partition)
				}
			}
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		slices.Sort(byTopic[topic])
		list = append(list, activePartitions{Topic: topic, Partitions: slices.Compact(byTopic[topic])})
	}
	return list
}
