package etcdnode

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"google.golang.org/grpc/test/bufconn"

	"sazava/internal/wake"
)

const (
	inProcess       = "in-process"
	inProcessBuffer = 64 << 10
)

// startVoter runs a controller that has a port. It may gain and lose its vote while it runs.
func (n *Node) startVoter(ctx context.Context) error {
	if err := n.openDirectory(); err != nil {
		return err
	}
	if err := n.lendCertificate(); err != nil {
		return err
	}
	if err := n.openPort(); err != nil {
		return err
	}
	n.onClose(n.stopMember)
	if err := n.enter(ctx); err != nil {
		return err
	}
	if err := errors.Join(n.noteVoters(n.member.Load()), n.dropSeed(), n.connect()); err != nil {
		return err
	}
	n.port.observes.Store(n.member.Load() == nil)
	n.background(n.supervise)
	return nil
}

// serveAndVote puts a member on the port, and returns once it has a quorum, a vote, and its present address.
func (n *Node) serveAndVote(ctx context.Context, m *member, self string) error {
	n.serveMember(m, newElection(m.server, n.log))
	defer n.borrowRecordsMeanwhile(ctx, self)()
	waiting := newWaiting(n.log)
	var lookedAt time.Time
	err := m.awaitQuorum(ctx, func() {
		if time.Since(waiting.started) >= quietWait && time.Since(lookedAt) >= checkEvery {
			answers := n.link.askAll(ctx, union(n.listed(), m.addresses()))
			n.findMoved(m, answers)
			lookedAt = time.Now()
			waiting.say("waiting for a majority of the voters", silent(answers), nil)
		}
	})
	if err != nil {
		return err
	}
	for _, step := range []struct {
		what string
		try  func(context.Context, *member) error
	}{
		{"waiting to store this voter's new address", storeAddress},
		{"waiting to be given a vote", promote},
		{"waiting for a majority of the voters", n.recordBirth},
	} {
		if err := n.persist(ctx, m, step.what, step.try); err != nil {
			return err
		}
	}
	if err := n.noteVoters(m); err != nil {
		return err
	}
	// Two nodes that have each run alone may have started together, before either had a birth to show.
	if listed := n.listed(); m.isAlone() && len(listed) > 1 {
		if err := sameBirth(n.directory.read().Birth, n.directory.path, n.link.askAll(ctx, listed)); err != nil {
			return err
		}
	}
	return n.checkOwnLogin(ctx, self)
}

// persist tries a step until it succeeds, or the member or ctx ends.
func (n *Node) persist(ctx context.Context, m *member, what string, step func(context.Context, *member) error) error {
	for waiting := newWaiting(n.log); ; {
		try, cancel := context.WithTimeout(ctx, askTimeout)
		err := step(try, m)
		cancel()
		if err == nil {
			return nil
		}
		waiting.say(what, nil, err)
		if err := errors.Join(m.ended(), waiting.pause(ctx)); err != nil {
			return err
		}
	}
}

// findMoved points Raft at the members that answer at another address than is stored. If a majority has moved, none could store its own.
func (n *Node) findMoved(m *member, answers []answer) {
	for _, a := range answers {
		if a.status == nil || a.Birth != n.directory.read().Birth || types.ID(a.Member) == m.server.MemberID() {
			continue
		}
		if stored := m.server.Cluster().Member(types.ID(a.Member)); stored != nil && hostOf(stored.PeerURLs[0]) != a.address {
			m.transport.UpdatePeer(stored.ID, n.link.urlsOf(a.address).StringSlice())
		}
	}
}

// storeAddress lets the others find a voter that has moved, or that has run with no port.
func storeAddress(ctx context.Context, m *member) error {
	urls := m.server.Cfg.PeerURLs.StringSlice()
	if own := m.server.Cluster().Member(m.server.MemberID()); own != nil && slices.Equal(own.PeerURLs, urls) {
		return nil
	}
	_, err := m.server.UpdateMember(ctx, membership.Member{ID: m.server.MemberID(), RaftAttributes: membership.RaftAttributes{PeerURLs: urls}})
	return err
}

// promote gives a learner that has caught up its vote.
func promote(ctx context.Context, m *member) error {
	if m.hasVote() {
		return nil
	}
	if _, err := m.server.PromoteMember(ctx, uint64(m.server.MemberID())); err != nil {
		return err
	}
	if !hasQuorum(ctx, m.server) || !m.hasVote() {
		return errors.New("the vote has not arrived here yet")
	}
	return nil
}

// recordBirth notes which cluster the member is part of, and names one that has no name.
func (n *Node) recordBirth(ctx context.Context, m *member) error {
	if n.directory.read().Birth != "" {
		return nil
	}
	direct := v3client.New(m.server)
	defer direct.Close()
	name := clientv3.OpTxn([]clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(birthKey), "=", 0)},
		[]clientv3.Op{clientv3.OpPut(birthKey, rand.Text())}, nil)
	done, err := direct.Txn(ctx).Then(name, clientv3.OpGet(birthKey)).Commit()
	if err != nil {
		return err
	}
	return n.directory.update(func(r *record) { r.Birth = string(done.Responses[1].GetResponseRange().Kvs[0].Value) })
}

// serveMember puts the member on the port, and on a listener in memory. That speaks gRPC too,
// since etcd's direct client would skip the checks that end calls and watches when the leader is lost.
func (n *Node) serveMember(m *member, election *election) {
	m.background(election.run)
	rpc, listener := n.attach(m, election), bufconn.Listen(inProcessBuffer)
	m.background(func(context.Context) { _ = rpc.Serve(listener) }) // ends with the listener
	m.closers = append(m.closers, listener.Close)
	m.listener.Store(listener)
	m.onClose(func() { n.link.handOver(m.server, m.addresses()) })
}

// connect makes the node's one client, which route points at its own member or at the others.
func (n *Node) connect() error {
	open := &connections{link: n.link}
	client, err := n.dial([]string{inProcess}, func(ctx context.Context, address string) (net.Conn, error) {
		if address != inProcess {
			return open.dial(ctx, address)
		}
		if m := n.member.Load(); m != nil && m.listener.Load() != nil {
			return m.listener.Load().DialContext(ctx)
		}
		return nil, errRemoved
	})
	if err != nil {
		return err
	}
	n.adoptClient(client)
	n.route()
	// Otherwise the first call would start the client's resolver, perhaps while route changes it.
	client.ActiveConnection().Connect()
	n.background(func(ctx context.Context) { open.closeWhenSilent(ctx, client) })
	return nil
}

func (n *Node) route() {
	n.routing.Lock()
	defer n.routing.Unlock()
	endpoints := *n.endpoints.Load()
	if m := n.member.Load(); m != nil && m.hasVote() {
		endpoints = []string{inProcess}
	}
	if len(endpoints) > 0 && !slices.Equal(endpoints, n.client.Endpoints()) {
		n.client.SetEndpoints(endpoints...)
	}
}

// supervise follows the commands that take this node's vote, and that give it one.
func (n *Node) supervise(ctx context.Context) {
	for waiting := newWaiting(n.log); ; {
		var err error
		var entered bool
		if m := n.member.Load(); m != nil {
			err = m.awaitEnd(ctx)
		} else if err = wake.Sleep(ctx, checkEvery); err == nil {
			entered, err = n.tryToEnter(ctx, waiting)
		}
		if errors.Is(err, errRemoved) {
			err = n.giveUpVote()
		}
		if ctx.Err() != nil {
			return
		} else if err != nil {
			offer(n.failed, err)
			return
		}
		n.port.observes.Store(entered && n.member.Load() == nil)
		n.route()
	}
}

// giveUpVote ends a member that the voters have removed. The node goes on as their client.
func (n *Node) giveUpVote() error {
	m := n.member.Load()
	self := m.server.Cfg.PeerURLs[0].Host
	others := slices.DeleteFunc(m.addresses(), func(address string) bool { return address == self })
	n.endpoints.Store(&others)
	n.stopMember()
	if n.client != nil {
		n.route()
	}
	n.log.Warn().Msg("this node's member is no longer among the voters")
	if err := errors.Join(n.noteVoters(nil), n.directory.update(func(r *record) { r.Removed = true })); err != nil {
		return err
	}
	return n.directory.reset()
}

// WithoutVote explains a controller that the settings list as a voter and that is none, or returns "". It never waits.
func (n *Node) WithoutVote() string {
	if n.port == nil || n.options.Discover != nil || n.member.Load() != nil || !n.directory.read().Removed {
		return ""
	}
	return "it was removed from the voters"
}
