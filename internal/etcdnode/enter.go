package etcdnode

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
)

// enterCluster starts the member that the directory holds, or else a new one.
func (n *Node) enterCluster(ctx context.Context, dir *directory, port *port) (*etcdserver.EtcdServer, error) {
	self := listedAddress(n.settings.NodeID, n.settings.Voters)
	// A certificate that lacks the host would keep findSelf waiting.
	if err := n.checkOwnName(self); self != "" && err != nil {
		return nil, err
	}
	if self == "" || !dir.hasLog() {
		var err error
		if self, err = n.findSelf(ctx, port); err != nil {
			return nil, err
		}
	}
	if err := n.checkOwnName(self); err != nil {
		return nil, err
	}
	if dir.hasLog() {
		if err := sameBirth(dir, n.link.askAll(ctx, n.endpoints)); err != nil {
			return nil, err
		}
		return n.startMember(n.memberConfig(dir, self))
	}
	for waiting := newWaiting(n.log); ; {
		answers := n.link.askAll(ctx, n.endpoints)
		next, err := nextMove(port.self, answers)
		if err != nil {
			return nil, err
		}
		switch next {
		case awaitMajority:
			waiting.say("waiting for a majority of the voters", silent(answers), nil)
		case awaitLeader:
			waiting.say("this voter has no data, and waits for a majority that has", silent(answers), nil)
		case found, join:
			if err := dir.reset(); err != nil {
				return nil, err
			}
			server, err := n.newMember(ctx, next, dir, self, answers)
			if err == nil || dir.hasLog() {
				return server, err
			}
			waiting.say("waiting to be admitted by the other voters", silent(answers), err)
		}
		if err := waiting.pause(ctx); err != nil {
			return nil, err
		}
	}
}

func (n *Node) findSelf(ctx context.Context, port *port) (string, error) {
	voters := n.settings.Voters
	for waiting := newWaiting(n.log); ; {
		answers := n.link.askAll(ctx, addresses(voters))
		if self, err := ownAddress(port.self, voters, answers); self != "" || err != nil {
			return self, err
		}
		waiting.say("waiting to reach this node's own controller listener at one of the voters' addresses", silent(answers), nil)
		if err := waiting.pause(ctx); err != nil {
			return "", err
		}
	}
}

func (n *Node) newMember(ctx context.Context, how move, dir *directory, self string, answers []answer) (*etcdserver.EtcdServer, error) {
	cfg, members := n.memberConfig(dir, self), n.endpoints
	if how == join {
		var err error
		if members, err = n.replaceMember(ctx, self, answers); err != nil {
			return nil, err
		}
		cfg.NewCluster = false
	}
	n.addPeers(cfg, members, self)
	return n.startMember(cfg)
}

// addPeers names the others by address. Each publishes its real name when it starts.
func (n *Node) addPeers(cfg config.ServerConfig, members []string, self string) {
	for _, address := range members {
		if address != self {
			cfg.InitialPeerURLsMap[address] = n.link.urlsOf(address)
		}
	}
}

// replaceMember puts a learner in the place of the member at self, and returns
// the addresses of all members. It may be repeated after a failure at any step.
func (n *Node) replaceMember(ctx context.Context, self string, answers []answer) ([]string, error) {
	var led []string
	for _, a := range answers {
		if a.status != nil && a.HasLeader {
			led = append(led, a.address)
		}
	}
	client, err := n.dial(led, n.link.dialGRPC)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*askTimeout)
	defer cancel()

	if n.gate != nil {
		if err := n.gate.records.borrow(ctx, client); err != nil {
			return nil, err
		}
	}
	listed, err := client.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	own := n.link.urlsOf(self).StringSlice()
	for _, member := range listed.Members {
		if slices.Equal(member.PeerURLs, own) {
			if _, err := client.MemberRemove(ctx, member.ID); err != nil {
				return nil, err
			}
		}
	}
	added, err := client.MemberAddAsLearner(ctx, own)
	if err != nil {
		return nil, err
	}
	n.log.Info().Msg("this voter has no data, and is copying the metadata from the others")
	var members []string
	for _, member := range added.Members {
		urls, err := types.NewURLs(member.PeerURLs)
		if err != nil {
			return nil, err
		}
		members = append(members, urls[0].Host)
	}
	return members, nil
}

// promote gives a learner that has caught up its vote.
func (n *Node) promote(ctx context.Context, server *etcdserver.EtcdServer) error {
	for waiting := newWaiting(n.log); server.IsMemberExist(server.MemberID()) && server.IsLearner(); {
		try, cancel := context.WithTimeout(ctx, time.Second)
		_, err := server.PromoteMember(try, uint64(server.MemberID()))
		cancel()
		waiting.say("waiting to be given a vote", nil, err)
		if err := waiting.pause(ctx); err != nil {
			return err
		}
	}
	return nil
}
