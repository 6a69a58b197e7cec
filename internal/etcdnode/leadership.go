package etcdnode

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/server/v3/etcdserver"

	"sazava/internal/settings"
)

// Leadership is what a voter tells anyone of the quorum that it is part of.
type Leadership struct {
	LeaderID int32  `json:"leaderId"`
	Term     uint64 `json:"term"`
	// Committed is Raft's index.
	Committed uint64 `json:"committed"`
}

// leadershipOf returns nil while the leader is not known by name.
func leadershipOf(server *etcdserver.EtcdServer) *Leadership {
	leader := server.Cluster().Member(server.Leader())
	if leader == nil {
		return nil
	}
	id, err := strconv.ParseInt(strings.TrimPrefix(leader.Name, namePrefix), 10, 32)
	if err != nil {
		return nil
	}
	return &Leadership{int32(id), server.Term(), server.CommittedIndex()}
}

// AskLeadership fails unless one of the controllers is part of a quorum, or reaches one. The answer is nil if none names
// the leader. own are the settings of the node that is asked, if they are at hand: without them there is no TLS.
func AskLeadership(ctx context.Context, own *settings.Server, addresses []string) (*Leadership, error) {
	var l link
	if own != nil {
		var err error
		if l, err = newLink(own, zerolog.Nop()); err != nil {
			return nil, err
		}
		l.own, l.kept = true, nil
	}
	answers := l.askAll(ctx, addresses)
	err := fmt.Errorf("no controller at %q is part of a quorum", addresses)
	if len(silent(answers)) == len(answers) {
		err = fmt.Errorf("no controller answers at %q (one with TLS can be asked only in its own container)", addresses)
	}
	for _, a := range answers {
		if a.status == nil || !a.isInQuorum() {
			continue
		}
		if err = nil; a.Leadership != nil {
			return a.Leadership, nil
		}
	}
	return nil, err
}

func (s *status) isInQuorum() bool { return s.Observes || s.Established && s.HasLeader }
