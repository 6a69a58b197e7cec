package etcdnode

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
)

const (
	// A watcher that is further behind than this reloads.
	historyKept = 5 * time.Minute
	tidyEvery   = time.Minute
	wasteMin    = 16 << 20
)

// keepTidy gives back the space that compaction frees. A member stalls while it
// does so, so the members take turns by the clock.
func keepTidy(ctx context.Context, server *etcdserver.EtcdServer, log zerolog.Logger) {
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			members := server.Cluster().Members()
			rank := slices.IndexFunc(members, func(m *membership.Member) bool { return m.ID == server.MemberID() })
			if !hasTurn(now, rank, len(members)) {
				continue
			}
			if err := tidy(server); err != nil && ctx.Err() == nil {
				log.Warn().Err(err).Msg("could not shrink etcd's database")
			}
		case <-ctx.Done():
			return
		}
	}
}

// hasTurn leaves an idle period between one member's turn and the next.
func hasTurn(now time.Time, rank, members int) bool {
	return rank >= 0 && now.UnixNano()/int64(tidyEvery)%int64(2*members) == int64(2*rank)
}

func tidy(server *etcdserver.EtcdServer) error {
	size, used := server.Backend().Size(), server.Backend().SizeInUse()
	if size-used < max(wasteMin, used) {
		return nil
	}
	return server.Defragment()
}
