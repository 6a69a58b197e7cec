package broker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func startGroupBroker(t *testing.T) *Broker {
	return startBroker(t, "offsets.topic.num.partitions=2", "group.consumer.assignment.interval.ms=0",
		"group.consumer.min.heartbeat.interval.ms=20", "group.consumer.heartbeat.interval.ms=20")
}

// A consumerFleet is the consumers of group "g" on topic "t". It fails the test if two ever own one partition.
type consumerFleet struct {
	t      *testing.T
	broker *Broker
	mu     sync.Mutex
	owners map[int32]*kgo.Client
}

func newConsumerFleet(t *testing.T, b *Broker) *consumerFleet {
	return &consumerFleet{t: t, broker: b, owners: map[int32]*kgo.Client{}}
}

func (f *consumerFleet) start(opts ...kgo.Opt) *kgo.Client {
	return newClient(f.t, f.broker, append([]kgo.Opt{
		kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.HeartbeatInterval(20 * time.Millisecond), kgo.DisableAutoCommit(),
		kgo.FetchMaxWait(50 * time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.OnPartitionsAssigned(f.assigned), kgo.OnPartitionsRevoked(f.revoked), kgo.OnPartitionsLost(f.revoked),
	}, opts...)...)
}

func (f *consumerFleet) assigned(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range partitions["t"] {
		if owner := f.owners[p]; owner != nil && owner != client {
			f.t.Errorf("partition %d has two owners", p)
		}
		f.owners[p] = client
	}
}

func (f *consumerFleet) revoked(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.owners, func(p int32, owner *kgo.Client) bool { return owner == client && slices.Contains(partitions["t"], p) })
}

// awaitShares waits until each of clients owns share partitions.
func (f *consumerFleet) awaitShares(share int, clients ...*kgo.Client) {
	f.t.Helper()
	eventually(f.t, fmt.Sprintf("%d consumers to own %d partitions each", len(clients), share), func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		counts := map[*kgo.Client]int{}
		for _, owner := range f.owners {
			counts[owner]++
		}
		return !slices.ContainsFunc(clients, func(client *kgo.Client) bool { return counts[client] != share })
	})
}

func (f *consumerFleet) wantType(want string) {
	f.t.Helper()
	if listed := request(f.t, f.broker, &kmsg.ListGroupsRequest{Version: 5}).Groups; len(listed) != 1 || listed[0].GroupType != want {
		f.t.Fatalf("got groups %+v, want one of type %s", listed, want)
	}
}

// wantNext produces a record, which must be the next that client reads, and commits it.
func (f *consumerFleet) wantNext(client *kgo.Client, value string) {
	f.t.Helper()
	ctx := testContext(f.t)
	must(f.t, client.ProduceSync(ctx, &kgo.Record{Topic: "t", Key: []byte("k"), Value: []byte(value)}).FirstErr())
	fetches := client.PollRecords(ctx, 1)
	must(f.t, fetches.Err())
	if got := string(fetches.Records()[0].Value); got != value {
		f.t.Fatalf("read %q, want %q", got, value)
	}
	must(f.t, client.CommitRecords(ctx, fetches.Records()...))
}

func TestGroupsShareAndResume(t *testing.T) {
	for _, c := range []struct {
		name, groupType string
		opts            []kgo.Opt
	}{
		{"range", "classic", []kgo.Opt{kgo.Balancers(kgo.RangeBalancer())}},
		{"roundrobin", "classic", []kgo.Opt{kgo.Balancers(kgo.RoundRobinBalancer())}},
		{"sticky", "classic", []kgo.Opt{kgo.Balancers(kgo.StickyBalancer())}},
		{"cooperative", "classic", []kgo.Opt{kgo.Balancers(kgo.CooperativeStickyBalancer())}},
		{"broker uniform", "consumer", []kgo.Opt{kgo.ServerSideBalancer(), kgo.Balancers(kgo.StickyBalancer())}},
		{"broker range", "consumer", []kgo.Opt{kgo.ServerSideBalancer(), kgo.Balancers(kgo.RangeBalancer())}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := startGroupBroker(t)
			createTopic(t, b, "t", 4)
			f := newConsumerFleet(t, b)
			first := f.start(c.opts...)
			f.wantNext(first, "one")
			f.wantType(c.groupType)

			second := f.start(c.opts...)
			f.awaitShares(2, first, second)
			first.Close()
			f.awaitShares(4, second)
			f.wantNext(second, "two")

			_, err := kadm.NewClient(second).UpdatePartitions(testContext(t), 6, "t")
			must(t, err)
			second.ForceMetadataRefresh()
			f.awaitShares(6, second)
		})
	}
}

func TestGroupMigratesBothWaysWhileItRuns(t *testing.T) {
	t.Parallel()
	b := startGroupBroker(t)
	createTopic(t, b, "t", 6)
	f := newConsumerFleet(t, b)
	old := f.start()
	f.wantNext(old, "one")

	modern := f.start(kgo.ServerSideBalancer())
	f.awaitShares(3, old, modern)
	guest := f.start()
	f.awaitShares(2, old, modern, guest)
	f.wantType("consumer")

	modern.Close()
	f.awaitShares(3, old, guest)
	f.wantType("classic")
	old.Close()
	f.awaitShares(6, guest)
	f.wantNext(guest, "two")
}
