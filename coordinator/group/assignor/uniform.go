package assignor

import (
	"cmp"
	"slices"
	"sort"

	"sazava/internal/metadata"
)

// assignUniformly leaves partitions where they were, deals out the rest, and
// then moves one at a time until no member holds a partition that a member with
// two fewer could take. Among equal subscriptions no balanced result moves fewer.
func assignUniformly(members []Member) []Set {
	b := newBalance(members)
	b.keepPrevious(members)
	b.dealUnowned()
	for moved := true; moved; {
		moved = b.level()
	}
	sets := make([]Set, len(members))
	for i, h := range b.holders {
		sets[i] = NewSet(h.partitions)
	}
	return sets
}

type balance struct {
	topics  map[metadata.TopicID]*dealtTopic
	holders []*holder
	// byLoad has the holders from the fewest partitions to the most.
	byLoad []*holder
}

type dealtTopic struct {
	Topic
	subscribers int
	owned       []bool
}

// An interest is the topics of one Subscription.
type interest struct {
	topics map[metadata.TopicID]bool
	size   int
}

type holder struct {
	interest *interest
	// partitions has the newly dealt ones last: they cost nothing to move again.
	partitions []Partition
	rank       int // in byLoad
}

func (h *holder) load() int { return len(h.partitions) }

func newBalance(members []Member) *balance {
	b := &balance{topics: map[metadata.TopicID]*dealtTopic{}}
	interests := map[*Subscription]*interest{}
	for _, m := range members {
		if interests[m.Subscription] == nil {
			interests[m.Subscription] = &interest{topics: map[metadata.TopicID]bool{}}
		}
		interests[m.Subscription].size++
		b.holders = append(b.holders, &holder{interest: interests[m.Subscription]})
	}
	for subscription, in := range interests {
		for _, topic := range subscription.Topics {
			if b.topics[topic.ID] == nil {
				b.topics[topic.ID] = &dealtTopic{Topic: topic, owned: make([]bool, topic.Partitions)}
			}
			b.topics[topic.ID].subscribers += in.size
			in.topics[topic.ID] = true
		}
	}
	return b
}

func (b *balance) keepPrevious(members []Member) {
	for i, h := range b.holders {
		h.partitions = make([]Partition, 0, len(members[i].Previous))
		for _, p := range members[i].Previous {
			if topic := b.topics[p.Topic]; h.interest.topics[p.Topic] && p.Index < topic.Partitions && !topic.owned[p.Index] {
				topic.owned[p.Index] = true
				h.partitions = append(h.partitions, p)
			}
		}
	}
	b.byLoad = slices.Clone(b.holders)
	slices.SortStableFunc(b.byLoad, func(x, y *holder) int { return cmp.Compare(x.load(), y.load()) })
	for rank, h := range b.byLoad {
		h.rank = rank
	}
}

// dealUnowned starts with the topics that leave the least choice.
func (b *balance) dealUnowned() {
	topics := make([]*dealtTopic, 0, len(b.topics))
	for _, topic := range b.topics {
		topics = append(topics, topic)
	}
	slices.SortFunc(topics, func(x, y *dealtTopic) int {
		return cmp.Or(cmp.Compare(x.subscribers, y.subscribers), slices.Compare(x.ID[:], y.ID[:]))
	})
	for _, topic := range topics {
		for index, owned := range topic.owned {
			if !owned {
				lightest := slices.IndexFunc(b.byLoad, func(h *holder) bool { return h.interest.topics[topic.ID] })
				b.give(b.byLoad[lightest], Partition{topic.ID, int32(index)})
			}
		}
	}
}

// level relieves the heaviest holder that can be relieved, over and over, and
// reports whether anything moved: that may have made room for one it passed over.
func (b *balance) level() (moved bool) {
	passed := make(map[*holder]bool, len(b.holders))
	for rank := len(b.byLoad) - 1; rank > 0; rank-- {
		switch h := b.byLoad[rank]; {
		case passed[h]:
		case b.relieve(h):
			moved, rank = true, len(b.byLoad)
		default:
			passed[h] = true
		}
	}
	return moved
}

// relieve moves one partition to the lightest holder that can take one.
func (b *balance) relieve(giver *holder) bool {
	var refused *interest
	for _, taker := range b.byLoad {
		if taker.load()+2 > giver.load() {
			break
		}
		if taker.interest == refused {
			continue
		}
		for i, p := range slices.Backward(giver.partitions) {
			if taker.interest.topics[p.Topic] {
				b.take(giver, i)
				b.give(taker, p)
				return true
			}
		}
		refused = taker.interest
	}
	return false
}

// give and take keep byLoad sorted by first moving the holder to the edge of its equals.
func (b *balance) give(h *holder, p Partition) {
	b.moveTo(h, b.firstWith(h.load()+1)-1)
	h.partitions = append(h.partitions, p)
}

func (b *balance) take(h *holder, i int) {
	b.moveTo(h, b.firstWith(h.load()))
	h.partitions = slices.Delete(h.partitions, i, i+1)
}

func (b *balance) firstWith(load int) int {
	return sort.Search(len(b.byLoad), func(i int) bool { return b.byLoad[i].load() >= load })
}

func (b *balance) moveTo(h *holder, rank int) {
	other := b.byLoad[rank]
	b.byLoad[h.rank], b.byLoad[rank] = other, h
	other.rank, h.rank = h.rank, rank
}
