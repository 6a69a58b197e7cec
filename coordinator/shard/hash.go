package shard

import (
	"math"
	"unicode/utf16"
)

// PartitionOf returns the partition that holds a group or transactional id.
// It is Kafka's choice, from Java's String.hashCode, which tools rely on.
func PartitionOf(key string, partitions int32) int32 {
	var hash int32
	var units [2]uint16
	for _, r := range key {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			hash = 31*hash + int32(unit)
		}
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % partitions
}
