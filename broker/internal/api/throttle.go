package api

import (
	"context"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/security/quota"
	"sazava/internal/settings"
	"sazava/protocol"
	"sazava/protocol/records"
)

// requestTimeMax is the most that a request other than Produce and Fetch counts
// for. One that takes longer is waiting, for a group, for replicas or for etcd.
const requestTimeMax = 10 * time.Millisecond

func newLedger(s *settings.Server) *quota.Ledger {
	return quota.NewLedger(time.Duration(s.QuotaWindowNum-1) * s.QuotaWindowSize)
}

// boundLimits are a connection's quotas, and what they were found from.
type boundLimits struct {
	quota.Limits
	quotas              metadata.Entries
	principal, clientID string
}

// serveWithinQuotas costs a client that has no quota one comparison.
func (c *connection) serveWithinQuotas(ctx context.Context, route *Route, req kmsg.Request) (protocol.Reply, error) {
	quotas := c.server.image().Entries(metadata.QuotaEntries)
	if quotas == (metadata.Entries{}) {
		return route.handle(ctx, c, req)
	}
	if l := c.limits; l == nil || l.quotas != quotas || l.principal != c.call.Principal || l.clientID != c.call.ClientID {
		_, user, _ := strings.Cut(c.call.Principal, ":")
		c.limits = &boundLimits{quota.Find(quotas, user, c.call.ClientID), quotas, c.call.Principal, c.call.ClientID}
	}
	if !c.limits.Any() || route.Need.BeforeAuthentication || c.isExempt(route, req) {
		return route.handle(ctx, c, req)
	}
	if route.throttled != nil {
		return route.throttled(ctx, c, req)
	}
	began := time.Now()
	reply, err := route.handle(ctx, c, req)
	if err == nil {
		reply.Message.SetVersion(req.GetVersion())
		throttle(&reply, reply.Message, c.chargeTime(min(time.Since(began), requestTimeMax)))
	}
	return reply, err
}

func (c *connection) isExempt(route *Route, req kmsg.Request) bool {
	return route.byBroker != nil && route.byBroker(c, req) && c.server.access(c.call).hasOnCluster(acl.ClusterAction)
}

func (c *connection) charge(kind quota.Kind, used float64) time.Duration {
	if !c.limits.Has(kind) {
		return 0
	}
	return c.server.ledger.Charge(&c.limits.Limits, kind, used, time.Now())
}

// chargeTime asks for at most one window's wait, as Kafka does, so that a pause of the broker's own ends no session.
func (c *connection) chargeTime(spent time.Duration) time.Duration {
	return min(c.charge(quota.RequestTime, spent.Seconds()), c.server.Static.QuotaWindowSize)
}

func (c *connection) throttledProduce(ctx context.Context, req *kmsg.ProduceRequest) (protocol.Reply, error) {
	size := 0
	for i := range req.Topics {
		for j := range req.Topics[i].Partitions {
			size += len(req.Topics[i].Partitions[j].Records)
		}
	}
	began := time.Now()
	reply, err := c.produce(ctx, req)
	reply.Throttle = max(c.chargeTime(time.Since(began)), c.charge(quota.ProducedBytes, float64(size)))
	if pending, ok := reply.Pending.(*produceReply); ok {
		throttle(&reply, &pending.response, reply.Throttle)
	}
	return reply, err
}

// throttledFetch gives a client that is in debt no records. So the bytes that
// exceed a quota are delivered, and the next fetch waits for them.
func (c *connection) throttledFetch(ctx context.Context, req *kmsg.FetchRequest) (reply protocol.Reply, err error) {
	if wait := max(c.charge(quota.FetchedBytes, 0), c.chargeTime(0)); wait > 0 {
		if c.posesAsReplica(req) {
			reply.Fetched = c.refuseReplica(req)
		} else {
			reply.Fetched = c.openReader().Withhold(req)
		}
		reply.Fetched.ThrottleMillis = int32(wait.Milliseconds())
		throttle(&reply, &kmsg.FetchResponse{Version: req.Version}, wait)
		return reply, nil
	}
	if c.limits.Has(quota.FetchedBytes) {
		req.MaxBytes = int32(min(float64(req.MaxBytes), c.server.ledger.Burst(&c.limits.Limits, quota.FetchedBytes)))
	}
	began := time.Now()
	if reply, err = c.fetch(ctx, req); err == nil {
		c.chargeTime(time.Since(began) - reply.Fetched.Parked)
		c.charge(quota.FetchedBytes, float64(recordBytes(reply.Fetched)))
	}
	return reply, err
}

func recordBytes(fetched *records.Fetched) (size int) {
	for i := range fetched.Partitions {
		size += fetched.Partitions[i].Records.Size
	}
	return size
}

// throttle tells the client of a wait, and has the connection enforce it. Clients from before KIP-219 do not wait by themselves.
func throttle(reply *protocol.Reply, resp kmsg.Response, wait time.Duration) {
	reply.Throttle = wait
	if settable, ok := resp.(kmsg.SetThrottleResponse); ok {
		settable.SetThrottle(int32(wait.Milliseconds()))
	}
	if throttled, ok := resp.(kmsg.ThrottleResponse); ok {
		_, clientWaits := throttled.Throttle()
		reply.ThrottleFirst = !clientWaits
	}
}
