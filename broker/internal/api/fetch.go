package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/protocol/records"
	"sazava/protocol/spec"
	"sazava/replication/fetch"
	"sazava/replication/partition"
)

func (c *connection) openReader() *fetch.Reader {
	if c.reader == nil {
		c.reader = c.server.Replicas.NewReader(c.call.Listener)
	}
	c.reader.Restrict(c.fetchAccess())
	return c.reader
}

func (c *connection) fetch(ctx context.Context, req *kmsg.FetchRequest) (protocol.Reply, error) {
	if c.posesAsReplica(req) {
		return protocol.Reply{Fetched: c.refuseReplica(req)}, nil
	}
	reply := protocol.Reply{Fetched: c.openReader().Fetch(ctx, req)}
	for i := range reply.Fetched.Partitions {
		id := reply.Fetched.Partitions[i].LeaderID
		if id < 0 || slices.ContainsFunc(reply.Leaders, func(l kmsg.FetchResponseBroker) bool { return l.NodeID == id }) {
			continue
		}
		if rack, endpoint, ok := locate(c.server.image(), id, c.call.Listener); ok {
			reply.Leaders = append(reply.Leaders, kmsg.FetchResponseBroker{NodeID: id, Host: endpoint.Host, Port: endpoint.Port, Rack: rack})
		}
	}
	return reply, nil
}

// posesAsReplica is asked of every request, since a registration can end in the middle of a fetch session.
func (c *connection) posesAsReplica(req *kmsg.FetchRequest) bool {
	replica, _ := spec.ReplicaOf(req)
	if replica == partition.MendingReader {
		return !c.server.fromBroker(c.call)
	}
	return replica >= 0 && !c.server.fromReplica(c.call, req)
}

// refuseReplica gives an error that followers retry, since it may be this broker's image that is behind.
func (c *connection) refuseReplica(req *kmsg.FetchRequest) *records.Fetched {
	if c.server.access(c.call).checkCluster(acl.ClusterAction) != nil {
		return c.openReader().Refuse(req, kerr.TopicAuthorizationFailed)
	}
	c.server.reportUnproven(c.call, kmsg.Fetch)
	return c.openReader().Refuse(req, kerr.NotLeaderForPartition)
}

func (c *connection) countFetchErrors(fetched *records.Fetched) {
	if fetched.Err != nil {
		c.server.Metrics.CountError(kmsg.Fetch, kafkaerr.Code(fetched.Err))
	}
	for i := range fetched.Partitions {
		if err := fetched.Partitions[i].Err; err != nil {
			c.server.Metrics.CountError(kmsg.Fetch, kafkaerr.Code(err))
		}
	}
}
