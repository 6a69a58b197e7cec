package broker

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
	"sazava/replication"
)

func (c *connection) openReader() *replication.Reader {
	if c.reader == nil {
		c.reader = c.broker.replicas.NewReader(c.call.Listener)
	}
	c.reader.Restrict(c.fetchAccess())
	return c.reader
}

func (c *connection) fetch(ctx context.Context, req *kmsg.FetchRequest) (protocol.Reply, error) {
	reply := protocol.Reply{Fetched: c.broker.replicas.Fetch(ctx, req, c.openReader())}
	for i := range reply.Fetched.Partitions {
		id := reply.Fetched.Partitions[i].LeaderID
		if id < 0 || slices.ContainsFunc(reply.Leaders, func(l kmsg.FetchResponseBroker) bool { return l.NodeID == id }) {
			continue
		}
		if rack, endpoint, ok := locate(c.broker.image(), id, c.call.Listener); ok {
			reply.Leaders = append(reply.Leaders, kmsg.FetchResponseBroker{NodeID: id, Host: endpoint.Host, Port: endpoint.Port, Rack: rack})
		}
	}
	return reply, nil
}
