package etcdnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"sazava/controller/keys"
	"sazava/internal/wake"
)

const (
	// turnKey is a lock, which makes changes of the voters take turns. It does not guard Raft, which would drop the second of two.
	turnKey          = "voters"
	turnLeaseSeconds = 3
	// turnMax is when a change that drags on lets the next one begin.
	turnMax = 30 * time.Second
)

// takeTurn returns once no other change of the voters is under way.
func takeTurn(ctx context.Context, client *clientv3.Client) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, turnMax)
	granting, stop := context.WithTimeout(ctx, 2*askTimeout)
	defer stop()
	lease, err := client.Grant(granting, turnLeaseSeconds)
	var session *concurrency.Session
	if err == nil {
		session, err = concurrency.NewSession(client, concurrency.WithLease(lease.ID), concurrency.WithTTL(turnLeaseSeconds), concurrency.WithContext(ctx))
	}
	if err != nil {
		cancel()
		return nil, err
	}
	release = func() {
		_ = session.Close() // Otherwise the lease runs out.
		cancel()
	}
	if err := concurrency.NewMutex(session, turnKey).Lock(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// joinIfWanted makes this node a voter of the cluster that runs, or leaves it without a member.
// listedAt is the listed address at which it has answered, or "".
func (n *Node) joinIfWanted(ctx context.Context, listedAt string, answers []answer) (err error) {
	var led []string
	var birth string
	for _, a := range answers {
		if a.status != nil && a.HasLeader {
			led, birth = append(led, a.address), cmp.Or(birth, a.Birth)
		}
	}
	n.endpoints.Store(&led)
	client := n.client
	if client == nil {
		if client, err = n.dial(led, n.link.dialGRPC); err != nil {
			return err
		}
		defer client.Close()
	}
	self := n.addressOr(listedAt)
	n.port.address.Store(&self)
	if votes, err := n.isToVote(ctx, client, self, listedAt != ""); !votes {
		return err
	}
	// The node's own client is about to turn to its new member.
	voters, err := n.dial(led, n.link.dialGRPC)
	if err != nil {
		return err
	}
	defer voters.Close()
	release, err := takeTurn(ctx, voters)
	if err != nil {
		return err
	}
	defer release()
	if votes, err := n.isToVote(ctx, voters, self, listedAt != ""); !votes {
		return err
	}
	return n.join(ctx, voters, self, birth)
}

func (n *Node) isToVote(ctx context.Context, client *clientv3.Client, self string, listed bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*askTimeout)
	defer cancel()
	if err := n.checkCluster(ctx, client); err != nil {
		return false, err
	}
	stored, err := client.MemberList(ctx)
	if err != nil {
		return false, err
	}
	for _, member := range stored.Members {
		if !member.IsLearner && !n.isOwn(member, self) {
			n.endpoints.Store(new(union(*n.endpoints.Load(), []string{addressOf(member)})))
		}
	}
	return candidacy{
		stored: n.replacing || slices.ContainsFunc(stored.Members, func(m *pb.Member) bool { return n.isOwn(m, self) }),
		wanted: listed || n.settings.VoterAutoJoin, removed: n.directory.read().Removed,
		discovered: n.options.Discover != nil, voters: len(stored.Members),
	}.votes(), nil
}

func (n *Node) isOwn(m *pb.Member, self string) bool {
	return m.Name == memberName(n.settings.NodeID) || addressOf(m) == self
}

// checkCluster keeps a node that the cluster's brokers would refuse from getting a vote in it.
func (n *Node) checkCluster(ctx context.Context, client clientv3.KV) error {
	found, err := client.Get(ctx, n.settings.EtcdPrefix+keys.ClusterKey)
	if err != nil || len(found.Kvs) == 0 {
		return err
	}
	cluster, err := keys.ReadCluster(found.Kvs[0].Value)
	logs, wanted := n.options.Logs, n.settings.ClusterID
	switch {
	case err != nil:
		return finalError{err}
	case logs.StoreID != "" && logs.StoreID != cluster.StoreID:
		return finalError{fmt.Errorf("the log directories belong to cluster %q (store %s), and the voters hold cluster %q (store %s): "+
			"correct the list of voters, or start with empty directories", logs.ClusterID, logs.StoreID, cluster.ClusterID, cluster.StoreID)}
	case wanted != "" && wanted != cluster.ClusterID:
		return finalError{fmt.Errorf("the cluster id is set to %q, but the metadata is that of cluster %q", wanted, cluster.ClusterID)}
	}
	return nil
}

func (n *Node) join(ctx context.Context, voters *clientv3.Client, self, birth string) error {
	if err := n.checkOwnName(self); err != nil {
		return finalError{err}
	}
	if err := n.directory.reset(); err != nil {
		return finalError{err}
	}
	members, err := n.replaceMember(ctx, voters, self)
	if err != nil {
		return err
	}
	n.log.Info().Msg("this node is becoming a voter, and copies the metadata from the others")
	if n.backups.seed.Load() != nil && n.backups.seed.Load().Epoch == 0 {
		n.log.Warn().Msg("the backup that was restored on this node is not used: the other voters hold the metadata")
	}
	cfg := n.memberConfig(self)
	cfg.NewCluster = false
	for _, address := range members {
		if address != self { // Each publishes its real name when it starts.
			cfg.InitialPeerURLsMap[address] = n.link.urlsOf(address)
		}
	}
	m, err := n.startMember(cfg)
	if err != nil {
		return err
	}
	// From here on the others may count on its vote.
	err = errors.Join(n.recordVoters(func() []string { return members }), n.directory.update(func(r *record) { r.Established, r.Birth, r.Removed = true, birth, false }))
	if err != nil {
		return finalError{err}
	}
	return n.serveAndVote(ctx, m, self)
}

// replaceMember puts a learner in the place of any member with this node's name or address, and
// returns the addresses of all members. It may be repeated after a failure at any step.
func (n *Node) replaceMember(ctx context.Context, voters *clientv3.Client, self string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*askTimeout)
	defer cancel()
	if n.gate != nil {
		if err := n.gate.records.borrow(ctx, voters); err != nil {
			return nil, err
		}
	}
	stored, err := voters.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	for _, member := range stored.Members {
		if addressOf(member) == loneAddress {
			return nil, errors.New("the only voter has not stored its address: it must run this release")
		}
		if !n.isOwn(member, self) {
			continue
		}
		if err := checkUnique(n.port.self, n.link.askAll(ctx, []string{addressOf(member)})); err != nil {
			return nil, err
		}
		n.replacing = true
		if _, err := voters.MemberRemove(ctx, member.ID); err != nil {
			return nil, err
		}
	}
	added, err := n.addLearner(ctx, voters, self)
	if err != nil {
		return nil, err
	}
	n.replacing = false
	var members []string
	for _, member := range added.Members {
		members = append(members, addressOf(member))
	}
	return members, nil
}

// addLearner may have to wait for the next second. etcd makes a member's id of its address
// and the time in seconds, and says "not found" of an id that it has removed.
func (n *Node) addLearner(ctx context.Context, voters *clientv3.Client, address string) (*clientv3.MemberAddResponse, error) {
	for {
		added, err := voters.MemberAddAsLearner(ctx, n.link.urlsOf(address).StringSlice())
		if !errors.Is(err, rpctypes.ErrMemberNotFound) || wake.Sleep(ctx, tick) != nil {
			return added, err
		}
	}
}
