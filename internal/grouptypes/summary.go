package grouptypes

import "sazava/internal/metadata"

// A Summary is what a monitor needs of a group.
type Summary struct {
	ID, State string
	Offsets   []Position
}

// A Position is a committed offset.
type Position struct {
	metadata.TopicPartition
	Offset int64
}
