// Package diagnosis says in plain words why a group is stuck or keeps rebalancing.
//
// # Invariants
//
//   - It knows only what a client may ask a cluster, and reads no clock.
//   - It states what was seen, and names a cause only on evidence.
//   - It claims that something has lasted only as long as it has watched.
//   - A Watch holds the last observation, and a bounded history.
package diagnosis

import (
	"slices"
	"time"

	"sazava/internal/extension"
	"sazava/internal/metadata"
)

const (
	// memory is how far back a Watch remembers.
	memory = 5 * time.Minute
	// GapMax is the longest pause between observations that still counts as watching.
	GapMax     = time.Minute
	samplesMax = 300
	eventsMax  = 100
)

// Unknown stands for an offset that was not given, or never committed.
const Unknown = -1

// An Observation is a group at one moment.
type Observation struct {
	At    time.Time `json:"-"`
	State string    `json:"state"`
	// Shared is set for a share group, whose members never wait for one another.
	Shared bool `json:"-"`
	// Epoch is 0 in the classic protocol, which does not show its generation.
	Epoch      int32       `json:"epoch"`
	Members    []Member    `json:"members"`
	Partitions []Partition `json:"partitions"`
	// MissingTopics are subscribed to, and not in the cluster. A streams group's internal topics are not among them.
	MissingTopics []string `json:"-"`
	// History is nil if the coordinator gave none.
	History *extension.GroupHistory `json:"history"`
}

// A Member is one consumer.
type Member struct {
	ID       string   `json:"id"`
	Instance string   `json:"instance"`
	Client   string   `json:"client"`
	Host     string   `json:"host"`
	Topics   []string `json:"topics"`
	Assigned int      `json:"assigned"`
	// Revoking counts the partitions that it has been told to give up, and still holds.
	Revoking int `json:"revoking"`
	// Active and Standby are its tasks, if it is a thread of a streams group.
	Active  []string `json:"active,omitempty"`
	Standby []string `json:"standby,omitempty"`
}

// A Partition is one of a topic that the group reads, or has committed in.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Owner is a member's id, or "".
	Owner     string `json:"owner"`
	Offline   bool   `json:"offline"`
	Committed int64  `json:"committed"`
	Start     int64  `json:"start"`
	Stable    int64  `json:"stable"`
	End       int64  `json:"end"`
	// ShareLag is set in a share group, where Committed is the oldest unfinished offset and later ones may be finished.
	ShareLag *int64 `json:"shareLag,omitempty"`
	// Last says what is at the committed offset, if that is the only one left.
	Last Content `json:"last,omitempty"`
}

// A Content is what takes up an offset, or "" if that is not known.
type Content string

// The contents.
const (
	Record Content = "record"
	Marker Content = "marker"
)

func (p Partition) name() metadata.TopicPartition {
	return metadata.TopicPartition{Topic: p.Topic, Partition: p.Partition}
}

// Lag is 0 where it is not known.
func (p Partition) Lag() int64 {
	if p.ShareLag != nil && p.Last != Marker {
		return *p.ShareLag
	}
	if p.Committed == Unknown || p.End == Unknown || p.Last == Marker {
		return 0
	}
	return max(p.End-p.Committed, 0)
}

// Lag sums that of the partitions.
func (o Observation) Lag() (records int64) {
	for _, p := range o.Partitions {
		records += p.Lag()
	}
	return records
}

// uncommitted returns how many records a partition with no commit holds.
func (p Partition) uncommitted() int64 {
	if p.Committed != Unknown {
		return 0
	}
	return max(p.End-max(p.Start, 0), 0)
}

// Uncounted returns how many partitions Lag leaves out, though records may wait there.
func (o Observation) Uncounted() (partitions int) {
	for _, p := range o.Partitions {
		if p.End == Unknown || p.uncommitted() > 0 {
			partitions++
		}
	}
	return partitions
}

func (o Observation) rebalancing() bool {
	return slices.Contains([]string{"PreparingRebalance", "CompletingRebalance", "Assigning", "Reconciling"}, o.State)
}

// A Sample is a point in the history of a group's lag.
type Sample struct {
	UnixMilli int64 `json:"at"`
	Lag       int64 `json:"lag"`
	// Consumed counts the offsets committed since the watch began.
	Consumed int64 `json:"consumed"`
}

// A Watch follows one group. The zero Watch has seen nothing.
type Watch struct {
	now        Observation
	stateSince time.Time
	// waitingSince has the partitions with unread records, and since when their commit has stood still.
	waitingSince map[metadata.TopicPartition]time.Time
	consumed     int64
	samples      []Sample
	rebalances   []time.Time
}

// Samples returns the history, oldest first.
func (w *Watch) Samples() []Sample { return slices.Clone(w.samples) }

// Observe adds an observation. It ignores one that is older than the last.
func (w *Watch) Observe(o Observation) {
	before := w.now
	switch {
	case o.At.Before(before.At):
		return
	case before.At.IsZero() || o.At.Sub(before.At) > GapMax:
		*w, before = Watch{stateSince: o.At}, o
	}
	w.now = o
	// A streams group whose source topics have just come is not ready for another reason than before.
	if o.State != before.State || o.State == "NotReady" && len(before.MissingTopics) > 0 {
		w.stateSince = o.At
	}
	w.followMembers(before)
	w.followCommits(before)
	// However many pages watch, the history keeps its length in time.
	if n := len(w.samples); n == 0 || o.At.Sub(time.UnixMilli(w.samples[n-1].UnixMilli)) >= memory/samplesMax {
		w.samples = append(w.samples, Sample{o.At.UnixMilli(), o.Lag(), w.consumed})
	}
	horizon := o.At.Add(-memory)
	w.samples = slices.DeleteFunc(w.samples, func(s Sample) bool { return s.UnixMilli < horizon.UnixMilli() })
	w.rebalances = newest(slices.DeleteFunc(w.rebalances, horizon.After))
}

func newest[T any](events []T) []T { return slices.Delete(events, 0, max(len(events)-eventsMax, 0)) }

func (w *Watch) followMembers(before Observation) {
	present := make(map[string]bool, len(w.now.Members))
	for _, m := range w.now.Members {
		present[m.ID] = true
	}
	changed := len(before.Members) != len(w.now.Members) || before.Epoch != w.now.Epoch
	for _, m := range before.Members {
		if !present[m.ID] {
			changed = changed || m.Instance == "" // a static member comes back without a rebalance
		}
	}
	// A rebalance may begin and end between two observations, or span several.
	if !before.rebalancing() && (changed || w.now.rebalancing()) {
		w.rebalances = append(w.rebalances, w.now.At)
	}
}

func (w *Watch) followCommits(before Observation) {
	committed := make(map[metadata.TopicPartition]int64, len(before.Partitions))
	for _, p := range before.Partitions {
		committed[p.name()] = p.Committed
	}
	waiting := map[metadata.TopicPartition]time.Time{}
	for _, p := range w.now.Partitions {
		was, known := committed[p.name()]
		if known && was != Unknown {
			w.consumed += max(p.Committed-was, 0)
		}
		if p.End <= max(p.Committed, p.Start) || p.Last == Marker || p.ShareLag != nil && *p.ShareLag == 0 {
			continue
		}
		since, waited := w.waitingSince[p.name()]
		if !waited || was != p.Committed {
			since = w.now.At
		}
		waiting[p.name()] = since
	}
	w.waitingSince = waiting
}
