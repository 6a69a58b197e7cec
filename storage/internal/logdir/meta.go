package logdir

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/magiconair/properties"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

const (
	metaFile = "meta.properties"
	// formatKey holds the cluster's level, which covers everything in a log directory.
	formatKey = "sazava.format"
)

// escaper keeps a cluster id, which is the user's text, one value.
var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\f", `\f`, " ", `\ `)

// Meta is the content of meta.properties. ClusterID and StoreID are empty until the directory is claimed.
type Meta struct {
	ClusterID   string         `properties:"cluster.id"`
	StoreID     string         `properties:"store.id"`
	NodeID      int32          `properties:"node.id"`
	DirectoryID string         `properties:"directory.id"`
	BrokerEpoch int64          `properties:"broker.epoch"`
	Level       metadata.Level `properties:"sazava.format"`
	// Revision is that of the broker's last bookmark in etcd.
	Revision int64 `properties:"metadata.revision,default=0"`
}

// Meta says whose the directory is.
func (d *Dir) Meta() Meta {
	d.metaMu.Lock()
	defer d.metaMu.Unlock()
	return d.meta
}

// RecordSeen durably raises the highest broker epoch, level and revision that the directory has seen.
func (d *Dir) RecordSeen(epoch int64, level metadata.Level, revision int64) error {
	return d.editMeta(func(m *Meta) {
		m.BrokerEpoch, m.Level, m.Revision = max(m.BrokerEpoch, epoch), max(m.Level, level), max(m.Revision, revision)
	})
}

func (d *Dir) editMeta(edit func(*Meta)) error {
	d.metaMu.Lock()
	defer d.metaMu.Unlock()
	meta := d.meta
	if edit(&meta); meta == d.meta {
		return nil
	}
	if err := vfs.ReplaceFile(d.fs, d.join(metaFile), meta.encode()); err != nil {
		return err
	}
	d.meta = meta
	return nil
}

func (d *Dir) readMeta(nodeID int32) (Meta, error) {
	text, err := vfs.ReadFile(d.fs, d.join(metaFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Meta{NodeID: nodeID, Level: metadata.Level1, DirectoryID: base64.RawURLEncoding.EncodeToString(random())}, d.checkUnused()
	} else if err != nil {
		return Meta{}, unusable(err)
	}
	meta, err := decodeMeta(text)
	if err == nil && meta.NodeID != nodeID {
		err = fmt.Errorf("it belongs to node %[1]d, and this is node %d: set node.id=%[1]d, or set log.dirs to another directory",
			meta.NodeID, nodeID)
	}
	return meta, err
}

// checkUnused keeps logs of unknown origin from being taken for strays and deleted.
func (d *Dir) checkUnused() error {
	folders, err := d.Folders()
	if err != nil {
		return unusable(err)
	}
	if len(folders) > 0 {
		return fmt.Errorf("it has the partition folder %q but no %s to say whose that is: restore the file, or set log.dirs to an empty directory",
			folders[0].String(), metaFile)
	}
	return nil
}

func decodeMeta(text []byte) (Meta, error) {
	var meta Meta
	values, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return meta, damagedMeta(err)
	}
	_, isOurs := values.Get(formatKey)
	if _, isKafkas := values.Get("version"); isKafkas && !isOurs {
		return meta, errors.New("it belongs to Apache Kafka: adopt it with `sazava adopt`, or set log.dirs to an empty directory")
	}
	if found := values.GetInt(formatKey, 0); found > int(metadata.NewestLevel) {
		return meta, fmt.Errorf("it has format %d, and this release reads up to %d: run a newer Sazava", found, metadata.NewestLevel)
	} else if found < 1 {
		return meta, damagedMeta(errors.New("no " + formatKey))
	}
	if err := values.Decode(&meta); err != nil {
		return meta, damagedMeta(err)
	}
	if meta.ClusterID == "" || meta.StoreID == "" || meta.DirectoryID == "" {
		return meta, damagedMeta(errors.New("an id is empty"))
	}
	return meta, nil
}

func damagedMeta(cause error) error {
	return fmt.Errorf("%s is damaged (%w): restore it, or set log.dirs to an empty directory", metaFile, cause)
}

func (m Meta) encode() []byte {
	return fmt.Appendf(nil, "%s=%d\ncluster.id=%s\nstore.id=%s\nnode.id=%d\ndirectory.id=%s\nbroker.epoch=%d\nmetadata.revision=%d\n",
		formatKey, m.Level, escaper.Replace(m.ClusterID), m.StoreID, m.NodeID, m.DirectoryID, m.BrokerEpoch, m.Revision)
}

func random() []byte {
	var id [16]byte
	rand.Read(id[:])
	return id[:]
}

// NodeID reads whose a directory is, be it Sazava's or Kafka's.
func NodeID(disk vfs.FS, path string) (int32, bool) {
	text, err := vfs.ReadFile(disk, filepath.Join(path, metaFile))
	if err != nil {
		return 0, false
	}
	values, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return 0, false
	}
	id := values.GetInt("node.id", values.GetInt("broker.id", -1))
	return int32(id), id >= 0
}
