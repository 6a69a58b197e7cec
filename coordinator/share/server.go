package share

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/internal/relay"
	"sazava/coordinator/shard"
	"sazava/coordinator/share/delivery"
	"sazava/coordinator/share/state"
	"sazava/coordinator/share/store"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/trouble"
	"sazava/protocol/peer"
	"sazava/replication/partition"
)

// Options configure a Server.
type Options struct {
	NodeID   int32
	Settings func() *settings.Coordinator
	// Image returns one that the replicas have applied.
	Image   func() *metadata.Image
	Replica func(topic string, index int32) (*partition.Partition, error)
	Store   *store.Store
	Peers   peer.Dialer
	// CreateTopic returns once an image with the topic has been applied.
	CreateTopic func(context.Context, metadata.NewTopic) error
	Budget      *shard.Budget
	Logger      zerolog.Logger
}

// A Server holds one broker's share sessions, and the delivery state of the partitions in them.
type Server struct {
	options Options
	// Unstored, StuckLetters and Refusals note the last failure to store a state, to write a dead letter, and to find room for a session.
	Unstored, StuckLetters, Refusals trouble.Event
	// log is sampled, since clients can cause its lines.
	log     zerolog.Logger
	letters *relay.Relay[letterBatch, error]
	ctx     context.Context
	cancel  context.CancelFunc
	work    sync.WaitGroup

	mu       sync.Mutex
	sessions map[sessionID]*session
	queues   map[string]map[state.Key]*queue // by group
	account  shard.Account
	stats    Stats
}

// Stats is what a broker's share groups have done since it started, and hold now.
type Stats struct {
	delivery.Tally
	DeadLetters          int64
	Sessions, Partitions int
}

// NewServer returns a Server with no sessions.
func NewServer(options Options) *Server {
	s := &Server{
		options: options, log: options.Logger.Sample(&zerolog.BurstSampler{Burst: 5, Period: 10 * time.Second}),
		letters:  relay.New(options.Peers, produceLetters, letterTimeout),
		sessions: map[sessionID]*session{}, queues: map[string]map[state.Key]*queue{}, account: shard.Account{Budget: options.Budget},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.account.Open()
	return s
}

// Stats never waits for a disk.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Sessions = len(s.sessions)
	return stats
}

func (s *Server) count(t delivery.Tally, letters int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := &s.stats
	all.Delivered += t.Delivered
	all.Redelivered += t.Redelivered
	all.Accepted += t.Accepted
	all.Released += t.Released
	all.Rejected += t.Rejected
	all.Expired += t.Expired
	all.Exhausted += t.Exhausted
	all.Deleted += t.Deleted
	all.DeadLetters += letters
}

// Close fails the requests that wait, and returns once all work has stopped. Repeat calls are safe.
func (s *Server) Close() {
	s.mu.Lock()
	s.cancel()
	var all []*queue
	for _, ofGroup := range s.queues {
		all = slices.AppendSeq(all, maps.Values(ofGroup))
	}
	s.mu.Unlock()
	for _, q := range all {
		q.mu.Lock()
		q.drop(kerr.NotLeaderForPartition)
		q.mu.Unlock()
	}
	s.letters.Close()
	s.work.Wait()
}

// spawn reports false once the Server is closed.
func (s *Server) spawn(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.work.Go(work)
	}
	return s.ctx.Err() == nil
}

// withWriteTimeout bounds a wait for the store.
func (s *Server) withWriteTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, s.options.Settings().ShareCoordinatorWriteTimeout)
}

// A groupConfig is a group's settings, which are parsed again only when they may have changed.
type groupConfig struct {
	settings.ShareGroup
	rules  delivery.Rules
	image  *metadata.Image
	broker *settings.Coordinator
}

func (c *groupConfig) refresh(options *Options, group string) (changed bool) {
	image, broker := options.Image(), options.Settings()
	if image == c.image && broker == c.broker {
		return false
	}
	before := c.ShareGroup
	c.ShareGroup, c.image, c.broker = broker.ShareGroup(image.GroupConfigs(group)), image, broker
	c.rules = delivery.Rules{
		LockDuration: c.RecordLockDuration, DeliveryLimit: int16(c.DeliveryCountLimit), Window: int64(c.PartitionMaxRecordLocks), DeadLetters: c.DeadLetterTopic != "",
	}
	return before != c.ShareGroup
}
