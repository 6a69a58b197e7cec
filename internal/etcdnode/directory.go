package etcdnode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"google.golang.org/grpc"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

const (
	recordFile = "quorum.json"
	// replacedSuffix marks the last member's files that a restore or damage has put out of use.
	replacedSuffix = ".replaced"
)

// A record says whose member a directory holds, and what must be known of it before etcd opens its files.
type record struct {
	// Version is the cluster's level, so that a release that is too old stops before it opens etcd's files.
	Version metadata.Level `json:"version"`
	NodeID  int32          `json:"nodeId"`
	// Voters is the settings' list, if that has several. At level 1 a node may go back to a release that compares it.
	Voters []string `json:"voters"`
	// Members are the voters' and learners' addresses when last seen, if there were several.
	Members []string `json:"members,omitempty"`
	// TLS is set if several voters know one another by https URLs, which etcd stores.
	TLS bool `json:"tls,omitempty"`
	// Established is set once the member's files count. Until then a start begins afresh.
	Established bool `json:"established"`
	// Birth tells apart clusters that the same voters founded at different times.
	Birth string `json:"birth,omitempty"`
	// Removed keeps a node whose vote was taken from joining again because the settings still list it.
	Removed bool `json:"removed,omitempty"`
}

func (r record) hasPeers() bool {
	return len(r.Members) > 1 || len(r.Voters) > 1 && r.Version < metadata.Level2
}

// A directory is a member's data directory, locked by this process.
type directory struct {
	path string
	room *room
	// saving orders the changes of record.
	saving sync.Mutex
	// saved is set once the file holds record. Without the file, a member that was half made would pass for established.
	saved  bool
	record atomic.Pointer[record]
}

func (n *Node) openDirectory() error {
	path := n.options.Dir
	if err := os.MkdirAll(path, 0o700); err != nil {
		return fmt.Errorf("making the metadata directory: %w; check log.dirs and metadata.log.dir", err)
	}
	lock, err := fileutil.TryLockFile(filepath.Join(path, ".lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return fmt.Errorf("%q is in use by another process: stop that one, or change log.dirs or metadata.log.dir", path)
	}
	if err != nil {
		return fmt.Errorf("locking the metadata directory: %w; check log.dirs and metadata.log.dir", err)
	}
	n.closers = append(n.closers, lock.Close)

	d := &directory{path: path, room: newRoom(vfs.OS{}, path)}
	stored, err := d.load(n.settings.NodeID)
	if err != nil {
		return fmt.Errorf("the metadata in %q: %w", path, err)
	}
	d.record.Store(&stored)
	n.directory = d
	if stored.Established && !d.hasLog() { // The database may be whole.
		return n.setDamageAside(errors.New("its log is gone"))
	}
	return nil
}

func (d *directory) load(nodeID int32) (record, error) {
	// With no record, a member's files were put there by etcd's own tools.
	fresh := record{Version: metadata.Level1, NodeID: nodeID, Established: d.hasLog()}
	// hasLog takes a log that cannot be read for none, and the member would be replaced.
	if _, err := os.ReadDir(datadir.ToWALDir(d.path)); isOfSystem(err) {
		return fresh, err
	}
	text, err := os.ReadFile(filepath.Join(d.path, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	} else if err != nil {
		return fresh, err
	}
	var stored record
	switch err := json.Unmarshal(text, &stored); {
	case err != nil:
		return fresh, fmt.Errorf("%s is damaged: %w: delete that file, and it is made anew", recordFile, err)
	case stored.Version > metadata.NewestLevel:
		return fresh, fmt.Errorf("it has format %d, and this release reads up to %d: run a newer release", stored.Version, metadata.NewestLevel)
	case stored.NodeID != nodeID && d.hasLog():
		return fresh, fmt.Errorf("it belongs to node %d, but node.id is %d", stored.NodeID, nodeID)
	case stored.NodeID != nodeID:
		return fresh, nil
	}
	d.saved = true
	return stored, nil
}

func (d *directory) read() record { return *d.record.Load() }

// update durably changes the record.
func (d *directory) update(change func(*record)) error {
	d.saving.Lock()
	defer d.saving.Unlock()
	next := d.read()
	if change(&next); d.saved && reflect.DeepEqual(next, d.read()) {
		return nil
	}
	text, err := json.Marshal(next)
	if err == nil {
		err = d.room.reserve.Spend(func() error { return vfs.ReplaceFile(vfs.OS{}, filepath.Join(d.path, recordFile), text) })
	}
	if err == nil {
		d.record.Store(&next)
		d.saved = true
	}
	return err
}

func (d *directory) hasLog() bool { return wal.Exist(datadir.ToWALDir(d.path)) }

// reset readies the directory for a new member.
func (d *directory) reset() error {
	if err := d.update(func(r *record) { r.Established, r.Birth = false, "" }); err != nil {
		return err
	}
	return os.RemoveAll(datadir.ToMemberDir(d.path))
}

// setAside is reset that keeps the member's files, in place of those that it kept before.
func (d *directory) setAside() error {
	member := datadir.ToMemberDir(d.path)
	if _, err := os.Stat(member); err == nil {
		if err := os.RemoveAll(member + replacedSuffix); err != nil {
			return err
		}
		if err := errors.Join(os.Rename(member, member+replacedSuffix), vfs.OS{}.SyncDir(d.path)); err != nil {
			return err
		}
	}
	return d.reset()
}

// RecordLevel durably notes the cluster's level in the member's directory.
func (n *Node) RecordLevel(level metadata.Level) error {
	if n.directory == nil {
		return nil
	}
	if n.gate != nil && level >= metadata.Level2 {
		n.gate.shut.Store(true)
	}
	return n.directory.update(func(r *record) { r.Version = max(r.Version, level) })
}

// recordVoters asks for the addresses once it has its turn, so that an older list never replaces a newer.
func (n *Node) recordVoters(members func() []string) error {
	return n.directory.update(func(r *record) {
		r.Voters, r.Members = ifSeveral(n.listed()), ifSeveral(members())
		r.TLS = n.link.tls != nil && r.hasPeers()
	})
}

// noteVoters lets a controller find the voters at its next start, whether or not it has a member.
func (n *Node) noteVoters(m *member) error {
	switch {
	case m != nil && m.hasVote():
		n.endpoints.Store(new(m.addresses()))
		return n.recordVoters(m.withLearners)
	case m == nil && n.directory != nil:
		// With its own address, the list shows that there are others even if they are just one.
		return n.recordVoters(func() []string { return union(*n.endpoints.Load(), []string{n.addressOr("")}) })
	}
	return nil
}

// noteAdditions keeps an only voter from forgetting, in a crash, that it has admitted another.
func (n *Node) noteAdditions(m *member, next grpc.UnaryServerInterceptor) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		response, err := next(ctx, request, info, handle)
		if _, adds := request.(*pb.MemberAddRequest); adds && err == nil {
			err = n.recordVoters(m.withLearners)
		}
		return response, err
	}
}

func ifSeveral(addresses []string) []string {
	if len(addresses) <= 1 {
		return nil
	}
	return addresses
}

// Holds says, without opening it, whether a directory has a member, and whether that has peers.
func Holds(dir string) (member, peers bool) {
	var stored record
	text, _ := os.ReadFile(filepath.Join(dir, recordFile)) // Start reports what is wrong with it.
	_ = json.Unmarshal(text, &stored)
	return stored.Established && wal.Exist(datadir.ToWALDir(dir)), stored.hasPeers()
}
