package etcdnode

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/pkg/v3/ioutil"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

const recordFile = "quorum.json"

// A record says whose member a directory holds. etcd's own list of members
// cannot serve: it lacks a voter while that voter is being replaced.
type record struct {
	// Version is the cluster's level, so that a release that is too old stops before it opens etcd's files.
	Version metadata.Level `json:"version"`
	NodeID  int32          `json:"nodeId"`
	// Voters is empty for a lone member, whose address is therefore free to change.
	Voters []string `json:"voters"`
	// TLS is set if the voters know one another by https URLs, which etcd stores.
	TLS bool `json:"tls,omitempty"`
	// Established is set once the member has been part of a quorum.
	Established bool `json:"established"`
	// Birth tells apart clusters that the same voters founded at different times.
	Birth string `json:"birth,omitempty"`
}

// A directory is a member's data directory, locked by this process.
type directory struct {
	path   string
	record record
	room   *room
}

func (n *Node) openDirectory(path string, voters []string) (*directory, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("making the metadata directory: %w; check log.dirs and metadata.log.dir", err)
	}
	lock, err := fileutil.TryLockFile(filepath.Join(path, ".lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, fmt.Errorf("%q is in use by another process: stop that one, or change log.dirs or metadata.log.dir", path)
	}
	if err != nil {
		return nil, fmt.Errorf("locking the metadata directory: %w; check log.dirs and metadata.log.dir", err)
	}
	n.closers = append(n.closers, lock.Close)

	d := &directory{path: path, room: newRoom(vfs.OS{}, path), record: record{Version: metadata.Level1, NodeID: n.settings.NodeID, Voters: voters}}
	d.record.TLS = n.link.tls != nil && len(voters) > 0
	if err := d.load(); err != nil {
		return nil, fmt.Errorf("the metadata in %q: %w", path, err)
	}
	n.directory = d
	return d, nil
}

func (d *directory) load() error {
	text, err := os.ReadFile(filepath.Join(d.path, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		if d.hasLog() {
			return d.establish("") // restored from a snapshot
		}
		return nil
	}
	if err != nil {
		return err
	}
	var stored record
	if err := json.Unmarshal(text, &stored); err != nil {
		return fmt.Errorf("%s is damaged: %w", recordFile, err)
	}
	if !d.hasLog() && stored.Version <= metadata.NewestLevel {
		return nil
	}
	d.record.Version, d.record.Established, d.record.Birth = stored.Version, stored.Established, stored.Birth
	return stored.admits(d.record)
}

// admits says why the member that r describes cannot run as wanted.
func (r record) admits(wanted record) error {
	switch {
	case r.Version > metadata.NewestLevel:
		return fmt.Errorf("it has format %d, and this release reads up to %d: run a newer release", r.Version, metadata.NewestLevel)
	case r.NodeID != wanted.NodeID:
		return fmt.Errorf("it belongs to node %d, but node.id is %d", r.NodeID, wanted.NodeID)
	case !slices.Equal(r.Voters, wanted.Voters):
		return fmt.Errorf("it was made for %s, but the settings give %s: %s", describeVoters(r.Voters), describeVoters(wanted.Voters), votersAreFixed)
	case r.TLS != wanted.TLS:
		return errors.New("its voters were founded with another protocol on the controller listener: put that back, or restore a backup of the metadata with the new peer URLs")
	}
	return nil
}

const votersAreFixed = "a cluster's voters cannot change, so put controller.quorum.voters (or controller.quorum.bootstrap.servers) back as it was"

func describeVoters(voters []string) string {
	if len(voters) == 0 {
		return "a single voter"
	}
	return fmt.Sprintf("the voters %q", strings.Join(voters, ","))
}

func (d *directory) hasLog() bool { return wal.Exist(datadir.ToWALDir(d.path)) }

// reset readies the directory for a new member.
func (d *directory) reset() error {
	if err := os.RemoveAll(datadir.ToMemberDir(d.path)); err != nil {
		return err
	}
	d.record.Established, d.record.Birth = false, ""
	return d.save()
}

func (d *directory) establish(birth string) error {
	if d.record.Established && d.record.Birth == birth {
		return nil
	}
	d.record.Established, d.record.Birth = true, birth
	return d.save()
}

// RecordLevel durably notes the cluster's level in the member's directory.
func (n *Node) RecordLevel(level metadata.Level) error {
	d := n.directory
	if d == nil || d.record.Version >= level {
		return nil
	}
	if n.gate != nil && level >= metadata.Level2 {
		n.gate.shut.Store(true)
	}
	raised := *d
	raised.record.Version = level
	if err := d.room.reserve.Spend(raised.save); err != nil {
		return err
	}
	d.record.Version = level
	return nil
}

func (d *directory) save() error {
	text, err := json.Marshal(d.record)
	if err != nil {
		return err
	}
	name := filepath.Join(d.path, recordFile)
	if err := ioutil.WriteAndSyncFile(name+".tmp", text, 0o600); err != nil {
		return err
	}
	if err := os.Rename(name+".tmp", name); err != nil {
		return err
	}
	dir, err := os.Open(d.path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
