package api

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/metrics"
	"sazava/coordinator/share"
	"sazava/internal/metadata"
	"sazava/protocol"
	"sazava/replication/fetch"
)

// A connection is what the broker remembers between one client's requests.
type connection struct {
	server *Server
	call   *protocol.Call
	// reader is made by the first Fetch.
	reader *fetch.Reader
	// shares is made by the first request of a share consumer.
	shares  *share.Client
	decided *topicAccess
	limits  *boundLimits
	meter   *metrics.Connection
	sender  batchSender
}

func (c *connection) Handle(ctx context.Context, req kmsg.Request) (protocol.Reply, error) {
	route := c.server.routes[req.Key()]
	if route.Level > metadata.Level1 && route.Level > c.server.image().Level() {
		return protocol.Reply{}, fmt.Errorf("%s is served once every node runs this release", route.Key.Name())
	}
	timing := c.meter.Begin(req, &route.API)
	reply, err := c.serveWithinQuotas(ctx, route, req)
	if pending, ok := reply.Pending.(*produceReply); ok {
		pending.timing = timing
	} else {
		c.server.Advertiser.direct(c.call, reply.Message, c.server.Settings().Readvertised())
		timing.End()
		c.server.Metrics.CountErrors(reply.Message)
	}
	c.server.Metrics.CountThrottle(reply.Throttle)
	if reply.Fetched != nil {
		c.countFetchErrors(reply.Fetched)
	} else if route.audit != nil && reply.Message != nil {
		route.audit(c.server.auditor(c.call), req, reply.Message)
	}
	return reply, err
}

func (c *connection) Close() {
	c.meter.Close()
	if c.reader != nil {
		c.reader.Close()
	}
	if c.shares != nil {
		c.shares.Close()
	}
}
