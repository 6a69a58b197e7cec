package balance

import (
	"cmp"
	"slices"
)

// A tolerance is how far two brokers' bytes may lie apart: a share of the mean, and at least so many.
type tolerance struct{ perMean, least int64 }

var (
	level = tolerance{10, 1 << 20}
	// uneven is wide, so that logs which grow and shrink by a segment set nothing moving.
	uneven = tolerance{4, 1 << 30}
)

// returnsMax bounds the small partitions that are tried in exchange for a large one.
const returnsMax = 8

// An exchange moves partition out to another broker, and back, unless that is -1, the other way.
type exchange struct {
	out, back int
	from, to  int32
}

// levelBytes keeps the counts of replicas level. It ends because each exchange lowers the sum of the bytes' squares.
func (l *layout) levelBytes(within tolerance) (moved bool) {
	for {
		e, ok := l.nextExchange(within)
		if !ok {
			return moved
		}
		moved = true
		l.move(e.out, e.from, e.to)
		if e.back >= 0 {
			l.move(e.back, e.to, e.from)
		}
	}
}

func (l *layout) nextExchange(within tolerance) (exchange, bool) {
	var total int64
	for _, id := range l.brokers {
		total += l.bytes[id]
	}
	lightestFirst := slices.SortedStableFunc(slices.Values(l.brokers), func(a, b int32) int { return cmp.Compare(l.bytes[a], l.bytes[b]) })
	for _, from := range slices.Backward(lightestFirst) {
		for _, to := range lightestFirst {
			if l.bytes[from]-l.bytes[to] <= max(total/int64(len(l.brokers))/within.perMean, within.least) {
				break
			}
			if e, ok := l.bestExchange(from, to); ok {
				return e, true
			}
		}
	}
	return exchange{}, false
}

// bestExchange narrows the gap the most, and by at least a tenth of what it copies.
func (l *layout) bestExchange(from, to int32) (best exchange, ok bool) {
	var returns []int
	if l.load[from] > l.load[to] {
		returns = append(returns, -1)
	}
	for _, p := range l.smallestFirst {
		if len(returns) < returnsMax && !l.before[p].Pinned && l.mayMove(p, to, from) {
			returns = append(returns, p)
		}
	}
	gap, bestGain := l.bytes[from]-l.bytes[to], int64(0)
	for out, p := range l.before {
		if p.Pinned || !l.mayMove(out, from, to) {
			continue
		}
		for _, back := range returns {
			var backBytes int64
			if back >= 0 {
				backBytes = l.before[back].Bytes
			}
			if gain := min(p.Bytes-backBytes, gap-(p.Bytes-backBytes)); gain > bestGain && gain >= (p.Bytes+backBytes)/10 {
				best, bestGain, ok = exchange{out, back, from, to}, gain, true
			}
		}
	}
	return best, ok
}
