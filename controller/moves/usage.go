package moves

import (
	"maps"
	"slices"

	"sazava/controller/transition"
	"sazava/internal/metadata"
)

// One part in keptFree of a volume is left to the producers.
const keptFree = 20

// Usage is what the brokers have said of their disks.
type Usage struct {
	Sizes Sizes
	Room  Room
}

// Sizes are the bytes of partitions, as far as they are known.
type Sizes map[metadata.TopicPartition]int64

// Room is the bytes that may be copied to each broker. One that has not said has no bound.
type Room map[int32]int64

// A Volume is the file system of a log directory that takes replicas.
type Volume struct{ Total, Usable int64 }

// Note records a broker's room. Volumes of one size that are about as full count once, since they are likely one.
func (r Room) Note(broker int32, volumes []Volume) {
	for i, v := range volumes {
		isSame := func(other Volume) bool {
			return other.Total == v.Total && max(other.Usable-v.Usable, v.Usable-other.Usable) < 1<<20
		}
		if v.Total > 0 && !slices.ContainsFunc(volumes[:i], isSame) {
			r[broker] += max(v.Usable-v.Total/keptFree, 0)
		}
	}
}

// roomLeft counts in full the copies that are planned or under way.
func (u Usage) roomLeft(image *metadata.Image) Room {
	room := maps.Clone(u.Room)
	for name, p := range all(image) {
		for _, id := range transition.AsBegun(p).Adding {
			if left, known := room[id]; known {
				room[id] = max(left-u.Sizes[name], 0)
			}
		}
	}
	return room
}

// take gives each of the brokers so many bytes, or none of them, and then names one that lacks the room.
func (r Room) take(brokers []int32, bytes int64) (short int32, fits bool) {
	for _, id := range brokers {
		if left, known := r[id]; known && left < bytes {
			return id, false
		}
	}
	for _, id := range brokers {
		if _, known := r[id]; known {
			r[id] -= bytes
		}
	}
	return 0, true
}
