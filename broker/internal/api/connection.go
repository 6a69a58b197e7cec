package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/metrics"
	"sazava/protocol"
	"sazava/replication/fetch"
)

// A connection is what the broker remembers between one client's requests.
type connection struct {
	server *Server
	call   *protocol.Call
	// reader is made by the first Fetch.
	reader  *fetch.Reader
	decided *topicAccess
	limits  *boundLimits
	meter   *metrics.Connection
	sender  batchSender
}

func (c *connection) Handle(ctx context.Context, req kmsg.Request) (protocol.Reply, error) {
	route := c.server.routes[req.Key()]
	timing := c.meter.Begin(req, &route.API)
	reply, err := c.serveWithinQuotas(ctx, route, req)
	if pending, ok := reply.Pending.(*produceReply); ok {
		pending.timing = timing
	} else {
		c.server.Advertiser.direct(c.call, reply.Message)
		timing.End()
	}
	return reply, err
}

func (c *connection) Close() {
	c.meter.Close()
	if c.reader != nil {
		c.reader.Close()
	}
}
