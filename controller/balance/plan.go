// Package balance decides where the replicas of partitions should be. It does no I/O.
//
// # Invariants
//
//   - A partition keeps its number of replicas, except in Resize, and has each on another broker.
//   - Racks come first, then level replica counts, then level bytes, then level leader counts.
//   - Levelling leaders only reorders replicas, and copies nothing.
//   - The same input gives the same plan, and planning its result changes nothing.
package balance

import (
	"cmp"
	"fmt"
	"slices"
)

// A Broker may be given replicas. Brokers with no rack count as one rack.
type Broker struct {
	ID   int32
	Rack string
	// Cordoned keeps what it has, and is given nothing.
	Cordoned bool
}

// A Partition's first replica is its preferred leader.
type Partition struct {
	Topic    string
	Index    int32
	Replicas []int32
	Bytes    int64
	// Pinned is not moved for the sake of bytes.
	Pinned bool
}

// A Move gives a partition new replicas, or a new order of them.
type Move struct {
	Topic string  `json:"topic"`
	Index int32   `json:"partition"`
	From  []int32 `json:"from"`
	To    []int32 `json:"to"`
	// Bytes is what has to be copied.
	Bytes int64 `json:"bytes"`
}

// Added returns the brokers that get a copy.
func (m Move) Added() []int32 {
	return slices.DeleteFunc(slices.Clone(m.To), func(id int32) bool { return slices.Contains(m.From, id) })
}

// Rebalance spreads all partitions over the brokers, and off any other.
func Rebalance(brokers []Broker, partitions []Partition) ([]Move, error) {
	l := newLayout(brokers, partitions)
	if err := l.evict(func(id int32) bool { _, stays := l.rack[id]; return !stays }); err != nil {
		return nil, err
	}
	l.levelAll(level)
	return l.moves(), nil
}

// Upkeep is Rebalance for a cluster that is looked at again and again. It moves nothing for the
// sake of bytes until they are far from level, and then goes on until they are close.
func Upkeep(brokers []Broker, partitions []Partition) []Move {
	l := newLayout(brokers, partitions)
	l.levelAll(uneven)
	return l.moves()
}

func (l *layout) levelAll(trigger tolerance) {
	l.spreadOverRacks()
	for within, again := trigger, true; again; within = level {
		l.levelReplicas(func(int, int32) bool { return true })
		again = l.levelBytes(within)
	}
	l.levelLeaders(func(int) bool { return true })
}

// Repair is Drain for as many replicas as have somewhere to go.
func Repair(brokers []Broker, partitions []Partition, dead []int32) []Move {
	l := newLayout(brokers, partitions)
	_ = l.evict(func(id int32) bool { return slices.Contains(dead, id) }) // The rest stay.
	return l.levelCopies()
}

// Drain moves the replicas of the leaving brokers to the given ones, and no other replica.
func Drain(brokers []Broker, partitions []Partition, leaving []int32) ([]Move, error) {
	l := newLayout(brokers, partitions)
	if err := l.evict(func(id int32) bool { return slices.Contains(leaving, id) }); err != nil {
		return nil, err
	}
	return l.levelCopies(), nil
}

// levelCopies spreads the new replicas, and touches no other.
func (l *layout) levelCopies() []Move {
	l.levelReplicas(l.isCopy)
	l.levelLeaders(func(p int) bool { return slices.ContainsFunc(l.now[p], func(id int32) bool { return l.isCopy(p, id) }) })
	return l.moves()
}

// A layout is a plan in the making. Partitions go by their position in before.
type layout struct {
	brokers       []int32
	rack          map[int32]string
	before        []Partition
	now           [][]int32
	load          map[int32]int
	bytes         map[int32]int64
	smallestFirst []int
	// topicLoad holds, for each partition, the load of its topic alone.
	topicLoad []map[int32]int
}

func newLayout(brokers []Broker, partitions []Partition) *layout {
	l := &layout{rack: map[int32]string{}, before: partitions, load: map[int32]int{}, bytes: map[int32]int64{}}
	for _, b := range brokers {
		l.rack[b.ID] = b.Rack
		if !b.Cordoned {
			l.brokers = append(l.brokers, b.ID)
		}
	}
	slices.Sort(l.brokers)
	byTopic := map[string]map[int32]int{}
	for _, p := range partitions {
		if byTopic[p.Topic] == nil {
			byTopic[p.Topic] = map[int32]int{}
		}
		l.now, l.topicLoad = append(l.now, slices.Clone(p.Replicas)), append(l.topicLoad, byTopic[p.Topic])
		for _, id := range p.Replicas {
			l.load[id]++
			l.bytes[id] += p.Bytes
			byTopic[p.Topic][id]++
		}
		l.smallestFirst = append(l.smallestFirst, len(l.smallestFirst))
	}
	slices.SortStableFunc(l.smallestFirst, func(p, q int) int { return cmp.Compare(partitions[p].Bytes, partitions[q].Bytes) })
	return l
}

func (l *layout) isCopy(p int, id int32) bool { return !slices.Contains(l.before[p].Replicas, id) }

func (l *layout) move(p int, from, to int32) {
	l.now[p][slices.Index(l.now[p], from)] = to
	l.load[from]--
	l.load[to]++
	l.bytes[from] -= l.before[p].Bytes
	l.bytes[to] += l.before[p].Bytes
	l.topicLoad[p][from]--
	l.topicLoad[p][to]++
}

// mayMove never takes a replica to a rack that has one from a rack that has no other.
func (l *layout) mayMove(p int, from, to int32) bool {
	return slices.Contains(l.now[p], from) && !slices.Contains(l.now[p], to) && (l.rackMates(p, to, from) == 0 || l.rackMates(p, from, from) > 0)
}

// rackMates counts the replicas in a broker's rack, leaving one out.
func (l *layout) rackMates(p int, of, without int32) int {
	mates := 0
	for _, id := range l.now[p] {
		if rack, known := l.rack[id]; known && id != without && rack == l.rack[of] {
			mates++
		}
	}
	return mates
}

// bestHome returns the broker that should take over a replica.
func (l *layout) bestHome(p int, from int32) (int32, bool) {
	free := slices.DeleteFunc(slices.Clone(l.brokers), func(id int32) bool { return slices.Contains(l.now[p], id) })
	if len(free) == 0 {
		return 0, false
	}
	return slices.MinFunc(free, func(a, b int32) int {
		return cmp.Or(l.rackMates(p, a, from)-l.rackMates(p, b, from), l.load[a]-l.load[b], l.topicLoad[p][a]-l.topicLoad[p][b], cmp.Compare(l.bytes[a], l.bytes[b]))
	}), true
}

// evict goes on after a replica that has nowhere to go, and returns an error for the first.
func (l *layout) evict(leaves func(id int32) bool) (err error) {
	for p, partition := range l.before {
		for _, from := range partition.Replicas {
			if !leaves(from) {
				continue
			}
			if to, ok := l.bestHome(p, from); ok {
				l.move(p, from, to)
			} else if err == nil {
				err = fmt.Errorf("%s-%d has %d replicas, and too few brokers would be left for them", partition.Topic, partition.Index, len(partition.Replicas))
			}
		}
	}
	return err
}

// spreadOverRacks moves replicas that share a rack to racks that have none.
func (l *layout) spreadOverRacks() {
	for p := range l.now {
		for _, from := range slices.Backward(byLoad(l.now[p], l.load)) {
			if to, ok := l.bestHome(p, from); ok && slices.Contains(l.brokers, from) && l.rackMates(p, from, from) > 0 && l.rackMates(p, to, from) == 0 {
				l.move(p, from, to)
			}
		}
	}
}

func (l *layout) moves() []Move {
	moves := []Move{}
	for p, partition := range l.before {
		if !slices.Equal(partition.Replicas, l.now[p]) {
			m := Move{Topic: partition.Topic, Index: partition.Index, From: partition.Replicas, To: l.now[p]}
			m.Bytes = partition.Bytes * int64(len(m.Added()))
			moves = append(moves, m)
		}
	}
	return moves
}
