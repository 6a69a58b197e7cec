package assignor

import (
	"cmp"
	"slices"
)

// assignRanges cuts each topic into one run for each subscriber. Topics of equal
// size and equal subscribers are cut alike, which is what a join needs.
func assignRanges(members []Member) []Set {
	subscribers := map[Topic][]int{}
	for _, member := range staticFirst(members) {
		for _, topic := range members[member].Subscription.Topics {
			subscribers[topic] = append(subscribers[topic], member)
		}
	}
	sets := make([]Set, len(members))
	for topic, takers := range subscribers {
		share, spare := int(topic.Partitions)/len(takers), int(topic.Partitions)%len(takers)
		next := int32(0)
		for rank, member := range takers {
			count := share
			if rank < spare {
				count++
			}
			for range count {
				sets[member] = append(sets[member], Partition{topic.ID, next})
				next++
			}
		}
	}
	for i := range sets {
		sets[i] = NewSet(sets[i])
	}
	return sets
}

// staticFirst ranks static members by instance id, so that a restart, which
// changes the member id, leaves them their runs.
func staticFirst(members []Member) []int {
	order := make([]int, len(members))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := members[i].InstanceID, members[j].InstanceID
		if a == "" || b == "" {
			return cmp.Compare(b, a)
		}
		return cmp.Compare(a, b)
	})
	return order
}
