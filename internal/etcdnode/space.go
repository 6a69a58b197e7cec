package etcdnode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage"
)

const relieveEvery = 5 * time.Second

// keepWritable ends a space alarm once its cause has gone. etcd never does, and
// keeps the alarm across restarts and beyond the member that raised it.
func keepWritable(ctx context.Context, server *etcdserver.EtcdServer, log zerolog.Logger) {
	ticker := time.NewTicker(relieveEvery)
	defer ticker.Stop()
	for raised := false; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		// The member that raised the alarm gets a whole period to shrink first.
		standing := raised
		if raised = len(spaceAlarms(server)) > 0; !raised || !standing {
			continue
		}
		if err := relieve(ctx, server, log); err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("could not lift etcd's space alarm")
		}
	}
}

func spaceAlarms(server *etcdserver.EtcdServer) []*pb.AlarmMember {
	return slices.DeleteFunc(server.Alarms(), func(a *pb.AlarmMember) bool { return a.Alarm != pb.AlarmType_NOSPACE })
}

// relieve lifts every member's alarm if the metadata fits, since all hold the same
// keys and the one that raised it may be gone. One that is still full raises it again.
func relieve(ctx context.Context, server *etcdserver.EtcdServer, log zerolog.Logger) error {
	quota := cmp.Or(server.Cfg.QuotaBackendBytes, storage.DefaultQuotaBytes)
	roomy := quota - quota/10
	if server.Backend().SizeInUse() > roomy {
		return nil
	}
	if server.Backend().Size() > roomy {
		if err := server.Defragment(); err != nil {
			return fmt.Errorf("defragmenting: %w", err)
		}
	}
	for _, alarm := range spaceAlarms(server) {
		lift := &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm}
		if _, err := server.Alarm(ctx, lift); err != nil {
			return err
		}
		log.Info().Msg("lifted etcd's space alarm, since the metadata fits again")
	}
	return nil
}
