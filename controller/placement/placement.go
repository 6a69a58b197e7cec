// Package placement chooses the brokers of new replicas.
//
// # Invariants
//
//   - Nothing here does I/O or is random: an image decides its placements.
//   - A partition's replicas are on different brokers, and on as many racks as
//     the ready brokers allow.
//   - The first replica is on a ready broker. One that is down gets a replica
//     only when too few are ready, and one that is cordoned gets none.
package placement

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// MaxReplicas keeps the guards of one partition's change within a transaction.
const MaxReplicas = 32

// A Placer places partitions one topic after another, levelling the load as it goes.
type Placer struct {
	// ready alternates between racks.
	ready, down []*metadata.KnownBroker
	// leaders counts preferred leaders by broker.
	leaders    map[int32]int
	partitions int
}

// New returns a Placer that knows the load in image.
func New(image *metadata.Image) *Placer {
	p := &Placer{leaders: map[int32]int{}}
	p.ready, p.down = split(image)
	for topic := range image.Topics() {
		for _, partition := range topic.Partitions {
			p.Count(partition.Replicas)
		}
	}
	return p
}

// Count adds partitions to the load.
func (p *Placer) Count(assignment ...[]int32) {
	for _, replicas := range assignment {
		p.leaders[replicas[0]]++
		p.partitions++
	}
}

// Partitions returns how many have been counted.
func (p *Placer) Partitions() int { return p.partitions }

// Place returns the replicas of count partitions. It does not Count them.
func (p *Placer) Place(count, factor int) ([][]int32, error) {
	n := len(p.ready)
	switch {
	case n == 0:
		return nil, kafkaerr.New(kerr.InvalidReplicationFactor, "no broker is ready and takes new replicas")
	case factor > n+len(p.down):
		return nil, kafkaerr.New(kerr.InvalidReplicationFactor, "replication factor %d needs more brokers than the %d of this cluster that take new replicas", factor, n+len(p.down))
	case factor > MaxReplicas:
		return nil, kafkaerr.New(kerr.InvalidReplicationFactor, "replication factor %d is above the limit of %d", factor, MaxReplicas)
	}
	start := p.start(count)
	assignment := make([][]int32, count)
	for i := range assignment {
		ring := rotated(p.ready, start+i)
		// Each lap starts the followers one broker on, so that one broker's leaders fail over to many.
		chosen := extend(ring[:1:1], rotated(ring[1:], p.partitions/n+i/n), factor)
		assignment[i] = ids(extend(chosen, rotated(p.down, i), factor))
	}
	return assignment, nil
}

// start gives the partitions beyond whole laps to the brokers that lead least.
// Among equals it carries on where the last topic ended, which leaves no gaps.
func (p *Placer) start(count int) int {
	ranks := make([][]int, len(p.ready))
	for start := range ranks {
		ring, load := rotated(p.ready, start), 0
		for _, b := range ring[:count%len(ring)] {
			load += p.leaders[b.ID]
		}
		ranks[start] = []int{load, p.leaders[ring[0].ID], -p.leaders[ring[len(ring)-1].ID], start}
	}
	best := slices.MinFunc(ranks, slices.Compare)
	return best[len(best)-1]
}

// Widen returns replicas with ready brokers added, up to factor, in an order
// that spreads the preferred leaders of a topic's partitions.
func Widen(image *metadata.Image, replicas []int32, index, factor int) []int32 {
	ready, _ := split(image)
	holds := func(b *metadata.KnownBroker) bool { return slices.Contains(replicas, b.ID) }
	var chosen []*metadata.KnownBroker
	for _, b := range image.KnownBrokers() {
		if holds(b) {
			chosen = append(chosen, b)
		}
	}
	held := len(chosen)
	chosen = extend(chosen, rotated(slices.DeleteFunc(ready, holds), index), held+factor-len(replicas))
	if len(chosen) == held {
		return replicas
	}
	return rotated(slices.Sorted(slices.Values(slices.Concat(replicas, ids(chosen[held:])))), index)
}

// Check vets the replicas that an operator chose for a new partition.
func Check(image *metadata.Image, replicas []int32) error { return CheckMove(image, nil, replicas) }

// CheckMove is Check for a partition that has replicas already.
func CheckMove(image *metadata.Image, present, replicas []int32) error {
	if len(replicas) == 0 || len(replicas) > MaxReplicas {
		return kafkaerr.New(kerr.InvalidReplicaAssignment, "a partition has 1 to %d replicas, not %d", MaxReplicas, len(replicas))
	}
	for i, id := range replicas {
		if image.KnownBroker(id) == nil {
			return kafkaerr.New(kerr.InvalidReplicaAssignment, "replicas %v name broker %d, which is not in this cluster", replicas, id)
		}
		if image.IsCordoned(id) && !slices.Contains(present, id) {
			return kafkaerr.New(kerr.InvalidReplicaAssignment, "replicas %v name broker %d, whose log directories are all cordoned", replicas, id)
		}
		if slices.Contains(replicas[:i], id) {
			return kafkaerr.New(kerr.InvalidReplicaAssignment, "replicas %v name broker %d twice", replicas, id)
		}
	}
	return nil
}

// extend adds candidates until chosen has factor brokers, taking each time the
// first whose rack is used least.
func extend(chosen, candidates []*metadata.KnownBroker, factor int) []*metadata.KnownBroker {
	for len(chosen) < factor && len(candidates) > 0 {
		next := slices.MinFunc(candidates, func(a, b *metadata.KnownBroker) int {
			return cmp.Compare(onRack(chosen, a.Rack), onRack(chosen, b.Rack))
		})
		chosen = append(chosen, next)
		candidates = slices.DeleteFunc(candidates, func(b *metadata.KnownBroker) bool { return b == next })
	}
	return chosen
}

func split(image *metadata.Image) (ready, down []*metadata.KnownBroker) {
	rank := map[int32]int{} // within the broker's rack
	for _, b := range image.KnownBrokers() {
		if image.IsCordoned(b.ID) {
			continue
		}
		if image.Broker(b.ID).IsReady() {
			rank[b.ID] = onRack(ready, b.Rack)
			ready = append(ready, b)
		} else {
			down = append(down, b)
		}
	}
	slices.SortFunc(ready, func(a, b *metadata.KnownBroker) int {
		return cmp.Or(cmp.Compare(rank[a.ID], rank[b.ID]), cmp.Compare(a.Rack, b.Rack))
	})
	return ready, down
}

func onRack(brokers []*metadata.KnownBroker, rack string) int {
	count := 0
	for _, b := range brokers {
		if b.Rack == rack {
			count++
		}
	}
	return count
}

// rotated returns a copy of items that starts at an index, which wraps.
func rotated[T any](items []T, by int) []T {
	by %= max(len(items), 1)
	return slices.Concat(items[by:], items[:by])
}

func ids(brokers []*metadata.KnownBroker) []int32 {
	ids := make([]int32, len(brokers))
	for i, b := range brokers {
		ids[i] = b.ID
	}
	return ids
}
