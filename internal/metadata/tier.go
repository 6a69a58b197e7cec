package metadata

import (
	"fmt"
	"strconv"
)

// The keys of a topic's entry among the TierEntries. A restored topic has also one for each partition that had records.
const (
	TierName   = "name"
	TierSource = "source"
)

// A Restoration is the records that a partition is to begin with, from another topic's objects.
type Restoration struct {
	Start, End int64
	// Epoch is that of the last record, which tells it from others that once had its offset.
	Epoch int32
}

// AddTo puts the Restoration of a partition among the values of its topic's entry.
func (r Restoration) AddTo(values map[string]string, partition int32) {
	values[strconv.Itoa(int(partition))] = fmt.Sprintf("%d %d %d", r.Start, r.End, r.Epoch)
}

// TierEntry returns the zero Entry for a topic that has no objects.
func (i *Image) TierEntry(id TopicID) Entry { return i.Entries(TierEntries).Get(id.String()) }

// Restoration returns the zero one for a partition that began empty.
func (i *Image) Restoration(id TopicID, partition int32) (r Restoration) {
	if text, ok := i.TierEntry(id).Values[strconv.Itoa(int(partition))]; ok {
		_, _ = fmt.Sscanf(text, "%d %d %d", &r.Start, &r.End, &r.Epoch) // only AddTo writes it
	}
	return r
}
