package replication

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol/peer"
	"sazava/protocol/records"
	"sazava/replication/fetch"
)

var errUnreachable = errors.New("unreachable")

type fakeConn struct {
	from, to *node
	manager  *Manager
	reader   *fetch.Reader
}

func (n *node) Dial(_ context.Context, id int32) (peer.Conn, error) {
	to := n.cluster.nodes[id]
	m := to.manager.Load()
	if m == nil {
		return nil, errUnreachable
	}
	return &fakeConn{n, to, m, m.NewReader("PEER")}, nil
}

func (c *fakeConn) up() bool {
	return !c.from.cut.Load() && !c.to.cut.Load() && c.to.manager.Load() == c.manager
}

func (c *fakeConn) Request(ctx context.Context, sent kmsg.Request) (kmsg.Response, error) {
	req := &kmsg.FetchRequest{Version: sent.GetVersion()}
	if err := req.ReadFrom(sent.AppendTo(nil)); err != nil || !c.up() {
		return nil, errors.Join(err, errUnreachable)
	}
	c.from.fetches.Add(1)
	for _, topic := range req.Topics {
		c.from.mentions.Add(int64(len(topic.Partitions)))
	}
	fetched := c.reader.Fetch(ctx, req)
	c.from.mentions.Add(int64(len(fetched.Partitions)))
	resp, err := encode(fetched)
	if !c.up() {
		return nil, errUnreachable
	}
	return resp, errors.Join(err, ctx.Err())
}

func (c *fakeConn) AwaitClose(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }

func (c *fakeConn) Close() error { c.reader.Close(); return nil }

// encode gives each partition a topic of its own, so that their order shows.
func encode(fetched *records.Fetched) (*kmsg.FetchResponse, error) {
	defer fetched.Release()
	resp := &kmsg.FetchResponse{ErrorCode: kafkaerr.Code(fetched.Err), SessionID: fetched.SessionID}
	for _, p := range fetched.Partitions {
		answer := kmsg.NewFetchResponseTopicPartition()
		answer.Partition, answer.ErrorCode, answer.PreferredReadReplica = p.Partition, kafkaerr.Code(p.Err), p.PreferredReadReplica
		answer.HighWatermark, answer.LastStableOffset, answer.LogStartOffset = p.HighWatermark, p.LastStableOffset, p.LogStartOffset
		answer.DivergingEpoch.Epoch, answer.DivergingEpoch.EndOffset = p.DivergingEpoch, p.DivergingEndOffset
		answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch = p.LeaderID, p.LeaderEpoch
		records.SetCompactionOffset(&answer.UnknownTags, p.RemovalBound)
		if p.LeaderTime > 0 {
			answer.UnknownTags.Set(records.ClockTag, binary.BigEndian.AppendUint64(nil, uint64(p.LeaderTime)))
		}
		for _, aborted := range p.Aborted {
			answer.AbortedTransactions = append(answer.AbortedTransactions,
				kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: aborted.ProducerID, FirstOffset: aborted.FirstOffset})
		}
		var err error
		if answer.RecordBatches, err = p.Records.AppendTo(nil); err != nil {
			return nil, err
		}
		resp.Topics = append(resp.Topics, kmsg.FetchResponseTopic{Topic: p.Topic, TopicID: p.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{answer}})
	}
	return resp, nil
}
