package storage

import (
	"time"

	"sazava/storage/internal/cleaner"
	"sazava/storage/internal/logdir"
	"sazava/storage/internal/segment"
	"sazava/storage/vfs"
)

// gapsSuffix ends the name of an empty file. The segments before the offset in that name
// need not abut, since Kafka's cleaner leaves gaps between them.
const gapsSuffix = ".gaps"

// A Listing is one log's line in its directory's checkpoint.
type Listing = logdir.Checkpoint

// An Adoption is what a directory of Kafka's needs in order to be this node's.
type Adoption struct {
	ClusterID, StoreID string
	NodeID             int32
	// DirectoryID is drawn if it is empty.
	DirectoryID string
	BrokerEpoch int64
	// Clean says that every log is whole and synced.
	Clean bool
	Logs  []Listing
}

// Adopt durably writes the files that lie beside the logs, and meta.properties last. It may be repeated.
func Adopt(disk vfs.FS, path string, a Adoption) error {
	var stopNote string
	if a.Clean {
		stopNote = incompleteNote
	}
	meta := logdir.Meta{ClusterID: a.ClusterID, StoreID: a.StoreID, NodeID: a.NodeID, DirectoryID: a.DirectoryID, BrokerEpoch: a.BrokerEpoch}
	return logdir.Adopt(disk, path, meta, a.Logs, stopNote)
}

// CompactedFiles returns, by name, the files that tell a log that Kafka has compacted it: no key has
// two records below through, and any segment before the one at lastBase may end early.
func CompactedFiles(through, lastBase int64, revisit time.Time) map[string][]byte {
	progress := cleaner.Progress{Through: through, RevisitAt: revisit.UnixMilli(), HeldAt: through}
	return map[string][]byte{progressFile: progress.Encode(), segment.Name(lastBase, gapsSuffix): nil}
}
