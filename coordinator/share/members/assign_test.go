package members

import (
	"slices"
	"testing"

	"sazava/coordinator/group/assignor"
	"sazava/internal/metadata"
)

func partitionsOf(count int32) func(string) assignor.Set {
	return func(topic string) (set assignor.Set) {
		for index := range count {
			set = append(set, assignor.Partition{Topic: metadata.TopicID{topic[0]}, Index: index})
		}
		return set
	}
}

func TestPartitionsAreSharedEvenlyAsMembersJoin(t *testing.T) {
	for partitions := int32(1); partitions <= 12; partitions++ {
		var subscribers []subscriber
		for members := 1; members <= 30; members++ {
			subscribers = append(subscribers, subscriber{topics: []string{"t"}})
			holders, loads := make([]int, partitions), []int{}
			for i, set := range assign(subscribers, partitionsOf(partitions)) {
				subscribers[i].previous, loads = set, append(loads, len(set))
				for _, p := range set {
					holders[p.Index]++
				}
			}
			want := (members + int(partitions) - 1) / int(partitions)
			if slices.Min(holders) != want || slices.Max(holders) != want || slices.Min(loads) == 0 || slices.Max(loads) > slices.Min(loads)+1 {
				t.Fatalf("%d members have %v of %d partitions, which have %v members", members, loads, partitions, holders)
			}
			for i, set := range assign(subscribers, partitionsOf(partitions)) {
				if !slices.Equal(set, subscribers[i].previous) {
					t.Fatalf("with no change, member %d of %d went from %v to %v", i, members, subscribers[i].previous, set)
				}
			}
		}
	}
}

func TestAMemberGetsOnlyItsOwnTopics(t *testing.T) {
	got := assign([]subscriber{{topics: []string{"a", "b"}}, {topics: []string{"b"}}, {}}, partitionsOf(1))
	a, b := partitionsOf(1)("a"), partitionsOf(1)("b")
	if !slices.Equal(got[0], slices.Concat(a, b)) || !slices.Equal(got[1], b) || len(got[2]) > 0 {
		t.Errorf("got %v", got)
	}
}
