package etcdnode

import (
	"context"
	"testing"

	"github.com/rs/zerolog"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

func TestASpaceAlarmLastsAsLongAsItsCause(t *testing.T) {
	t.Parallel()
	n, ctx := newBareNode(t, nil, t.TempDir()), t.Context()
	cfg := n.memberConfig(loneAddress)
	cfg.QuotaBackendBytes = 1 << 20
	m, err := n.startMember(cfg)
	check(t, err)
	check(t, m.awaitQuorum(ctx, func() {}))
	server := m.server
	put := func(key byte, size int) error {
		_, err := server.Put(ctx, &pb.PutRequest{Key: []byte{key}, Value: make([]byte, size)})
		server.Backend().ForceCommit()
		return err
	}
	alarmed := func() bool { return loneHealth(server).OutOfSpace }

	for key := byte(1); put(key, 600<<10) == nil; key++ {
	}
	eventually(t, "the alarm is raised", func(context.Context) bool { return alarmed() })
	check(t, relieve(ctx, server, zerolog.Nop()))
	if !alarmed() {
		t.Fatal("the alarm of a full database was lifted")
	}

	// A member that has since been replaced raised one too.
	_, err = server.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: 7, Alarm: pb.AlarmType_NOSPACE})
	check(t, err)
	deleted, err := server.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: []byte{1}, RangeEnd: []byte{255}})
	check(t, err)
	_, err = server.Compact(ctx, &pb.CompactionRequest{Revision: deleted.Header.Revision, Physical: true})
	check(t, err)
	eventually(t, "the alarms are lifted", func(ctx context.Context) bool {
		server.Backend().ForceCommit()
		check(t, relieve(ctx, server, zerolog.Nop()))
		return !alarmed()
	})
	check(t, put(1, 50<<10))
}
