package replication

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/wake"
	"sazava/protocol/batch"
	"sazava/replication/fetch"
	"sazava/replication/partition"
)

const patience = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, got error, want *kerr.Error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %s", got, want.Message)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func (n *node) partition(topic string, index int32) *partition.Partition {
	n.cluster.t.Helper()
	p, err := n.manager.Load().Partition(topic, index)
	must(n.cluster.t, err)
	return p
}

func write(value string, producer *batch.Producer) partition.Write {
	var builder batch.Builder
	builder.Add(time.Now().UnixMilli(), []byte("key"), []byte(value))
	return partition.Write{Records: builder.Finish(producer), AcksAll: true, LeaderEpoch: partition.AnyEpoch, Now: time.Now()}
}

func send(t testing.TB, p *partition.Partition, value string) partition.Receipt {
	t.Helper()
	receipt, err := p.Append(write(value, nil))
	must(t, err)
	return receipt
}

func settle(p *partition.Partition, receipt partition.Receipt) error {
	for changed := wake.NewSignal(); ; {
		if done, err := p.Settled(receipt, changed); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(patience):
			return kerr.RequestTimedOut
		}
	}
}

func produce(t testing.TB, p *partition.Partition, values ...string) {
	t.Helper()
	for _, value := range values {
		must(t, settle(p, send(t, p, value)))
	}
}

func wantUnsettled(t testing.TB, p *partition.Partition, receipt partition.Receipt) {
	t.Helper()
	if done, err := p.Settled(receipt, wake.NewSignal()); done || err != nil {
		t.Fatalf("settled too early: %v, %v", done, err)
	}
}

func valuesOf(t testing.TB, batches []byte) (values []string) {
	t.Helper()
	for len(batches) > 0 {
		b, rest, err := batch.Next(batches)
		must(t, err)
		for record, err := range b.Records() {
			must(t, err)
			if !b.IsControl() {
				values = append(values, string(record.Value))
			}
		}
		batches = rest
	}
	return values
}

// ask returns a consumer's request that does not wait, for the first partitions of a topic from the given offsets.
func ask(topic string, offsets ...int64) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.MinBytes = 12, 1
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topic}}
	for index, offset := range offsets {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = int32(index), offset, 1<<20
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, asked)
	}
	return req
}

// A consumer is one connection.
type consumer struct {
	t       testing.TB
	manager *Manager
	reader  *fetch.Reader
}

func (n *node) connect() consumer {
	m := n.manager.Load()
	return consumer{n.cluster.t, m, m.NewReader("CLIENT")}
}

func (c consumer) fetch(req *kmsg.FetchRequest) *kmsg.FetchResponse {
	resp, err := encode(c.reader.Fetch(c.t.Context(), req))
	if err != nil {
		c.t.Error(err)
	}
	return resp
}

func (c consumer) one(req *kmsg.FetchRequest) kmsg.FetchResponseTopicPartition {
	c.t.Helper()
	resp := c.fetch(req)
	wantEqual(c.t, "partitions answered", len(resp.Topics), 1)
	return resp.Topics[0].Partitions[0]
}

// park sends a request that would wait for an hour, and returns a function that waits for its reply.
func (c consumer) park(req *kmsg.FetchRequest) func() *kmsg.FetchResponse {
	req.MaxWaitMillis = 3_600_000
	reply := make(chan *kmsg.FetchResponse, 1)
	go func() { reply <- c.fetch(req) }()
	return func() *kmsg.FetchResponse {
		select {
		case resp := <-reply:
			return resp
		case <-time.After(patience):
			c.t.Fatal("a parked fetch was not woken")
			return nil
		}
	}
}

// holds waits until the node's whole log is committed and has these values.
func (n *node) holds(topic string, want ...string) {
	t := n.cluster.t
	t.Helper()
	eventually(t, "a replica holds the expected records", func() bool {
		offsets := n.partition(topic, 0).Offsets()
		req := ask(topic, offsets.Start)
		req.ReplicaID = -2
		return offsets.HighWatermark == offsets.End && slices.Equal(valuesOf(t, n.connect().one(req).RecordBatches), want)
	})
}

func (c *cluster) awaitISR(topic string, want ...int32) {
	c.t.Helper()
	eventually(c.t, "the ISR is as expected", func() bool { return slices.Equal(slices.Sorted(slices.Values(c.state(topic).ISR)), want) })
}
