package etcdnode

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/wake"
)

const (
	checkEvery = time.Second
	silenceMax = 2 * time.Second
)

// connections are a client's open sockets. gRPC takes over ten seconds to give
// up on a member that hangs, and a watch on that member is blind meanwhile.
type connections struct {
	link link
	mu   sync.Mutex
	open map[*connection]struct{}
}

type connection struct {
	net.Conn
	address string
	owner   *connections
}

func (c *connections) dial(ctx context.Context, address string) (net.Conn, error) {
	raw, err := c.link.dialGRPC(ctx, address)
	if err != nil {
		return nil, err
	}
	conn := &connection{Conn: raw, address: address, owner: c}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[*connection]struct{}{}
	}
	c.open[conn] = struct{}{}
	return conn, nil
}

func (c *connection) Close() error {
	c.owner.mu.Lock()
	delete(c.owner.open, c)
	c.owner.mu.Unlock()
	return c.Conn.Close()
}

// hangs is false for a refusal, which gRPC notices by itself.
func hangs(ctx context.Context, client *http.Client, address string) bool {
	try, cancel := context.WithTimeout(ctx, silenceMax)
	defer cancel()
	response, err := get(try, client, address, "/version")
	if err != nil {
		return try.Err() != nil && ctx.Err() == nil
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, statusBytesMax) // so that the connection is used again
	return false
}

func (c *connections) closeAll(address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn := range c.open {
		if conn.address == address {
			conn.Conn.Close()
		}
	}
}

// closeWhenSilent closes the connections to an endpoint whenever it stops
// answering, which moves calls and watches to the other members.
func (c *connections) closeWhenSilent(ctx context.Context, of *clientv3.Client) {
	client := c.link.httpClient(true)
	defer client.CloseIdleConnections()
	for wake.Sleep(ctx, checkEvery) == nil {
		var asking sync.WaitGroup
		for _, address := range ifSeveral(of.Endpoints()) {
			asking.Go(func() {
				if hangs(ctx, client, address) {
					c.closeAll(address)
				}
			})
		}
		asking.Wait()
	}
}
