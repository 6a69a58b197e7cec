package assignor

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// drawMembers gives the members previous partitions at random, some of which no longer exist.
func drawMembers(t *rapid.T, subscriptionsMax int) []Member {
	topics := make([]Topic, rapid.IntRange(1, 5).Draw(t, "topics"))
	for i := range topics {
		topics[i] = Topic{ID: [16]byte{byte(i)}, Partitions: rapid.Int32Range(1, 12).Draw(t, "partitions")}
	}
	subscriptions := make([]*Subscription, rapid.IntRange(1, subscriptionsMax).Draw(t, "subscriptions"))
	for i := range subscriptions {
		subscriptions[i] = &Subscription{rapid.SliceOfDistinct(rapid.SampledFrom(topics), rapid.ID).Draw(t, "subscribed")}
	}
	members := make([]Member, rapid.IntRange(1, 8).Draw(t, "members"))
	for i := range members {
		members[i].Subscription = rapid.SampledFrom(subscriptions).Draw(t, "subscription")
	}
	for _, topic := range topics {
		for index := range topic.Partitions + 1 {
			if i := rapid.IntRange(0, len(members)).Draw(t, "owner"); i < len(members) {
				members[i].Previous = append(members[i].Previous, Partition{topic.ID, index})
			}
		}
	}
	return members
}

func (m Member) wants(p Partition) bool {
	return slices.ContainsFunc(m.Subscription.Topics, func(topic Topic) bool { return topic.ID == p.Topic && p.Index < topic.Partitions })
}

func TestEachPartitionGoesToOneSubscriberAndStays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name, members := rapid.SampledFrom([]string{"range", "uniform"}).Draw(t, "assignor"), drawMembers(t, 4)
		sets, owners := Assign(name, members), map[Partition]int{}
		for i, set := range sets {
			members[i].Previous = set
			for _, p := range set {
				if owners[p]++; !members[i].wants(p) {
					t.Fatalf("member %d does not subscribe to %v", i, p)
				}
			}
		}
		for _, member := range members {
			for _, topic := range member.Subscription.Topics {
				for index := range topic.Partitions {
					if n := owners[Partition{topic.ID, index}]; n != 1 {
						t.Fatalf("partition %d of %v has %d owners", index, topic, n)
					}
				}
			}
		}
		if again := Assign(name, members); !slices.EqualFunc(again, sets, slices.Equal) {
			t.Fatalf("with no change %v became %v", sets, again)
		}
	})
}

func TestUniformLeavesNoMoveThatWouldLevel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := drawMembers(t, 4)
		sets := Assign("uniform", members)
		for _, heavy := range sets {
			for i, light := range sets {
				if len(heavy) >= len(light)+2 && slices.ContainsFunc(heavy, members[i].wants) {
					t.Fatalf("member %d has %d partitions and could take one of %v", i, len(light), heavy)
				}
			}
		}
	})
}

func TestUniformMovesTheFewestAmongEqualSubscriptions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := drawMembers(t, 1)
		var total, kept, keepable, aboveShare int
		for i, set := range Assign("uniform", members) {
			total, kept = total+len(set), kept+len(set.Where(members[i].Previous.Has))
		}
		share, spare := total/len(members), total%len(members)
		for _, member := range members {
			valid := len(member.Previous.Where(member.wants))
			if keepable += min(valid, share); valid > share {
				aboveShare++
			}
		}
		if keepable += min(aboveShare, spare); kept != keepable {
			t.Fatalf("%d partitions stayed, and %d could have", kept, keepable)
		}
	})
}

func TestRangeCutsTopicsAlikeWithStaticMembersFirst(t *testing.T) {
	both := &Subscription{[]Topic{{ID: [16]byte{1}, Partitions: 5}, {ID: [16]byte{2}, Partitions: 5}}}
	var got []string
	for _, set := range Assign("range", []Member{{Subscription: both}, {InstanceID: "b", Subscription: both}, {InstanceID: "a", Subscription: both}}) {
		for _, indexes := range set.ByTopic() {
			got = append(got, fmt.Sprint(indexes))
		}
	}
	if want := []string{"[4]", "[4]", "[2 3]", "[2 3]", "[0 1]", "[0 1]"}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
