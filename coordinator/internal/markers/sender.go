// Package markers carries the outcome of transactions to their partitions.
//
// # Invariants
//
//   - A transaction is reported complete only when each of its partitions has
//     replicated the marker, has been deleted, or is past the marker's epoch.
//   - A partition has been deleted only if etcd says so. That this broker's
//     image lacks it proves nothing, since the image may lag.
//   - Short of that, the sender gives up only when its machine is unloaded, and
//     then whoever loads the prepare record starts over.
//   - This broker is reached by a function call, never by its address.
package markers

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/internal/relay"
	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/protocol/peer"
)

// WriteTimeout is how long a leader waits for a marker to be replicated.
const WriteTimeout = 5 * time.Second

const (
	backoffMin = 5 * time.Millisecond
	backoffMax = 250 * time.Millisecond
	// complainAfter is longer than a failover, which needs no log line from here.
	complainAfter = 30 * time.Second
)

// A Write is one marker for some partitions.
type Write struct {
	Marker     shard.Marker
	Partitions []metadata.TopicPartition
	// TopicIDs, unless nil, has each partition's topic id. A broker whose image
	// lags may still lead a deleted topic of that name, which must not take the marker.
	TopicIDs []metadata.TopicID
	// LeaderEpochs, unless nil, has the only epoch in which each partition may take the
	// marker. Only the leader that wrote a marker of the first protocol knows its repeat.
	LeaderEpochs []int32
}

// Options configures a Sender.
type Options struct {
	NodeID int32
	// Image says who leads a partition.
	Image func() *metadata.Image
	// Current returns an image that shows every change made before the call.
	Current func(ctx context.Context) (*metadata.Image, error)
	Peers   peer.Dialer
	// WriteLocal writes to this broker's partitions and returns an error for each.
	WriteLocal func(ctx context.Context, w Write) []error
	// Complete records that an ending has all its markers.
	Complete func(ctx context.Context, ending txn.Ending) error
	Logger   zerolog.Logger
}

// A Sender serves all transaction shards of a broker.
type Sender struct {
	options Options
	relay   *relay.Relay[Write, []error]
	wg      sync.WaitGroup
}

// NewSender returns an idle Sender.
func NewSender(options Options) *Sender {
	return &Sender{options: options, relay: relay.New(options.Peers, exchange, WriteTimeout+time.Second)}
}

// Close returns once all work has stopped. Every outbox in use must be closed first.
func (s *Sender) Close() {
	s.relay.Close()
	s.wg.Wait()
}

// NewOutbox returns the outbox for one machine.
func (s *Sender) NewOutbox() txn.Outbox {
	ctx, cancel := context.WithCancel(context.Background())
	return &outbox{sender: s, ctx: ctx, cancel: cancel}
}

type outbox struct {
	sender *Sender
	ctx    context.Context
	cancel context.CancelFunc
}

func (o *outbox) Send(ending txn.Ending) { o.sender.wg.Go(func() { o.sender.finish(o.ctx, ending) }) }
func (o *outbox) Close()                 { o.cancel() }

func (s *Sender) finish(ctx context.Context, ending txn.Ending) {
	left := Write{Marker: ending.Marker, Partitions: ending.Partitions}
	complained := time.Now()
	for pauses := wake.Backoff(backoffMin, backoffMax); ctx.Err() == nil; _ = wake.Sleep(ctx, pauses.NextBackOff()) {
		var err error
		if left.Partitions, err = s.round(ctx, left); len(left.Partitions) == 0 {
			if err = s.options.Complete(ctx, ending); err == nil {
				return
			}
		}
		if time.Since(complained) > complainAfter {
			complained = time.Now()
			s.options.Logger.Warn().Err(err).Str("transactional_id", ending.TransactionalID).
				Int("partitions", len(left.Partitions)).Msg("a transaction cannot end yet")
		}
	}
}

// A tally is the partitions that still need their marker, and the last reason why.
type tally struct {
	left []metadata.TopicPartition
	err  error
}

// round tries each partition once, all leaders at the same time, and returns those that failed.
func (s *Sender) round(ctx context.Context, w Write) ([]metadata.TopicPartition, error) {
	image := s.options.Image()
	byLeader, unknown := route(image, w.Partitions)
	var t tally
	if offline := byLeader[metadata.NoLeader]; len(offline) > 0 {
		t = tally{offline, kerr.LeaderNotAvailable}
	}
	local := byLeader[s.options.NodeID]
	delete(byLeader, metadata.NoLeader)
	delete(byLeader, s.options.NodeID)

	peers := slices.Sorted(maps.Keys(byLeader))
	results := make([]<-chan relay.Result[[]error], len(peers))
	for i, leader := range peers {
		results[i] = s.relay.Ask(ctx, leader, newWrite(image, w.Marker, byLeader[leader]))
	}
	if len(local) > 0 {
		s.count(&t, w.Marker, local, s.options.WriteLocal(ctx, newWrite(image, w.Marker, local)))
	}
	for i, leader := range peers {
		if result := <-results[i]; result.Err != nil {
			t = tally{append(t.left, byLeader[leader]...), result.Err}
		} else {
			s.count(&t, w.Marker, byLeader[leader], result.Answer)
		}
	}
	if len(unknown) > 0 {
		s.keepUndeleted(ctx, &t, unknown)
	}
	return t.left, t.err
}

// keepUndeleted puts those of the partitions that may still exist back for the next round.
func (s *Sender) keepUndeleted(ctx context.Context, t *tally, unknown []metadata.TopicPartition) {
	image, err := s.options.Current(ctx)
	for _, tp := range unknown {
		if err != nil || image.Partition(tp.Topic, tp.Partition) != nil {
			*t = tally{append(t.left, tp), cmp.Or(err, error(kerr.UnknownTopicOrPartition))}
		}
	}
}

func newWrite(image *metadata.Image, marker shard.Marker, partitions []metadata.TopicPartition) Write {
	w := Write{Marker: marker, Partitions: partitions}
	for _, tp := range partitions {
		w.TopicIDs = append(w.TopicIDs, image.Topic(tp.Topic).ID)
	}
	if marker.Ending != 0 {
		for _, tp := range partitions {
			w.LeaderEpochs = append(w.LeaderEpochs, image.Partition(tp.Topic, tp.Partition).LeaderEpoch)
		}
	}
	return w
}

func route(image *metadata.Image, partitions []metadata.TopicPartition) (byLeader map[int32][]metadata.TopicPartition, unknown []metadata.TopicPartition) {
	byLeader = make(map[int32][]metadata.TopicPartition)
	for _, tp := range partitions {
		if p := image.Partition(tp.Topic, tp.Partition); p != nil {
			byLeader[p.Leader] = append(byLeader[p.Leader], tp)
		} else {
			unknown = append(unknown, tp)
		}
	}
	return byLeader, unknown
}

func (s *Sender) count(t *tally, marker shard.Marker, partitions []metadata.TopicPartition, errs []error) {
	for i, err := range errs {
		switch {
		case err == nil:
		case txn.Marked(err):
			s.options.Logger.Warn().Stringer("partition", partitions[i]).Int64("producer_id", marker.ProducerID).
				Msg("the partition has a later epoch of this producer than the transaction marker")
		default:
			*t = tally{append(t.left, partitions[i]), err}
		}
	}
}
