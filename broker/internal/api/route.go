package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/protocol/spec"
)

// A Need is what an API asks of its caller. Its handler checks the rights, since
// each API refuses in a shape of its own; a test holds every handler to its row.
type Need struct {
	BeforeAuthentication bool
	Rights               []acl.Right
	// Remark is for the manual.
	Remark string
}

// always is the need of an API by which a client comes to be authenticated.
func always() Need { return Need{BeforeAuthentication: true} }

// needs lists the rights that the usual form of a request takes.
func needs(rights ...acl.Right) Need { return Need{Rights: rights} }

func (n Need) but(remark string) Need {
	n.Remark = remark
	return n
}

// serve makes the route of an API that always answers with a message.
func serve[Request kmsg.Request, Response kmsg.Response](
	key kmsg.Key, oldest, newest int16, handle func(context.Context, *protocol.Call, Request) Response, need Need,
) Route {
	return stream(key, oldest, newest, func(c *connection, ctx context.Context, req Request) (protocol.Reply, error) {
		return protocol.Reply{Message: handle(ctx, c.call, req)}, nil
	}, need)
}

// stream makes the route of an API that carries records, and chooses how to reply.
func stream[Request kmsg.Request](
	key kmsg.Key, oldest, newest int16, handle func(*connection, context.Context, Request) (protocol.Reply, error), need Need,
) Route {
	return Route{Key: key, API: spec.API{Min: oldest, Max: newest}, Need: need, handle: typed(handle)}
}

// A Route is one row of the API table.
type Route struct {
	Key kmsg.Key
	spec.API
	Need   Need
	handle handler
	// throttled takes the place of handle for a client that has a quota. If nil, the request is charged for its time.
	throttled handler
	// byBroker, unless nil, reports whether a request has a form that only brokers send, and comes from one.
	byBroker func(*connection, kmsg.Request) bool
	// audit, unless nil, logs what a request has changed.
	audit func(auditor, kmsg.Request, kmsg.Response)
	// Level is the cluster's level from which the API is served.
	Level metadata.Level
}

type handler func(context.Context, *connection, kmsg.Request) (protocol.Reply, error)

func typed[Request kmsg.Request](handle func(*connection, context.Context, Request) (protocol.Reply, error)) handler {
	return func(ctx context.Context, c *connection, req kmsg.Request) (protocol.Reply, error) {
		return handle(c, ctx, req.(Request)) //nolint:errcheck,forcetypeassert // the key decides the type
	}
}

func (r Route) parks() Route      { r.Parks = true; return r }
func (r Route) lists() Route      { r.Lists = true; return r }
func (r Route) bootstraps() Route { r.Bootstraps = true; return r }

func (r Route) from(level metadata.Level) Route { r.Level = level; return r }

func (r Route) weighs(items int) Route { r.ItemWeight = items; return r }

// carriesRecords gives the API a quota of bytes, which throttled charges.
func (r Route) carriesRecords(throttled handler) Route {
	r.Records, r.throttled = true, throttled
	return r
}

func (r Route) exemptIf(byBroker func(*connection, kmsg.Request) bool) Route {
	r.byBroker = byBroker
	return r
}
