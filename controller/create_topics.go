package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/internal/store"
	"sazava/controller/internal/topics"
	"sazava/controller/keys"
	"sazava/internal/metadata"
)

const (
	// A transaction takes no more topics once it has this many, or this many
	// bytes. With one more of the largest size it is still within etcd's limits.
	maxTopicsPerTxn = 100
	maxBytesPerTxn  = 256 << 10

	waitingLogPeriod = 10 * time.Second
	// foundingTimeout is how long after its start a broker expects more voters to join as brokers.
	foundingTimeout = 10 * time.Second
)

// CreateTopics returns a result for each of specs. Its topics have an
// Assignment but no Partitions.
func (c *Controller) CreateTopics(ctx context.Context, specs []metadata.NewTopic, validateOnly bool) []metadata.TopicResult {
	results := make([]metadata.TopicResult, len(specs))
	err := topics.CheckRequest(specs, c.settings(c.Latest()))
	if err == nil {
		c.awaitFounders(ctx, specs)
	}
	done := 0
	for err == nil && done < len(specs) {
		err = c.changeEtcd(ctx, func(ctx context.Context) error {
			count, err := c.createSome(ctx, specs[done:], results[done:], validateOnly)
			done += count
			return err
		})
	}
	for i := done; i < len(specs); i++ {
		results[i] = metadata.TopicResult{Err: err}
	}
	c.showResult(ctx)
	return results
}

// awaitFounders gives the other voters a moment to join a new cluster, so that a
// topic that is asked for at once does not get too few replicas for good.
func (c *Controller) awaitFounders(ctx context.Context, specs []metadata.NewTopic) {
	leftToUs := func(spec metadata.NewTopic) bool {
		return spec.ReplicationFactor == metadata.Default && len(spec.Assignment) == 0
	}
	// Voters are taken to be brokers only where this broker is one.
	if !c.static.IsController || c.static.DefaultReplicationFactor > 0 || !slices.ContainsFunc(specs, leftToUs) {
		return
	}
	ctx, cancel := c.bound(ctx, time.Until(c.opened.Add(foundingTimeout)))
	defer cancel()
	_, _ = c.store.Await(ctx, func(s *store.Snapshot) bool {
		return int(s.Image.DefaultReplicationFactor()) >= min(len(c.static.Voters), metadata.WideFactor)
	})
}

// createSome settles as many of the first specs as fit in one transaction, and
// returns how many. Creations take turns across the cluster, so each is placed
// and checked for collisions in the light of all before it.
func (c *Controller) createSome(ctx context.Context, specs []metadata.NewTopic, results []metadata.TopicResult, validateOnly bool) (int, error) {
	release, err := takeTurn(ctx, c.creating)
	if err != nil {
		return 0, err
	}
	defer release()
	for {
		snapshot := c.store.Snapshot()
		planner := topics.NewPlanner(snapshot.Image, c.settings(snapshot.Image))
		txn := keys.Txn{Guards: []keys.Guard{{Key: keys.CreationsKey, Revision: snapshot.Creations}}}
		var witness *metadata.Topic
		count, size := 0, 0
		for ; count < len(specs) && len(txn.Ops) < maxTopicsPerTxn && size < maxBytesPerTxn; count++ {
			topic, err := planner.Create(specs[count], store.NewID())
			results[count] = metadata.TopicResult{Topic: topic, Err: err}
			if err == nil && !validateOnly {
				op := keys.Op{Key: keys.TopicKey(topic.Name), Value: keys.Topic(topic)}
				txn.Ops, size, witness = append(txn.Ops, op), size+len(op.Value), topic
				if values := specs[count].Tier; values != nil {
					txn.Ops = append(txn.Ops, keys.Op{Key: keys.EntryKey(metadata.TierEntries, topic.ID.String()), Value: keys.Configs(values)})
				}
			}
		}
		if witness == nil {
			return count, nil
		}
		txn.Ops = append(txn.Ops, keys.Op{Key: keys.CreationsKey, Value: keys.Signature(c.static.NodeID)})
		held, err := c.store.Commit(ctx, store.Steady, txn)
		if held || c.Latest().TopicByID(witness.ID) != nil {
			c.logCreated(results[:count])
			return count, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *Controller) logCreated(results []metadata.TopicResult) {
	for _, result := range results {
		if topic := result.Topic; topic != nil {
			c.log.Info().Str("topic", topic.Name).Int("partitions", len(topic.Assignment)).
				Int("replicas", len(topic.Assignment[0])).Msg("created a topic")
		}
	}
}

// EnsureTopics creates, with the default settings, those of the topics that do
// not exist. It returns an error, or nil, for each name.
func (c *Controller) EnsureTopics(ctx context.Context, names []string) []error {
	errs := make([]error, len(names))
	shown, latest := c.Image(), c.Latest()
	var specs []metadata.NewTopic
	var positions []int
	for i, name := range names {
		if shown.Topic(name) == nil {
			specs = append(specs, topics.Automatic(name, latest, c.settings(latest)))
			positions = append(positions, i)
		}
	}
	if len(specs) == 0 {
		return errs
	}
	for i, result := range c.CreateTopics(ctx, specs, false) {
		if !errors.Is(result.Err, kerr.TopicAlreadyExists) {
			errs[positions[i]] = result.Err
		}
		if metadata.IsInternal(specs[i].Name) && errors.Is(result.Err, kerr.InvalidReplicationFactor) {
			c.waitingLog.Warn().Str("topic", specs[i].Name).Err(result.Err).
				Msg("groups or transactions wait for an internal topic: start more brokers, or lower or unset its replication factor")
		}
	}
	return errs
}
