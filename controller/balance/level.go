package balance

import (
	"cmp"
	"slices"
)

func (l *layout) levelReplicas(movable func(p int, id int32) bool) {
	copies := func(p int, id int32) int {
		if l.isCopy(p, id) {
			return 1
		}
		return 0
	}
	v := leveller{
		brokers: l.brokers, load: l.load, partitions: len(l.now), apply: l.move,
		allowed: func(p int, from, to int32) bool {
			return l.mayMove(p, from, to) && movable(p, from)
		},
		// Few copies, then each topic spread out, then few bytes.
		compare: func(p, q int, from, to int32) int {
			return cmp.Or(
				cmp.Compare(copies(p, to)-copies(p, from), copies(q, to)-copies(q, from)),
				cmp.Compare(l.topicLoad[p][to]-l.topicLoad[p][from], l.topicLoad[q][to]-l.topicLoad[q][from]),
				cmp.Compare(l.before[p].Bytes, l.before[q].Bytes))
		},
	}
	v.run()
}

func (l *layout) levelLeaders(movable func(p int) bool) {
	type topicLeader struct {
		topic string
		id    int32
	}
	leads, leadsInTopic := map[int32]int{}, map[topicLeader]int{}
	count := func(p, change int) {
		leads[l.now[p][0]] += change
		leadsInTopic[topicLeader{l.before[p].Topic, l.now[p][0]}] += change
	}
	for p := range l.now {
		count(p, 1)
	}
	surplus := func(p int, from, to int32) int {
		return leadsInTopic[topicLeader{l.before[p].Topic, from}] - leadsInTopic[topicLeader{l.before[p].Topic, to}]
	}
	v := leveller{
		brokers: l.brokers, load: leads, partitions: len(l.now),
		allowed: func(p int, from, to int32) bool {
			return l.now[p][0] == from && slices.Contains(l.now[p], to) && movable(p)
		},
		compare: func(p, q int, from, to int32) int { return surplus(q, from, to) - surplus(p, from, to) },
		apply: func(p int, from, to int32) {
			count(p, -1)
			l.now[p][slices.Index(l.now[p], to)] = from
			l.now[p][0] = to
			count(p, 1)
		},
	}
	v.run()
}

// A leveller hands load from the busiest brokers to those with at least two less.
// Where no partition can go directly, it goes through a chain of brokers, whose loads stay as they are.
type leveller struct {
	brokers    []int32
	load       map[int32]int
	partitions int
	allowed    func(p int, from, to int32) bool
	// compare puts the better of two allowed partitions first.
	compare func(p, q int, from, to int32) int
	// apply also updates load.
	apply func(p int, from, to int32)
	// cursor is where the last search ended, so that all partitions get their turn.
	cursor int
	// blocked holds the pairs of brokers between which nothing could go, which is slow to find out.
	blocked map[[2]int32]bool
}

// candidatesMax bounds the choice for one step, which keeps large clusters quick to plan.
const candidatesMax = 256

type step struct {
	p        int
	from, to int32
}

// run ends because every chain lowers the sum of the loads' squares.
func (v *leveller) run() {
	for moved := true; moved; { // moves may have opened a way that was blocked
		moved, v.blocked = false, map[[2]int32]bool{}
		for chain := v.nextChain(); chain != nil; chain = v.nextChain() {
			moved = true
			for _, s := range chain {
				v.apply(s.p, s.from, s.to)
			}
		}
	}
}

func (v *leveller) nextChain() []step {
	idlestFirst := byLoad(v.brokers, v.load)
	for _, source := range slices.Backward(idlestFirst) {
		if v.load[source]-v.load[idlestFirst[0]] < 2 {
			break
		}
		if chain := v.shortestChain(source, idlestFirst); chain != nil {
			return chain
		}
	}
	return nil
}

func (v *leveller) shortestChain(source int32, idlestFirst []int32) []step {
	chains := map[int32][]step{source: nil}
	for queue := []int32{source}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, to := range idlestFirst {
			if _, reached := chains[to]; reached || v.blocked[[2]int32{from, to}] {
				continue
			}
			p := v.best(from, to, chains[from])
			if p < 0 {
				v.blocked[[2]int32{from, to}] = len(chains[from]) == 0
				continue
			}
			chains[to] = append(slices.Clip(chains[from]), step{p, from, to})
			if v.load[source]-v.load[to] >= 2 {
				return chains[to]
			}
			queue = append(queue, to)
		}
	}
	return nil
}

// best returns -1 if no partition can go. One that the chain already moves cannot.
func (v *leveller) best(from, to int32, chain []step) int {
	best, seen := -1, 0
	for range v.partitions {
		v.cursor = (v.cursor + 1) % v.partitions
		p := v.cursor
		if !v.allowed(p, from, to) || slices.ContainsFunc(chain, func(s step) bool { return s.p == p }) {
			continue
		}
		if best < 0 || v.compare(p, best, from, to) < 0 {
			best = p
		}
		if seen++; seen == candidatesMax {
			break
		}
	}
	return best
}

func byLoad(ids []int32, load map[int32]int) []int32 {
	return slices.SortedStableFunc(slices.Values(ids), func(a, b int32) int { return load[a] - load[b] })
}
