package markers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/protocol/peer"
)

// A cluster is brokers 1 to 3 as the sender on broker 1 sees them. Broker n+1
// leads partition n of topic t, and the ending covers all three.
type cluster struct {
	t     *testing.T
	image atomic.Pointer[metadata.Image]
	// ahead, unless nil, is what etcd holds while image lags.
	ahead  atomic.Pointer[metadata.Image]
	ending txn.Ending
	outbox txn.Outbox

	mu sync.Mutex
	// faults holds what a broker answers instead of writing; 0 stands for the completion, and -1 for etcd.
	faults map[int32]error
	events []string
}

func inCluster(t *testing.T, faults map[int32]error, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{t: t, faults: faults, ending: txn.Ending{
			Marker:     shard.Marker{ProducerID: 7, ProducerEpoch: 2, CoordinatorEpoch: 3, Commit: true, V2: true},
			Partitions: txn.AppendPartitions(nil, "t", []int32{0, 1, 2}),
		}}
		c.image.Store(metadatatest.WithTopic(metadatatest.Cluster(1, 2, 3), "t", nil, []int32{1}, []int32{2}, []int32{3}))
		sender := NewSender(Options{
			NodeID: 1, Image: c.image.Load, Current: c.current, Peers: c,
			WriteLocal: func(_ context.Context, w Write) []error { return c.write(1, w) },
			Complete:   func(context.Context, txn.Ending) error { return c.note(0, "complete") },
		})
		c.outbox = sender.NewOutbox()
		c.outbox.Send(c.ending)
		test(c)
		c.outbox.Close()
		sender.Close()
	})
}

func (c *cluster) current(context.Context) (*metadata.Image, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.ahead.Load(), c.image.Load()), c.faults[-1]
}

func (c *cluster) note(broker int32, event string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.faults[broker] == nil {
		c.events = append(c.events, event)
	}
	return c.faults[broker]
}

func (c *cluster) heal(broker int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.faults, broker)
}

func (c *cluster) write(broker int32, w Write) (errs []error) {
	if w.Marker != c.ending.Marker {
		c.t.Errorf("broker %d got %+v", broker, w.Marker)
	}
	if id := c.image.Load().Topic("t").ID; !slices.Equal(w.TopicIDs, slices.Repeat([]metadata.TopicID{id}, len(w.Partitions))) {
		c.t.Errorf("broker %d got the topic ids %v for %v, want %v", broker, w.TopicIDs, w.Partitions, id)
	}
	for _, tp := range w.Partitions {
		errs = append(errs, c.note(broker, fmt.Sprint(tp, " on ", broker)))
	}
	return errs
}

// expect lets a minute pass, and checks all that happened in it.
func (c *cluster) expect(want ...string) {
	c.t.Helper()
	time.Sleep(time.Minute)
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Sort(c.events); !slices.Equal(c.events, want) {
		c.t.Errorf("got %q, want %q", c.events, want)
	}
	c.events = nil
}

func (c *cluster) lead(partition, leader int32) {
	c.image.Store(metadatatest.WithPartition(c.image.Load(), "t", partition, func(p *metadata.Partition) { p.Leader = leader }))
}

func (c *cluster) Dial(_ context.Context, broker int32) (peer.Conn, error) {
	if broker == 1 {
		c.t.Error("the sender dialled its own broker")
	}
	return conn{cluster: c, broker: broker}, nil
}

var errDown = errors.New("connection reset")

type conn struct {
	peer.Conn
	cluster *cluster
	broker  int32
}

func (conn) Close() error { return nil }

func (c conn) Request(_ context.Context, sent kmsg.Request) (kmsg.Response, error) {
	req := kmsg.WriteTxnMarkersRequest{Version: sent.GetVersion()}
	if err := req.ReadFrom(sent.AppendTo(nil)); err != nil {
		return nil, err
	}
	var resp kmsg.WriteTxnMarkersResponse
	for _, m := range req.Markers {
		var topic kmsg.WriteTxnMarkersResponseMarkerTopic
		for _, err := range c.cluster.write(c.broker, FromRequest(m)) {
			if errors.Is(err, errDown) {
				return nil, err
			}
			topic.Partitions = append(topic.Partitions, kmsg.WriteTxnMarkersResponseMarkerTopicPartition{ErrorCode: kafkaerr.Code(err)})
		}
		resp.Markers = append(resp.Markers, kmsg.WriteTxnMarkersResponseMarker{Topics: []kmsg.WriteTxnMarkersResponseMarkerTopic{topic}})
	}
	return &resp, nil
}

func TestRetriesOnlyWhatFailedAndCompletesLast(t *testing.T) {
	inCluster(t, map[int32]error{0: kerr.CoordinatorNotAvailable, 1: kerr.NotEnoughReplicas, 2: kerr.RequestTimedOut}, func(c *cluster) {
		c.expect("t-2 on 3")
		c.heal(1)
		c.heal(2)
		c.expect("t-0 on 1", "t-1 on 2")
		c.heal(0)
		c.expect("complete")
	})
}

func TestFollowsAPartitionToItsNextLeader(t *testing.T) {
	inCluster(t, map[int32]error{2: errDown}, func(c *cluster) {
		c.expect("t-0 on 1", "t-2 on 3")
		c.lead(1, metadata.NoLeader)
		c.expect()
		c.lead(1, 1)
		c.expect("complete", "t-1 on 1")
	})
}

func TestSkipsAPartitionOnlyOnceTheImageSaysItIsDeleted(t *testing.T) {
	inCluster(t, map[int32]error{2: kerr.UnknownTopicOrPartition}, func(c *cluster) {
		c.expect("t-0 on 1", "t-2 on 3")
		c.image.Store(metadatatest.WithoutTopic(c.image.Load(), "t"))
		c.expect("complete")
	})
}

func TestKeepsAPartitionThatOnlyALaggingImageLacks(t *testing.T) {
	inCluster(t, map[int32]error{2: kerr.UnknownTopicOrPartition}, func(c *cluster) {
		c.expect("t-0 on 1", "t-2 on 3")
		deleted := metadatatest.WithoutTopic(c.image.Load(), "t")
		c.ahead.Store(metadatatest.WithTopic(deleted, "t", nil, []int32{1}, []int32{3}))
		c.image.Store(deleted)
		c.expect()
		c.image.Store(c.ahead.Load())
		c.expect("complete", "t-1 on 3")
	})
}

func TestTakesNothingForDeletedWhileEtcdIsSilent(t *testing.T) {
	inCluster(t, map[int32]error{2: kerr.UnknownTopicOrPartition, -1: context.DeadlineExceeded}, func(c *cluster) {
		c.expect("t-0 on 1", "t-2 on 3")
		c.image.Store(metadatatest.WithoutTopic(c.image.Load(), "t"))
		c.expect()
		c.heal(-1)
		c.expect("complete")
	})
}

func TestPartitionWithALaterEpochDoesNotHangTheID(t *testing.T) {
	inCluster(t, map[int32]error{2: kerr.InvalidProducerEpoch}, func(c *cluster) {
		c.expect("complete", "t-0 on 1", "t-2 on 3")
	})
}

func TestUnloadedCoordinatorStopsSending(t *testing.T) {
	inCluster(t, map[int32]error{2: kerr.TransactionCoordinatorFenced}, func(c *cluster) {
		c.expect("t-0 on 1", "t-2 on 3")
		c.outbox.Close()
		synctest.Wait()
		c.heal(2)
		c.expect()
	})
}
