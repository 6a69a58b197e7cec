package members

import (
	"fmt"
	"maps"
	"slices"

	"sazava/coordinator/group/assignor"
)

// Assignor is the name of the only one there is.
const Assignor = "simple"

type subscriber struct {
	topics   []string
	previous assignor.Set
}

// assign returns each subscriber's partitions. Topics that have the same subscribers are shared out together.
func assign(subscribers []subscriber, partitionsOf func(topic string) assignor.Set) []assignor.Set {
	byTopic := map[string][]int{}
	for i, s := range subscribers {
		for _, topic := range s.topics {
			byTopic[topic] = append(byTopic[topic], i)
		}
	}
	pools := map[string]*pool{}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		key := fmt.Sprint(byTopic[topic])
		if pools[key] == nil {
			pools[key] = &pool{members: byTopic[topic]}
		}
		pools[key].partitions = append(pools[key].partitions, partitionsOf(topic)...)
	}
	assigned := make([]assignor.Set, len(subscribers))
	for _, p := range pools { // in any order, since each set is sorted afterwards
		for i, partitions := range p.share(subscribers) {
			assigned[p.members[i]] = append(assigned[p.members[i]], partitions...)
		}
	}
	for i := range assigned {
		assigned[i] = assignor.NewSet(assigned[i])
	}
	return assigned
}

// A pool is partitions, and the positions of all who subscribe to them.
type pool struct {
	members    []int
	partitions []assignor.Partition
}

// share gives each partition to as few members as leave none idle, evenly, and keeps what it can.
func (p *pool) share(subscribers []subscriber) [][]assignor.Partition {
	held := make([][]assignor.Partition, len(p.members))
	if len(p.partitions) == 0 {
		return held
	}
	perPartition := (len(p.members) + len(p.partitions) - 1) / len(p.partitions)
	places := perPartition * len(p.partitions)
	quota, extra := places/len(p.members), places%len(p.members)
	holders := make(map[assignor.Partition][]int, len(p.partitions))
	for _, partition := range p.partitions {
		holders[partition] = nil
	}
	give := func(partition assignor.Partition, i int) {
		held[i], holders[partition] = append(held[i], partition), append(holders[partition], i)
	}
	keep := func(i, most int) {
		for _, partition := range subscribers[p.members[i]].previous {
			if have, exists := holders[partition]; exists && len(held[i]) < most && len(have) < perPartition && !slices.Contains(have, i) {
				give(partition, i)
			}
		}
	}
	for i := range held {
		keep(i, quota)
	}
	for i := 0; i < len(held) && extra > 0; i++ {
		keep(i, quota+1)
		extra -= max(len(held[i])-quota, 0)
	}
	for _, partition := range p.partitions {
		for len(holders[partition]) < perPartition {
			give(partition, leastLoaded(held, holders[partition]))
		}
	}
	return held
}

func leastLoaded(held [][]assignor.Partition, except []int) int {
	least := -1
	for i := range held {
		if (least < 0 || len(held[i]) < len(held[least])) && !slices.Contains(except, i) {
			least = i
		}
	}
	return least
}
