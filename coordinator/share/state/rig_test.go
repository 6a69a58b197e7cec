package state

import (
	"time"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A rig is a Machine on a log in memory, of which it has pruned what lies below start.
type rig struct {
	*Machine
	t      failer
	config *settings.Coordinator
	image  *metadata.Image
	key    Key
	log    []shard.Record
	start  int64
	now    time.Time
}

func newRig(t failer, updatesPerSnapshot int32) *rig {
	r := &rig{t: t, config: new(settings.Coordinator), now: time.Unix(1_000_000, 0)}
	r.config.ShareCoordinatorUpdateRecordsPerSnapshot, r.config.ShareCoordinatorStateTopicPruneInterval = updatesPerSnapshot, time.Minute
	r.image = metadatatest.WithTopic(metadatatest.Cluster(1), "t", nil, []int32{1})
	r.key = Key{Group: "g", Topic: r.image.Topic("t").ID}
	r.reload()
	return r
}

func (r *rig) reload() {
	r.Machine = New(Options{
		Settings: func() *settings.Coordinator { return r.config }, Image: func() *metadata.Image { return r.image },
		Prune: func(below int64) { r.start = below },
	})
	for offset := r.start; offset < int64(len(r.log)); offset++ {
		r.must(r.Replay(r.log[offset], shard.Position{Offset: offset, Timestamp: r.now}))
	}
	r.Loaded(r.now)
}

func (r *rig) apply(d shard.Decision, err error) {
	r.t.Helper()
	r.must(err)
	for _, record := range d.Records {
		r.must(r.Replay(record, shard.Position{Offset: int64(len(r.log)), Timestamp: r.now}))
		r.log = append(r.log, record)
	}
	for _, committed := range d.OnCommit {
		committed(nil)
	}
}

func (r *rig) read(leaderEpoch int32) Partition {
	r.t.Helper()
	stored, d, err := r.Read(r.key, leaderEpoch, r.now)
	r.apply(d, err)
	return stored
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}
