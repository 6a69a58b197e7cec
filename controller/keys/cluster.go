package keys

import (
	"bytes"
	"cmp"
	"strings"

	"sazava/internal/metadata"
)

// A Cluster is the value of ClusterKey. Its version is the cluster's level, so that
// a release that knows nothing of levels refuses a cluster that has gone beyond it.
type Cluster struct {
	Level     metadata.Level `json:"version"`
	ClusterID string         `json:"cluster_id"`
	StoreID   string         `json:"store_id"`
	// RevisionOffset is added to each of etcd's revisions. A restore sets it, so that no epoch or producer id is used twice.
	RevisionOffset int64 `json:"revision_offset,omitempty"`
}

// Value encodes it.
func (c Cluster) Value() string { return encode(c) }

// format is constant because the level has a check of its own.
func (Cluster) format() int { return version }

// ReadCluster decodes the value of ClusterKey.
func ReadCluster(text []byte) (Cluster, error) {
	v, err := decode[Cluster](text)
	return v, cmp.Or(v.Level.Check(), err)
}

// Lasting returns a key's value as a backup holds it, unless it means something only to processes that run.
func Lasting(e Entry) (value string, lasts bool) {
	switch {
	case e.Lease != 0, e.Key == RestoredKey, strings.HasPrefix(e.Key, bookmarksPrefix), strings.HasPrefix(e.Key, suspicionsPrefix):
		return "", false
	case strings.HasPrefix(e.Key, knownPrefix):
		known, err := decode[knownValue](e.Value)
		known.Process = "" // It is the broker's proof to its peers.
		return encode(known), err == nil
	case strings.HasSuffix(e.Key, stateSuffix) && bytes.Contains(e.Value, []byte(metadata.KafkasElection)):
		state, err := decode[stateValue](e.Value)
		state.Election = metadata.CleanElection // By the time of a restore, other replicas may be ahead of Kafka's.
		return encode(state), err == nil
	}
	return string(e.Value), true
}
