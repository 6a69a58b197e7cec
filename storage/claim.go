package storage

import (
	"errors"
	"path/filepath"
	"slices"

	"sazava/storage/internal/logdir"
	"sazava/storage/vfs"
)

// Has reports whether a path is that of one of the directories.
func (s *Store) Has(path string) bool {
	path, _ = filepath.Abs(path) // Open has made the others absolute.
	return slices.ContainsFunc(s.dirs, func(d *directory) bool { return d.Path() == path })
}

// Claim is Bind for a node that keeps no logs: it only writes meta.properties.
func (s *Store) Claim(clusterID, storeID string) (err error) {
	for _, d := range s.dirs {
		if d.Err() == nil && d.Meta().ClusterID == "" {
			err = errors.Join(err, d.Claim(clusterID, storeID))
		}
	}
	return err
}

// Claim writes meta.properties in a directory that is no Store's. Kafka's tools read a controller's identity there.
func Claim(dir string, nodeID int32, clusterID, storeID string) error {
	d, err := logdir.Open(vfs.OS{}, dir, nodeID)
	if err != nil {
		return err
	}
	if err = d.Err(); err == nil && d.Meta().ClusterID == "" {
		err = d.Claim(clusterID, storeID)
	}
	return errors.Join(err, d.Close())
}

// Check returns why a node may not use the directories. It takes no lock and writes nothing.
func Check(dirs []string, nodeID int32) (err error) {
	for _, dir := range dirs {
		err = errors.Join(err, logdir.Check(vfs.OS{}, dir, nodeID))
	}
	return err
}

// StoredNodeID returns the id of the node that the directories belong to, or -1.
func StoredNodeID(dirs []string) int32 {
	for _, dir := range dirs {
		if id, ok := logdir.NodeID(vfs.OS{}, dir); ok {
			return id
		}
	}
	return -1
}
