// Package backup is the file that holds a copy of a cluster's metadata.
//
// # Invariants
//
//   - Nothing here does I/O or reads a clock.
//   - A backup holds what lasts, and nothing by which a caller could pass for a running broker.
//   - Decode returns only a backup that is whole, and whose every key this release can read.
package backup

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"sazava/controller/keys"
	"sazava/internal/metadata"
)

const (
	kind = "sazava-metadata"
	// bytesMax is etcd's quota.
	bytesMax = 2 << 30
)

// A Backup is stored as gzipped JSON, whose checksum shows damage.
type Backup struct {
	Kind      string         `json:"kind"`
	Level     metadata.Level `json:"level"`
	ClusterID string         `json:"cluster_id"`
	StoreID   string         `json:"store_id"`
	// Epoch and Revision order the copies of one cluster's metadata. Only Kafka's has an epoch.
	Epoch    int64     `json:"epoch,omitempty"`
	Revision int64     `json:"revision"`
	TakenAt  time.Time `json:"taken_at"`
	// Keys are in order, and relative to etcd.prefix.
	Keys []Key `json:"keys"`
}

// A Key is one of etcd's.
type Key struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// ErrNoCluster is a store that no broker has named yet.
var ErrNoCluster = errors.New("the metadata names no cluster yet")

// Of returns the backup of a listing of every key at one of etcd's revisions.
func Of(listing []keys.Entry, revision int64, now time.Time) (*Backup, error) {
	b := &Backup{TakenAt: now.UTC()}
	for _, entry := range listing {
		if entry.Key == keys.ClusterKey {
			cluster, err := keys.ReadCluster(entry.Value)
			if err != nil {
				return nil, err
			}
			b.Level, b.ClusterID, b.StoreID, b.Revision = cluster.Level, cluster.ClusterID, cluster.StoreID, revision+cluster.RevisionOffset
		} else if value, lasts := keys.Lasting(entry); lasts {
			b.Keys = append(b.Keys, Key{entry.Key, value})
		}
	}
	if b.StoreID == "" {
		return nil, ErrNoCluster
	}
	return b, nil
}

// Encode returns the file's content.
func (b Backup) Encode() []byte {
	b.Kind = kind
	var file bytes.Buffer
	// None of these can fail in memory.
	compressor, _ := gzip.NewWriterLevel(&file, gzip.BestSpeed)
	_ = json.NewEncoder(compressor).Encode(b)
	_ = compressor.Close()
	return file.Bytes()
}

// Decode reads a file's content.
func Decode(file []byte) (*Backup, error) {
	reader, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, errors.New("it is damaged, or was not made by `sazava metadata backup`")
	}
	text, err := io.ReadAll(io.LimitReader(reader, bytesMax))
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	b := new(Backup)
	if json.Unmarshal(text, b) != nil || b.Kind != kind || b.StoreID == "" {
		return nil, errors.New("it was not made by `sazava metadata backup`")
	}
	_, err = b.Image()
	return b, err
}

// Image returns the cluster as the backup has it.
func (b *Backup) Image() (*metadata.Image, error) {
	cluster := keys.Cluster{ClusterID: b.ClusterID, StoreID: b.StoreID, Level: b.Level}
	listing := []keys.Entry{{Key: keys.ClusterKey, Value: []byte(cluster.Value()), Revision: 1}}
	for _, key := range b.Keys {
		listing = append(listing, keys.Entry{Key: key.Name, Value: []byte(key.Value), Revision: 1})
	}
	view, err := keys.View{Image: new(metadata.Image)}.Advance(listing, 1)
	return view.Image, err
}

// seenMargin allows for the writes that a node's directories had not noted.
const seenMargin = 1_000_000

// RestoredRevision returns a revision above any that the cluster has used, also if this backup has been
// restored before: no cluster keeps up a thousand writes a second. seen is the highest that the node knows of.
func (b *Backup) RestoredRevision(seen int64, now time.Time) int64 {
	return max(now.UnixMilli(), b.Revision+now.Sub(b.TakenAt).Milliseconds(), max(b.Revision, seen)+seenMargin)
}
