package api

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/internal/security/quota"
	"sazava/protocol"
)

// shareClient returns the connection's own, if the caller may read as that group.
func (c *connection) shareClient(group *string) (*share.Client, error) {
	if err := c.server.access(c.call).check(acl.GroupRead, textOf(group)); err != nil {
		return nil, err
	}
	if c.shares == nil {
		c.shares = c.server.Coordinator.Shares.Connect(func(topic string) error { return c.topicAccess().checkTopic(acl.TopicRead, topic) })
	}
	return c.shares, nil
}

func (c *connection) shareFetch(ctx context.Context, req *kmsg.ShareFetchRequest) (protocol.Reply, error) {
	fetched := c.fetchShared(ctx, req)
	return protocol.Reply{Message: fetched.Response, Records: fetched.Records}, nil
}

func (c *connection) fetchShared(ctx context.Context, req *kmsg.ShareFetchRequest) (fetched share.Fetched) {
	client, err := c.shareClient(req.GroupID)
	if err == nil {
		req.MaxBytes = min(req.MaxBytes, c.server.Settings().FetchMaxBytes)
		fetched, err = client.Fetch(ctx, req)
	}
	if err != nil {
		return share.Fetched{Response: &kmsg.ShareFetchResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}}
	}
	resp := fetched.Response
	for _, topic := range resp.Topics {
		for i := range topic.Partitions {
			c.server.Metrics.CountError(kmsg.ShareFetch, topic.Partitions[i].AcknowledgeErrorCode)
			resp.NodeEndpoints = c.withEndpoint(resp.NodeEndpoints, topic.Partitions[i].CurrentLeader.LeaderID)
		}
	}
	return fetched
}

type shareEndpoint = kmsg.ShareFetchResponseNodeEndpoint

func (c *connection) withEndpoint(endpoints []shareEndpoint, leader int32) []shareEndpoint {
	if leader < 0 || slices.ContainsFunc(endpoints, func(e shareEndpoint) bool { return e.NodeID == leader }) {
		return endpoints
	}
	if rack, endpoint, ok := locate(c.server.image(), leader, c.call.Listener); ok {
		c.server.Advertiser.directTo(c.call, leader, &endpoint.Host, &endpoint.Port, c.server.Settings().Readvertised())
		endpoints = append(endpoints, shareEndpoint{NodeID: leader, Host: endpoint.Host, Port: endpoint.Port, Rack: rack})
	}
	return endpoints
}

// throttledShareFetch takes the acknowledgements of a client that is in debt, and gives it no records.
func (c *connection) throttledShareFetch(ctx context.Context, req *kmsg.ShareFetchRequest) (protocol.Reply, error) {
	wait := max(c.charge(quota.FetchedBytes, 0), c.chargeTime(0))
	if wait > 0 {
		req.MaxRecords = 0
	} else if c.limits.Has(quota.FetchedBytes) {
		req.MaxBytes = int32(min(float64(req.MaxBytes), c.server.ledger.Burst(&c.limits.Limits, quota.FetchedBytes)))
	}
	began := time.Now()
	fetched := c.fetchShared(ctx, req)
	c.chargeTime(min(time.Since(began)-fetched.Waited, requestTimeMax))
	for _, region := range fetched.Records {
		c.charge(quota.FetchedBytes, float64(region.Size))
	}
	fetched.Response.ThrottleMillis = int32(wait.Milliseconds())
	return protocol.Reply{Message: fetched.Response, Records: fetched.Records, Throttle: wait}, nil
}
