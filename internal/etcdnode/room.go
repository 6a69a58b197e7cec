package etcdnode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"sazava/storage/reserve"
	"sazava/storage/vfs"
)

const (
	roomEvery    = time.Second
	reserveSteps = 8
	// overrunBytes is for the last write to a log segment, which etcd lets run past what it has allocated.
	overrunBytes = 2 << 20
	// growthMax is how far ahead of its pages the database has blocks, on all but small volumes.
	growthMax = 8 << 20
	// growthStep keeps the database from asking the reserve for crumbs, since what it does not use of them is lost.
	growthStep = 1 << 20
	// keptForSmallFiles is the part of the reserve that the log and the database leave.
	keptForSmallFiles = 8 * smallFileBytes
	// smallFileBytes is enough for a snapshot's file, which holds only the list of members, or for the record.
	smallFileBytes = 256 << 10
)

// nextSegments are the two names under which etcd prepares its log's next segment, in turn. It takes over a
// file that it finds there. If it once fails to prepare one, it ends the process when that is needed.
var nextSegments = []string{"0.tmp", "1.tmp"}

// room keeps a member alive on a full volume, where etcd would end the process. The blocks of its coming
// writes belong to its files beforehand, where no other program can take them, and a reserve pays for more.
type room struct {
	fs      vfs.FS
	dir     string
	reserve *reserve.Reserve
	// shortage describes a volume that is short of room, and is nil otherwise.
	shortage atomic.Pointer[string]
}

func newRoom(disk vfs.FS, dir string) *room {
	return &room{fs: disk, dir: dir, reserve: reserve.New(disk, dir, reserveSteps)}
}

// Shortage describes the volume of this node's member if that is short of room, or returns "". It never waits.
func (n *Node) Shortage() string {
	if n.directory == nil {
		return ""
	}
	if shortage := n.directory.room.shortage.Load(); shortage != nil {
		return *shortage
	}
	return ""
}

// prepare lets a member start on a volume that was filled while it was down.
func (r *room) prepare(cfg *config.ServerConfig) error {
	// A start fails if it cannot make the copy that shrinks the database.
	if database, err := os.Stat(cfg.BackendPath()); err == nil && !r.fits(database.Size()) {
		cfg.BootstrapDefragThresholdMegabytes = 0
	}
	if wal.Exist(datadir.ToWALDir(r.dir)) {
		if err := errors.Join(r.reuseSegment(), r.holdSegment(nextSegments[0], 0)); err != nil {
			return fmt.Errorf("the metadata in %q needs %d MB for its log: %w: free some space", r.dir, wal.SegmentSizeBytes>>20, err)
		}
	}
	r.reserve.MakeRoom(smallFileBytes)
	return nil
}

// reuseSegment gives the first name to the file that was held under the second, since etcd removes
// the one that it has prepared when it stops. It must not run beside etcd.
func (r *room) reuseSegment() error {
	first, second := filepath.Join(datadir.ToWALDir(r.dir), nextSegments[0]), filepath.Join(datadir.ToWALDir(r.dir), nextSegments[1])
	_, missing := os.Stat(first)
	if held, err := os.Stat(second); err == nil && held.Size() == 0 && errors.Is(missing, os.ErrNotExist) {
		return r.fs.Rename(second, first)
	}
	return nil
}

// keep tends the room until ctx ends.
func (r *room) keep(ctx context.Context, databaseBytes func() int64, log zerolog.Logger) {
	log = log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	for ticks := time.Tick(roomEvery); ; {
		if err := r.tend(databaseBytes()); err != nil {
			log.Warn().Err(err).Str("directory", r.dir).Msg("cannot keep room for the metadata")
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (r *room) tend(databaseBytes int64) error {
	total, _, err := r.fs.Space(r.dir)
	if err != nil || total == 0 {
		return err
	}
	grown := (databaseBytes + min(total/64, growthMax) + growthStep - 1) / growthStep * growthStep
	holding := errors.Join(r.hold(datadir.ToBackendFileName(r.dir), 0, grown), r.holdLog())
	total, usable, err := r.fs.Space(r.dir)
	if err != nil {
		return err
	}
	if usable < reserve.Floor(total)/2 || reserve.IsNoSpace(holding) {
		r.shortage.Store(new(fmt.Sprintf("%s has %d MB free", r.dir, usable>>20)))
	} else {
		r.shortage.Store(nil)
	}
	return errors.Join(holding, r.reserve.Tend(total, usable))
}

// holdLog serves the segment that is being written first, and then the next two.
func (r *room) holdLog() error {
	entries, err := r.fs.List(datadir.ToWALDir(r.dir))
	for _, entry := range slices.Backward(entries) {
		if strings.HasSuffix(entry.Name, ".wal") {
			err = r.hold(filepath.Join(datadir.ToWALDir(r.dir), entry.Name), 0, wal.SegmentSizeBytes+overrunBytes)
			break
		}
	}
	for _, name := range nextSegments {
		if err == nil {
			err = r.holdSegment(name, overrunBytes)
		}
	}
	return err
}

func (r *room) holdSegment(name string, overrun int64) error {
	return r.hold(filepath.Join(datadir.ToWALDir(r.dir), name), os.O_CREATE, wal.SegmentSizeBytes+overrun)
}

// hold changes neither a file's size nor its content, so it is safe whatever etcd does to the file meanwhile.
func (r *room) hold(path string, flag int, size int64) error {
	var kept int64
	if size > smallFileBytes {
		kept = keptForSmallFiles
	}
	err := r.reserve.SpendDownTo(kept, func() error {
		return vfs.With(r.fs, path, os.O_WRONLY|flag, func(file vfs.File) error { return vfs.HoldBlocks(file, size) })
	})
	if errors.Is(err, errors.ErrUnsupported) {
		// Free space is the next best thing.
		r.reserve.MakeRoom(smallFileBytes)
		return nil
	}
	return err
}

// fits reports whether a copy of that size leaves the volume room to spare.
func (r *room) fits(bytes int64) bool {
	total, usable, err := r.fs.Space(r.dir)
	return err == nil && (total == 0 || usable-bytes >= reserve.CompactionFloor(total))
}
