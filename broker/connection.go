package broker

import (
	"context"
	"fmt"

	"sazava/protocol/spec"
	"sazava/replication/fetch"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/metrics"
	"sazava/protocol"
)

// A connection is what the broker remembers between one client's requests.
type connection struct {
	broker *Broker
	call   *protocol.Call
	// reader is made by the first Fetch.
	reader  *fetch.Reader
	decided *topicAccess
	limits  *boundLimits
	meter   *metrics.Connection
	sender  batchSender
}

func (c *connection) Handle(ctx context.Context, req kmsg.Request) (protocol.Reply, error) {
	timing := c.meter.Begin(req)
	reply, err := c.serveWithinQuotas(ctx, req)
	if pending, ok := reply.Pending.(*produceReply); ok {
		pending.timing = timing
	} else {
		c.broker.direct(c.call, reply.Message)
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

// A route is one row of the API table.
type route struct {
	key      kmsg.Key
	versions spec.VersionRange
	need     need
	handle   func(context.Context, *connection, kmsg.Request) (protocol.Reply, error)
}

// serve makes the route of an API that always answers with a message.
func serve[Request kmsg.Request, Response kmsg.Response](
	key kmsg.Key, oldest, newest int16, handle func(context.Context, *protocol.Call, Request) Response, need need,
) route {
	return stream(key, oldest, newest, func(c *connection, ctx context.Context, req Request) (protocol.Reply, error) {
		return protocol.Reply{Message: handle(ctx, c.call, req)}, nil
	}, need)
}

// stream makes the route of an API that carries records, and chooses how to reply.
func stream[Request kmsg.Request](
	key kmsg.Key, oldest, newest int16, handle func(*connection, context.Context, Request) (protocol.Reply, error), need need,
) route {
	return route{key, spec.VersionRange{Min: oldest, Max: newest}, need,
		func(ctx context.Context, c *connection, req kmsg.Request) (protocol.Reply, error) {
			typed, ok := req.(Request)
			if !ok {
				panic(fmt.Sprintf("the route of %s handles %T", key.Name(), typed))
			}
			return handle(c, ctx, typed)
		}}
}
