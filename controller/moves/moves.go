// Package moves decides which replicas the controller moves by itself, and when a planned move begins.
//
// # Invariants
//
//   - Nothing here does I/O or reads a clock.
//   - A plan is stored with its partitions, so any controller carries it on.
//   - A repair needs a leader to copy from, and a majority of the brokers up: otherwise it may be the controller that is cut off.
//   - No copy is planned onto a broker that is known to lack the room for it.
//   - Balancing waits until nothing moves, and every broker has been up for a whole interval.
package moves

import (
	"maps"
	"slices"
	"time"

	"sazava/controller/balance"
	"sazava/controller/transition"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// restIntervals is how many intervals a partition that was moved stays where it is, whatever its size does.
const restIntervals = 12

// Due returns the planned moves that are to begin. One that cannot go on, for want of a broker, holds no other up.
func Due(image *metadata.Image) (due []metadata.TopicPartition) {
	var running int32
	for _, p := range all(image) {
		if len(p.Adding) > 0 && canGoOn(image, p, p.Adding) {
			running++
		}
	}
	for name, p := range all(image) {
		added := slices.DeleteFunc(slices.Clone(p.Planned), func(id int32) bool { return slices.Contains(p.Replicas, id) })
		switch {
		case p.Planned == nil:
		case slices.ContainsFunc(added, func(id int32) bool { return image.KnownBroker(id) == nil }):
			due = append(due, name) // which drops the plan
		case running < p.MoveBatch && canGoOn(image, p, added):
			due, running = append(due, name), running+1
		}
	}
	return due
}

func canGoOn(image *metadata.Image, p *metadata.Partition, added []int32) bool {
	return p.Leader != metadata.NoLeader && !slices.ContainsFunc(added, func(id int32) bool { return !image.Broker(id).IsReady() })
}

func all(image *metadata.Image) func(func(metadata.TopicPartition, *metadata.Partition) bool) {
	return func(yield func(metadata.TopicPartition, *metadata.Partition) bool) {
		for topic := range image.Topics() {
			for i, p := range topic.Partitions {
				if !yield(metadata.TopicPartition{Topic: topic.Name, Partition: int32(i)}, p) {
					return
				}
			}
		}
	}
}

// A Watch is what one controller has seen. A new controller's starts afresh, and so only waits longer.
type Watch struct {
	downSince map[int32]time.Time
	// steadySince is when the brokers last changed, or the balance was last looked at.
	steadySince time.Time
	brokers     []*metadata.Broker
	movedAt     map[metadata.TopicPartition]time.Time
}

// Observe takes an image before Dead or BalanceDue is asked about it.
func (w *Watch) Observe(image *metadata.Image, now time.Time) {
	if w.downSince == nil || !slices.Equal(w.brokers, image.Brokers()) {
		w.brokers, w.steadySince = image.Brokers(), now
	}
	down := map[int32]time.Time{}
	for _, known := range image.KnownBrokers() {
		if since, was := w.downSince[known.ID]; image.Broker(known.ID) != nil {
			continue
		} else if was {
			down[known.ID] = since
		} else {
			down[known.ID] = now
		}
	}
	w.downSince = down
}

// Dead returns the brokers whose replicas are to be rebuilt elsewhere.
func (w *Watch) Dead(image *metadata.Image, s settings.Moves, now time.Time) (dead []int32) {
	// A broker that has been replaced counts no more.
	holders := map[int32]bool{}
	for _, id := range slices.Sorted(maps.Keys(w.downSince)) {
		if s.AutoRepairDelay >= 0 && now.Sub(w.downSince[id]) >= s.AutoRepairDelay {
			dead = append(dead, id)
		}
	}
	if len(dead) == 0 {
		return nil
	}
	for _, p := range all(image) {
		for _, id := range transition.Intended(p) {
			if image.Broker(id) == nil {
				holders[id] = true
			}
		}
	}
	if len(holders) >= len(image.Brokers()) {
		return nil
	}
	return slices.DeleteFunc(dead, func(id int32) bool { return !holders[id] })
}

// Repair moves what it can off dead brokers. It also returns the brokers that it passed over for their lack of room.
func Repair(image *metadata.Image, dead []int32, usage Usage) (planned []balance.Move, short []int32) {
	brokers, partitions := layout(image, usage.Sizes, nil)
	room, positions := usage.roomLeft(image), map[metadata.TopicPartition]int{}
	for i, p := range partitions {
		positions[metadata.TopicPartition{Topic: p.Topic, Partition: p.Index}] = i
	}
	for again := true; again; {
		again = false
		for _, m := range balance.Repair(brokers, partitions, dead) {
			name := metadata.TopicPartition{Topic: m.Topic, Partition: m.Index}
			i, unplanned := positions[name]
			if !unplanned || image.Partition(m.Topic, m.Index).Leader == metadata.NoLeader {
				continue
			}
			if id, fits := room.take(m.Added(), usage.Sizes[name]); fits {
				planned, partitions[i].Replicas = append(planned, m), m.To
				delete(positions, name)
			} else if !slices.Contains(short, id) {
				short, again = append(short, id), true
			}
		}
		for i, b := range brokers {
			brokers[i].Cordoned = b.Cordoned || slices.Contains(short, b.ID)
		}
	}
	return planned, short
}

// BalanceDue reports whether to call Balance, at most once in an interval.
func (w *Watch) BalanceDue(image *metadata.Image, s settings.Moves, now time.Time) bool {
	if !s.AutoBalanceEnable || now.Sub(w.steadySince) < s.AutoBalanceInterval {
		return false
	}
	w.steadySince = now
	for _, p := range all(image) {
		if p.IsReassigning() || p.Planned != nil || len(p.ISR) < len(p.Replicas) {
			return false
		}
	}
	return true
}

// Balance returns the moves that level the cluster, if it is far enough from level. If a broker lacks
// the room for its part, it returns that broker instead: half of an exchange would only be undone.
func (w *Watch) Balance(image *metadata.Image, s settings.Moves, usage Usage, now time.Time) (planned []balance.Move, short []int32) {
	maps.DeleteFunc(w.movedAt, func(_ metadata.TopicPartition, at time.Time) bool {
		return now.Sub(at)/restIntervals >= s.AutoBalanceInterval
	})
	planned, room := balance.Upkeep(layout(image, usage.Sizes, w.movedAt)), usage.roomLeft(image)
	for _, m := range planned {
		if id, fits := room.take(m.Added(), usage.Sizes[metadata.TopicPartition{Topic: m.Topic, Partition: m.Index}]); !fits {
			return nil, []int32{id}
		}
	}
	if w.movedAt == nil {
		w.movedAt = map[metadata.TopicPartition]time.Time{}
	}
	for _, m := range planned {
		if len(m.Added()) > 0 {
			w.movedAt[metadata.TopicPartition{Topic: m.Topic, Partition: m.Index}] = now
		}
	}
	return planned, nil
}

func layout(image *metadata.Image, sizes Sizes, pinned map[metadata.TopicPartition]time.Time) (brokers []balance.Broker, partitions []balance.Partition) {
	for _, known := range image.KnownBrokers() {
		closed := !image.Broker(known.ID).IsReady() || image.IsCordoned(known.ID)
		brokers = append(brokers, balance.Broker{ID: known.ID, Rack: known.Rack, Cordoned: closed})
	}
	for name, p := range all(image) {
		_, rests := pinned[name]
		partitions = append(partitions, balance.Partition{Topic: name.Topic, Index: name.Partition, Replicas: transition.Intended(p), Bytes: sizes[name], Pinned: rests})
	}
	return brokers, partitions
}
