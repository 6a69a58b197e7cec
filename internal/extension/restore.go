package extension

import (
	"cmp"
	"time"
)

// RestoreTimeout is how long a broker may read the bucket before it answers a Restore.
const RestoreTimeout = 10 * time.Minute

// A Restore asks for a new topic with the records that the object store has of an earlier one.
type Restore struct {
	Topic string `json:"topic"`
	// From chooses among several topics of that name, and As gives the new one another.
	From string `json:"from,omitempty"`
	As   string `json:"as,omitempty"`
	// Replicas is 0 for the cluster's default.
	Replicas int16             `json:"replicas,omitempty"`
	Configs  map[string]string `json:"configs,omitempty"`
	// SkipMissing lets a partition begin after the last of its objects that is missing.
	SkipMissing bool `json:"skipMissing,omitempty"`
	DryRun      bool `json:"dryRun,omitempty"`
}

// Name returns that of the new topic.
func (r Restore) Name() string { return cmp.Or(r.As, r.Topic) }

// Restored says what the new topic will hold once its leaders serve it.
type Restored struct {
	Source     string `json:"source"`
	Partitions []Span `json:"partitions"`
}

// A Span is a partition's offsets from Start and below End.
type Span struct {
	Partition int32 `json:"partition"`
	Start     int64 `json:"start"`
	End       int64 `json:"end"`
}
