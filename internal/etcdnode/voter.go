package etcdnode

import (
	"context"
	"crypto/rand"
	"net"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"
)

const (
	inProcess       = "in-process"
	inProcessBuffer = 64 << 10
)

// startVoter runs one member of several.
func (n *Node) startVoter(ctx context.Context, path string) error {
	n.endpoints = addresses(n.settings.Voters)
	dir, err := n.openDirectory(path, n.endpoints)
	if err != nil {
		return err
	}
	if err := n.lendCertificate(dir); err != nil {
		return err
	}
	port, err := n.openPort(n.endpoints)
	if err != nil {
		return err
	}
	port.publish(dir.record)
	server, err := n.enterCluster(ctx, dir, port)
	if err != nil {
		return err
	}
	election := newElection(server, n.log)
	n.background(election.run)
	rpc := n.serveMember(port, server, election)
	n.onClose(func() { n.link.handOver(server, n.endpoints) })

	self := server.Cfg.PeerURLs[0].Host
	defer n.borrowRecordsMeanwhile(ctx, self)()
	waiting := newWaiting(n.log)
	err = n.awaitQuorum(ctx, server, tick, func() {
		if waiting.due() {
			waiting.say("waiting for a majority of the voters", silent(n.link.askAll(ctx, n.endpoints)), nil)
		}
	})
	if err != nil {
		return err
	}
	if err := n.promote(ctx, server); err != nil {
		return err
	}
	if err := n.connectInProcess(rpc); err != nil {
		return err
	}
	if err := n.recordBirth(ctx, dir); err != nil {
		return err
	}
	port.publish(dir.record)
	return n.checkOwnLogin(ctx, self)
}

// recordBirth notes which cluster the member is part of. The first voter to get here names it.
func (n *Node) recordBirth(ctx context.Context, dir *directory) error {
	for waiting := newWaiting(n.log); dir.record.Birth == ""; {
		try, cancel := context.WithTimeout(ctx, askTimeout)
		name := clientv3.OpTxn([]clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(birthKey), "=", 0)},
			[]clientv3.Op{clientv3.OpPut(birthKey, rand.Text())}, nil)
		done, err := n.client.Txn(try).Then(name, clientv3.OpGet(birthKey)).Commit()
		cancel()
		if err == nil {
			return dir.establish(string(done.Responses[1].GetResponseRange().Kvs[0].Value))
		}
		waiting.say("waiting for a majority of the voters", nil, err)
		if err := waiting.pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

// connectInProcess speaks gRPC with no socket. etcd's direct client would skip
// the checks that end calls and watches when the leader is lost.
func (n *Node) connectInProcess(rpc *grpc.Server) error {
	listener := bufconn.Listen(inProcessBuffer)
	n.background(func(context.Context) { _ = rpc.Serve(listener) }) // ends with the listener
	n.closers = append(n.closers, listener.Close)
	client, err := n.dial([]string{inProcess}, func(ctx context.Context, address string) (net.Conn, error) {
		if address == inProcess {
			return listener.DialContext(ctx)
		}
		return n.link.dialGRPC(ctx, address)
	})
	if err != nil {
		return err
	}
	n.adoptClient(client)
	return nil
}
