// Package store is the share coordinator: it serves the partitions of
// __share_group_state that this broker leads, and reaches those of the others.
//
// # Invariants
//
//   - An answer without an error is committed. After an error the call may or may not have taken effect.
//   - A state is made only for a partition that this broker's image shows while it shows this broker
//     as the coordinator. A successor that lacks the topic therefore knows that it has been deleted.
//   - A Store that nobody calls has no goroutine.
package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/record"
	"sazava/coordinator/internal/relay"
	"sazava/coordinator/shard"
	"sazava/coordinator/share/state"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
	"sazava/protocol/peer"
)

// A Call is one operation on one state.
type Call struct {
	// API is one of the five that have ShareGroupState in their name.
	API kmsg.Key
	state.Key
	// State holds what that API sends, of the epochs, the start and the ranges.
	State state.Partition
}

// An Answer holds what the API returns of the state. A summary has Finished in place of the ranges.
type Answer struct {
	State    state.Partition
	Finished int64
	Err      error
}

// Options configure a Store.
type Options struct {
	NodeID   int32
	Settings func() *settings.Coordinator
	Image    func() *metadata.Image
	Peers    peer.Dialer
	// OpenLog and Prune take a partition of __share_group_state.
	OpenLog func(partition, leaderEpoch int32) (shard.Log, error)
	Prune   func(partition int32, below int64) error
	Budget  *shard.Budget
	Logger  zerolog.Logger
}

// A Store is safe for concurrent use, except that Apply takes one image at a time.
type Store struct {
	options Options
	shards  *shard.Runtime[*state.Machine]
	relay   *relay.Relay[Call, Answer]
	pruning sync.WaitGroup
}

// New returns a Store that leads nothing yet.
func New(options Options) *Store {
	timeout := options.Settings().ShareCoordinatorWriteTimeout
	s := &Store{options: options, relay: relay.New(options.Peers, exchange, timeout)}
	s.shards = shard.New(shard.Options[*state.Machine]{
		NodeID: options.NodeID, OpenLog: options.OpenLog, NewMachine: s.newMachine, Hear: (*state.Machine).Hear,
		CommitTimeout: timeout, Logger: options.Logger,
	})
	return s
}

func (s *Store) newMachine(partition, _ int32) *state.Machine {
	prune := func(below int64) {
		s.pruning.Go(func() {
			// The next sweep, or the next leader's first, deletes these records too.
			if err := s.options.Prune(partition, below); err != nil && !errors.Is(err, kerr.NotLeaderForPartition) {
				s.options.Logger.Warn().Err(err).Int32("partition", partition).Msg("cannot delete the share groups' old records")
			}
		})
	}
	return state.New(state.Options{Settings: s.options.Settings, Image: s.options.Image, Prune: prune, Budget: s.options.Budget})
}

// Apply follows the step from one image to the next, and waits for nothing.
func (s *Store) Apply(previous, image *metadata.Image) {
	topic := image.Topic(metadata.ShareStateTopic)
	s.shards.Assign(topic)
	if topic != nil {
		s.shards.Tell(state.NewsOf(previous, image))
	}
}

// Unloaded returns the partitions that this broker leads and does not serve. It never waits.
func (s *Store) Unloaded() []int32 { return s.shards.Unloaded() }

// Close fails the calls that wait, and returns once all work has stopped.
func (s *Store) Close() {
	s.relay.Close()
	s.shards.Close()
	s.pruning.Wait()
}

// Insist is Do, but repeats each call until its coordinator has given a verdict or ctx has ended.
func (s *Store) Insist(ctx context.Context, calls ...Call) []Answer {
	answers := s.Do(ctx, calls...)
	for pauses := wake.Backoff(10*time.Millisecond, 500*time.Millisecond); ; {
		var again []Call
		var positions []int
		for i := range answers {
			if IsTransient(answers[i].Err) {
				again, positions = append(again, calls[i]), append(positions, i)
			}
		}
		if len(again) == 0 || wake.Sleep(ctx, pauses.NextBackOff()) != nil {
			return answers
		}
		for i, answer := range s.Do(ctx, again...) {
			answers[positions[i]] = answer
		}
	}
}

// IsTransient reports whether an error says nothing about the state. A coordinator may not have heard of a new topic yet.
func IsTransient(err error) bool {
	switch wire, _ := errors.AsType[*kerr.Error](err); wire {
	case kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress, kerr.UnknownTopicOrPartition:
		return true
	}
	return false
}

// Do makes each call once, at its coordinator, wherever that is.
func (s *Store) Do(ctx context.Context, calls ...Call) []Answer {
	answers, tickets := make([]Answer, len(calls)), make([]shard.Ticket, len(calls))
	remote := make([]<-chan relay.Result[Answer], len(calls))
	image := s.options.Image()
	for i, call := range calls {
		key := call.String()
		switch leader := coordinatorOf(image, key); leader {
		case metadata.NoLeader:
			answers[i].Err = kafkaerr.New(kerr.CoordinatorNotAvailable, "the partition of %s that holds the state has no leader", metadata.ShareStateTopic)
		case s.options.NodeID:
			tickets[i] = s.start(ctx, image, key, call, &answers[i])
		default:
			remote[i] = s.relay.Ask(ctx, leader, call)
		}
	}
	for i := range calls {
		if remote[i] != nil {
			answers[i] = awaitRemote(ctx, remote[i])
		} else if err := tickets[i].Wait(ctx); err != nil {
			answers[i] = Answer{Err: err}
		}
	}
	return answers
}

func awaitRemote(ctx context.Context, results <-chan relay.Result[Answer]) Answer {
	var result relay.Result[Answer]
	select {
	case result = <-results:
	case <-ctx.Done():
		result.Err = ctx.Err()
	}
	if result.Err != nil {
		return Answer{Err: kafkaerr.Wrap(kerr.CoordinatorNotAvailable, result.Err)}
	}
	return result.Answer
}

func coordinatorOf(image *metadata.Image, key string) int32 {
	topic := image.Topic(metadata.ShareStateTopic)
	if topic == nil {
		return metadata.NoLeader
	}
	return topic.Partitions[shard.PartitionOf(key, int32(len(topic.Partitions)))].Leader
}

// Serve answers another broker's request, which must be of one of the five APIs. A refusal, unless nil, is every partition's answer.
func (s *Store) Serve(ctx context.Context, req kmsg.Request, refusal error) kmsg.Response {
	calls, image := callsOf(req), s.options.Image()
	answers, tickets := make([]Answer, len(calls)), make([]shard.Ticket, len(calls))
	for i, call := range calls {
		switch {
		case refusal != nil:
			answers[i].Err = refusal
		case call.Group == "" || len(call.Group) > record.TextMax:
			answers[i].Err = kafkaerr.New(kerr.InvalidRequest, "a group id must have 1 to %d bytes", record.TextMax)
		case coordinatorOf(image, call.String()) != s.options.NodeID:
			answers[i].Err = kerr.NotCoordinator
		default:
			tickets[i] = s.start(ctx, image, call.String(), call, &answers[i])
		}
	}
	for i := range calls {
		if err := tickets[i].Wait(ctx); err != nil {
			answers[i] = Answer{Err: err}
		}
	}
	return responseTo(req, calls, answers)
}

// start decides a call on this broker. The answer holds once the ticket has been waited for.
func (s *Store) start(ctx context.Context, image *metadata.Image, key string, call Call, answer *Answer) shard.Ticket {
	if call.API == kmsg.InitializeShareGroupState {
		if topic := image.TopicByID(call.Topic); topic == nil || image.Partition(topic.Name, call.Partition) == nil {
			answer.Err = kerr.UnknownTopicOrPartition
			return shard.Ticket{}
		}
	}
	return s.shards.Start(ctx, key, func(m *state.Machine, now time.Time) (d shard.Decision) {
		switch call.API {
		case kmsg.InitializeShareGroupState:
			d, answer.Err = m.Initialize(call.Key, call.State.StateEpoch, call.State.Start, now)
		case kmsg.ReadShareGroupState:
			answer.State, d, answer.Err = m.Read(call.Key, call.State.LeaderEpoch, now)
		case kmsg.WriteShareGroupState:
			d, answer.Err = m.Write(call.Key, call.State, now)
		case kmsg.DeleteShareGroupState:
			d = m.Delete(call.Key)
		default:
			answer.State = m.Summary(call.Key)
			answer.Finished, answer.State.Ranges = answer.State.Finished(), nil
		}
		return d
	})
}
