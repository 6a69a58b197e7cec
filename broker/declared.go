package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

const (
	declareRetryPeriod = 100 * time.Millisecond
	declareLogPeriod   = 10 * time.Second
	// gatherTimeout bounds the wait for the other voters, so that a new cluster's
	// topics are not all placed on the broker that came up first.
	gatherTimeout = 3 * time.Second
)

// declareBeforeServing creates the ACLs, without which no client may be let in,
// and the topics that need not wait for other brokers.
func (b *Broker) declareBeforeServing(ctx context.Context) error {
	b.replicas.AwaitAllLogs(ctx)
	err := b.persist(ctx, "create.acls", func() error {
		if len(b.static.Declared.ACLs) == 0 {
			return nil
		}
		return errors.Join(b.storeACLs(ctx, b.static.Declared.ACLs)...)
	})
	if err == nil && b.votersAreReady() {
		_ = b.createDeclaredTopics(ctx) // awaitDeclaredTopics meets the same error
	}
	return err
}

// awaitDeclaredTopics runs while the broker serves: it may already lead
// partitions, and their clients must not wait for a topic that they do not use.
func (b *Broker) awaitDeclaredTopics(ctx context.Context) error {
	gathered := time.Now().Add(gatherTimeout)
	err := b.persist(ctx, "create.topics", func() error {
		if len(b.missingTopics()) > 0 && !b.votersAreReady() && time.Now().Before(gathered) {
			return kerr.NotEnoughReplicas
		}
		return b.createDeclaredTopics(ctx)
	})
	b.declared.Store(err == nil)
	return err
}

func (b *Broker) votersAreReady() bool {
	image := b.controller.Latest()
	for _, voter := range b.static.Voters {
		// Voters are taken to be brokers only where this broker is one.
		if broker := image.Broker(voter.ID); b.static.IsController && voter.ID >= 0 && (broker == nil || !broker.IsReady()) {
			return false
		}
	}
	return true
}

func (b *Broker) missingTopics() []metadata.NewTopic {
	image := b.image()
	return slices.DeleteFunc(slices.Clone(b.static.Declared.Topics), func(t metadata.NewTopic) bool { return image.Topic(t.Name) != nil })
}

// createDeclaredTopics returns an error that will pass only if no other will last.
func (b *Broker) createDeclaredTopics(ctx context.Context) (passing error) {
	missing := b.missingTopics()
	if len(missing) == 0 {
		return nil
	}
	for i, result := range b.controller.CreateTopics(ctx, missing, false) {
		if result.Err == nil || errors.Is(result.Err, kerr.TopicAlreadyExists) {
			b.replicas.AwaitLogsWhileMoving(ctx, missing[i].Name)
			continue
		}
		err := fmt.Errorf("%s: %w", missing[i].Name, result.Err)
		if !willPass(err) {
			return err
		}
		passing = err
	}
	if passing == nil && len(b.missingTopics()) > 0 {
		return kerr.LeaderNotAvailable // created, but not yet in this broker's image
	}
	return passing
}

// willPass counts too few brokers as passing trouble: the rest may be starting.
func willPass(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, kerr.InvalidReplicationFactor)
}

// persist tries until the work of a setting is done, or cannot be.
func (b *Broker) persist(ctx context.Context, key string, try func() error) error {
	log := b.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: declareLogPeriod})
	for began := time.Now(); ; {
		err := try()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("%s: %w, after: %w", key, ctx.Err(), err)
		case !willPass(err):
			return fmt.Errorf("%s: %w", key, err)
		case time.Since(began) > gatherTimeout+declareRetryPeriod:
			log.Warn().Str("setting", key).Err(err).Msg("not healthy until all that is declared can be created")
		}
		select {
		case err := <-b.failed:
			return err
		case <-ctx.Done():
		case <-time.After(declareRetryPeriod):
		}
	}
}
