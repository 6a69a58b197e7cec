// Package checkup asks each broker how it is, for the command line and the console.
//
// # Invariants
//
//   - A broker is up only if it has just answered. Metadata alone proves nothing:
//     while etcd has no quorum, it goes on listing the dead.
//   - No broker that hangs holds a checkup up for longer than Patience.
package checkup

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/trouble"
	"sazava/internal/wake"
)

const (
	// Patience is how long a broker has to answer.
	Patience = 3 * time.Second
	// troublesTag is the tagged field of DescribeCluster that asks for a broker's troubles, and
	// carries them back. Kafka numbers its own from 0, and passes over those that it does not know.
	troublesTag = 0x5a7b
)

// A Result is what the brokers said, and which of them said nothing.
type Result struct {
	Silent   []int32
	Troubles []Trouble // the critical first
}

// A Trouble is a report that some brokers share. Since is the earliest of theirs.
type Trouble struct {
	trouble.Report
	Brokers []int32 `json:"brokers"`
}

// Answer adds a broker's reports to its response, if the request asked for them.
func Answer(req *kmsg.DescribeClusterRequest, resp *kmsg.DescribeClusterResponse, reports []trouble.Report) {
	req.UnknownTags.Each(func(tag uint32, _ []byte) {
		if tag == troublesTag && len(reports) > 0 {
			encoded, _ := json.Marshal(reports) // they hold only text and times
			resp.UnknownTags.Set(troublesTag, encoded)
		}
	})
}

// Metadata calls load until it ends in time. The client sends each try to another broker, and some may hang.
func Metadata(ctx context.Context, load func(context.Context, ...string) (kadm.Metadata, error)) (kadm.Metadata, error) {
	for patience := wake.Backoff(time.Second, time.Minute); ; {
		try, cancel := context.WithTimeout(ctx, patience.NextBackOff())
		m, err := load(try)
		late := try.Err() != nil && ctx.Err() == nil
		cancel()
		if err == nil || !late {
			return m, err
		}
	}
}

// Run asks all the brokers at once.
func Run(ctx context.Context, client *kgo.Client, brokers kadm.BrokerDetails) Result {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	ids := brokers.NodeIDs()
	reports, answered := make([][]trouble.Report, len(ids)), make([]bool, len(ids))
	var wg sync.WaitGroup
	for i, id := range ids {
		wg.Go(func() { reports[i], answered[i] = ask(ctx, client.Broker(int(id))) })
	}
	wg.Wait()
	result := Result{Troubles: []Trouble{}}
	for i, id := range ids {
		if !answered[i] {
			result.Silent = append(result.Silent, id)
		}
		for _, report := range reports[i] {
			result.add(id, report)
		}
	}
	slices.SortStableFunc(result.Troubles, func(a, b Trouble) int { return cmp.Compare(a.Severity, b.Severity) })
	return result
}

func ask(ctx context.Context, broker *kgo.Broker) (reports []trouble.Report, answered bool) {
	req := kmsg.NewPtrDescribeClusterRequest()
	req.UnknownTags.Set(troublesTag, []byte{})
	resp, err := req.RequestWith(ctx, broker)
	if err != nil {
		// The connection may have been a stale one, or the broker a Kafka that is too old for the question.
		_, err = kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, broker)
		return nil, err == nil
	}
	resp.UnknownTags.Each(func(tag uint32, value []byte) {
		if tag == troublesTag && json.Unmarshal(value, &reports) != nil {
			reports = nil
		}
	})
	return reports, true
}

func (r *Result) add(broker int32, report trouble.Report) {
	i := slices.IndexFunc(r.Troubles, func(t Trouble) bool { return t.Name == report.Name && t.Detail == report.Detail })
	if i < 0 {
		i, r.Troubles = len(r.Troubles), append(r.Troubles, Trouble{Report: report})
	}
	t := &r.Troubles[i]
	t.Brokers = append(t.Brokers, broker)
	if report.Since.Before(t.Since) {
		t.Since = report.Since
	}
}

// IsSilent reports whether a broker that the metadata lists gave no answer.
func (r Result) IsSilent(id int32) bool { return slices.Contains(r.Silent, id) }

// Correct returns the topics as they stand for a client: a silent broker leads nothing, and is in sync with nothing.
func (r Result) Correct(topics kadm.TopicDetails) kadm.TopicDetails {
	if len(r.Silent) == 0 {
		return topics
	}
	topics = maps.Clone(topics)
	for name, topic := range topics {
		topic.Partitions = maps.Clone(topic.Partitions)
		for index, p := range topic.Partitions {
			if r.IsSilent(p.Leader) {
				p.Leader = metadata.NoLeader
			}
			p.ISR = slices.DeleteFunc(slices.Clone(p.ISR), r.IsSilent)
			topic.Partitions[index] = p
		}
		topics[name] = topic
	}
	return topics
}
