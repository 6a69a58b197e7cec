package producers

import (
	"cmp"
	"maps"
	"slices"
)

// producersMax bounds the producers that clients can make one log remember.
const producersMax = 200_000

// An idleList has the producers that may be forgotten, which is all with no open
// transaction. Its order is the log's, so that replicas forget the same ones.
type idleList struct{ oldest, newest *producer }

func (l *idleList) push(p *producer) {
	p.older = l.newest
	if l.newest == nil {
		l.oldest = p
	} else {
		l.newest.newer = p
	}
	l.newest = p
}

// remove also takes a producer that is not in the list.
func (l *idleList) remove(p *producer) {
	if p.older != nil {
		p.older.newer = p.newer
	} else if l.oldest == p {
		l.oldest = p.newer
	}
	if p.newer != nil {
		p.newer.older = p.older
	} else if l.newest == p {
		l.newest = p.older
	}
	p.older, p.newer = nil, nil
}

func (s *State) forget(p *producer) {
	s.idle.remove(p)
	delete(s.producers, p.id)
}

// isFull reports whether every producer that the log has room for is in a transaction.
func (s *State) isFull() bool { return len(s.producers) >= producersMax && s.idle.oldest == nil }

// touch follows a write, and makes room at the cost of the producer that has been idle longest.
func (s *State) touch(p *producer) {
	s.idle.remove(p)
	for len(s.producers) > producersMax && s.idle.oldest != nil {
		s.forget(s.idle.oldest)
	}
	if p.transactionStart == none {
		s.idle.push(p)
	}
}

// listIdle fills the list from a snapshot's producers.
func (s *State) listIdle() {
	for _, p := range slices.SortedFunc(maps.Values(s.producers), func(a, b *producer) int {
		return cmp.Or(cmp.Compare(a.last().lastOffset, b.last().lastOffset), cmp.Compare(a.id, b.id))
	}) {
		if p.transactionStart == none {
			s.idle.push(p)
		}
	}
}

// dropOlderVerifications makes room for a guard. Those that go were never used, and their writes would be refused.
func (s *State) dropOlderVerifications() {
	var sum int64
	for _, v := range s.verifications {
		sum += v.lastSeen
	}
	mean := sum / int64(len(s.verifications))
	maps.DeleteFunc(s.verifications, func(_ incarnation, v verification) bool { return v.lastSeen <= mean })
}
