package etcdnode

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

const (
	reconnectMin   = 50 * time.Millisecond
	reconnectMax   = time.Second
	connectTimeout = 3 * time.Second
	// gRPC pings no more often than this.
	pingEvery = 10 * time.Second
)

// startClient connects to members that run in other processes.
func (n *Node) startClient(ctx context.Context) error {
	endpoints, open := n.listed(), &connections{link: n.link}
	client, err := n.dial(endpoints, open.dial)
	if err != nil {
		return err
	}
	n.adoptClient(client)
	n.background(func(ctx context.Context) { open.closeWhenSilent(ctx, client) })
	for waiting := newWaiting(n.log); ; {
		try, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), askTimeout)
		_, err := client.Get(try, n.settings.EtcdPrefix+"/"+birthKey)
		cancel()
		if err == nil {
			return nil
		}
		if waiting.due() { // gRPC does not say why it cannot connect
			err = cmp.Or(n.link.probe(ctx, endpoints[0]), err)
		}
		waiting.say("waiting for etcd", endpoints, err)
		if err := waiting.pause(ctx); err != nil {
			return err
		}
	}
}

func (n *Node) dial(endpoints []string, dialer func(context.Context, string) (net.Conn, error)) (*clientv3.Client, error) {
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = reconnectMin, reconnectMax
	cfg := clientv3.Config{
		Endpoints: endpoints,
		Logger:    etcdLogger(n.log),
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(dialer),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: connectTimeout}),
		},
	}
	if endpoints[0] != inProcess {
		cfg.DialKeepAliveTime, cfg.DialKeepAliveTimeout = pingEvery, connectTimeout
	}
	client, err := clientv3.New(cfg)
	if err != nil {
		return nil, fmt.Errorf("connecting to etcd at %q: %w", endpoints, err)
	}
	return client, nil
}

// dialOne returns a connection to one member, which connects at its first call.
func (n *Node) dialOne(endpoint string) (*grpc.ClientConn, error) {
	n.routing.Lock()
	defer n.routing.Unlock()
	return n.client.Dial(endpoint)
}
