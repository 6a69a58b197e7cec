package etcdnode

import (
	"strings"

	"go.etcd.io/raft/v3"
	"go.uber.org/zap/zapcore"
)

// panicUnlessBenign lets Raft get over one race that it takes for a broken invariant.
//
// etcd applies a batch of entries and compacts its log before it tells Raft that
// they are applied. A member that stands for election in between, as one that
// has just replayed its log may, looks for membership changes in entries that are
// gone. Only applied entries are compacted, so going on with none found is right.
type panicUnlessBenign struct{}

func (panicUnlessBenign) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	if !strings.HasPrefix(entry.Message, "error scanning unapplied entries") || !strings.HasSuffix(entry.Message, raft.ErrCompacted.Error()) {
		zapcore.WriteThenPanic.OnWrite(entry, fields)
	}
}
