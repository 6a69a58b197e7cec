package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/protocol/batch"
	"sazava/registry/internal/rest"
	"sazava/registry/internal/state"
	"sazava/replication/partition"
	"sazava/storage/producers"
)

// batchRecordsMax keeps the tombstones of a large deletion within a batch's size.
const batchRecordsMax = 500

// write has the leader decide. With no topic, any broker can tell whether one is needed.
func (r *Registry) write(ctx context.Context, request rest.Request, call Call) ([]byte, error) {
	topic := r.options.Image().Topic(r.topic)
	if topic == nil || topic.Partitions[0].Leader == r.options.NodeID {
		return r.decide(ctx, request, call)
	} else if topic.Partitions[0].Leader == metadata.NoLeader {
		return nil, r.errNoLeader()
	}
	answer, err := r.peers.ask(ctx, topic.Partitions[0].Leader, question{Write: &call}, request.Traits&rest.Once == 0)
	return answer.Body, err
}

func (r *Registry) decide(ctx context.Context, request rest.Request, call Call) ([]byte, error) {
	if err := r.writing.Acquire(ctx, 1); err != nil {
		return nil, state.TimedOut.Errorf("The registry is busy with other writes, and this one was not made")
	}
	defer r.writing.Release(1)
	topic := r.options.Image().Topic(r.topic)
	if topic != nil && topic.Partitions[0].Leader != r.options.NodeID {
		return nil, passing{state.NoLeader, fmt.Errorf("broker %d does not lead %s", r.options.NodeID, r.topic)}
	}
	seen, err := r.catchUp(ctx)
	if err != nil {
		return nil, err
	}
	outcome, at, err := r.run(ctx, request, call)
	if err != nil || len(outcome.Records) == 0 {
		return outcome.Body, err
	}
	if err := r.checkRivals(ctx, at); err != nil {
		return nil, err
	} else if topic == nil {
		return nil, r.createTopic(ctx)
	} else if err := r.checkStore(topic, request); err != nil {
		return nil, err
	}
	if at.Offset, err = r.commit(ctx, outcome.Records, at, seen.leaderEpoch); err != nil {
		if unknown, ok := errors.AsType[unknownOutcomeError](err); ok && request.Traits&rest.Once == 0 {
			return nil, passing{state.TimedOut, unknown}
		} else if ok {
			return nil, state.TimedOut.Errorf("%v", unknown)
		}
		return nil, err
	}
	r.rivals.ownEnd = at.Offset
	r.options.Logger.Log().Str("level", "info").Str("audit", "subject").Str("name", clip(outcome.Subject)).Str("principal", clip(call.Principal)).
		Stringer("host", call.Address).Str("change", clip(outcome.Change)).Msg("changed")
	// The reply does not depend on it, but the metrics and the limit on the size do.
	_, _ = r.catchUp(ctx)
	return outcome.Body, nil
}

// createTopic always returns an error, since the write must be decided again by the leader.
func (r *Registry) createTopic(ctx context.Context) error {
	err := r.options.CreateTopic(ctx, metadata.NewTopic{
		Name: r.topic, Partitions: 1, ReplicationFactor: r.options.Image().DefaultReplicationFactor(),
		Configs: map[string]string{"cleanup.policy": "compact", "unclean.leader.election.enable": "false", "max.message.bytes": strconv.Itoa(2 * BodyBytesMax)},
	})
	if err != nil {
		return passing{state.StoreFailed, fmt.Errorf("the topic %s cannot be created: %w", r.topic, err)}
	}
	return r.errNoLeader()
}

func (r *Registry) checkStore(topic *metadata.Topic, request rest.Request) error {
	if config := r.options.Settings().Topic(topic.Configs); config.Delete || !config.Compact {
		return state.StoreFailed.Errorf("The topic %s would lose schemas as they age, so none is stored in it. Give it cleanup.policy=compact", r.topic)
	}
	if limit := min(r.options.HeapBytes/100*storedPercent, storedBytesMax); r.Stats().Bytes > limit && request.Traits&rest.Once == 0 {
		return state.StoreFailed.Errorf("The registry has used up its share of the broker's memory, %d KiB. Delete subjects permanently, or raise the memory limit", limit>>10)
	}
	return nil
}

// An unknownOutcomeError is the failure of a write that may yet take effect.
type unknownOutcomeError struct{ cause error }

func (u unknownOutcomeError) Error() string {
	return fmt.Sprintf("the change may or may not have been stored, in whole or in part: %v", u.cause)
}

// commit appends records at a cursor, and returns the offset after them.
func (r *Registry) commit(ctx context.Context, records []state.Record, at cursor, leaderEpoch int32) (int64, error) {
	p, err := r.options.Partition(r.topic, 0)
	if err != nil {
		return 0, passing{state.NoLeader, err}
	}
	var receipt partition.Receipt
	for part := range slices.Chunk(records, batchRecordsMax) {
		var builder batch.Builder
		now := time.Now()
		for _, record := range part {
			builder.Add(now.UnixMilli(), record.Key, record.Value)
		}
		begun := receipt.EndOffset > 0
		receipt, err = p.Append(partition.Write{
			Records: builder.Finish(nil), AcksAll: true, Origin: producers.Coordinator, TopicID: at.Topic, LeaderEpoch: leaderEpoch, Now: now, At: &at.Offset,
		})
		switch {
		case err == nil:
			at.Offset = receipt.EndOffset
		case begun || errors.Is(err, kerr.KafkaStorageError):
			return 0, unknownOutcomeError{err}
		case errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge):
			return 0, state.TooLarge.Errorf("The schema is too large for the max.message.bytes of the topic %s", r.topic)
		default:
			return 0, passing{state.StoreFailed, fmt.Errorf("the topic %s takes no record: %w", r.topic, err)}
		}
	}
	changed := wake.NewSignal()
	defer p.Forget(changed)
	for {
		if done, err := p.Settled(receipt, changed); err != nil {
			return 0, unknownOutcomeError{err}
		} else if done {
			return receipt.EndOffset, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, unknownOutcomeError{errors.New("the replicas did not answer in time")}
		}
	}
}
