package txn

import "sazava/coordinator/shard"

// About what an id and a partition of its transaction take on the heap, beside their texts.
const idBytes, partitionBytes = 400, 32

// usage is zero for an id that does not exist.
func (t *transaction) usage() (u shard.Usage) {
	if t.id != "" {
		u.Stored = int64(idBytes + len(t.id))
	}
	for i, tp := range t.partitions {
		u.Live += partitionBytes
		if i == 0 || tp.Topic != t.partitions[i-1].Topic {
			u.Live += int64(len(tp.Topic))
		}
	}
	return u
}
