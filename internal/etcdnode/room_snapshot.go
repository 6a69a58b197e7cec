package etcdnode

import (
	"fmt"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// snapshotMessage is what etcd logs before it writes a snapshot's file, on the goroutine that applies entries.
const snapshotMessage = "triggering snapshot"

// A snapshotHook finds room for each snapshot's file. It listens to etcd's log, which is the only notice
// that etcd gives. Room that was merely freed would be gone by the end of the fsync that comes first,
// so the file itself is given blocks. etcd frees them as it truncates the file, and writes at once.
type snapshotHook struct {
	room *room
	// server is set before it starts.
	server *etcdserver.EtcdServer
}

func (h *snapshotHook) listenTo(logger *zap.Logger) *zap.Logger {
	return logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return zapcore.NewTee(core, h) }))
}

func (*snapshotHook) Enabled(level zapcore.Level) bool           { return level == zapcore.InfoLevel }
func (h *snapshotHook) With([]zapcore.Field) zapcore.Core        { return h }
func (*snapshotHook) Write(zapcore.Entry, []zapcore.Field) error { return nil }
func (*snapshotHook) Sync() error                                { return nil }

func (h *snapshotHook) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message == snapshotMessage && !h.room.fits(smallFileBytes) {
		name := fmt.Sprintf("%016x-%016x.snap", h.server.Term(), h.server.AppliedIndex())
		// If this fails then so does etcd's write, which says why.
		_ = h.room.hold(filepath.Join(datadir.ToSnapDir(h.room.dir), name), os.O_CREATE, smallFileBytes)
	}
	return checked
}
