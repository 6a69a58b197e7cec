// Package declared creates the topics, ACLs and users that a broker's settings name.
//
// # Invariants
//
//   - What exists already is left as it is.
//   - Trouble that may pass is waited out, and any other stops the start.
package declared

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller"
	"sazava/internal/metadata"
	"sazava/internal/security"
	"sazava/internal/security/acl"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
	"sazava/replication"
)

const (
	declareRetryPeriod = 100 * time.Millisecond
	declareLogPeriod   = 10 * time.Second
	// gatherTimeout bounds the wait for the other voters, so that a new cluster's
	// topics are not all placed on the broker that came up first.
	gatherTimeout = 3 * time.Second
)

// A Declarer creates what one broker's settings declare.
type Declarer struct {
	Static     *settings.Server
	Controller *controller.Controller
	Replicas   *replication.Manager
	StoreACLs  func(context.Context, []acl.Binding) []error
	// Failed ends the waiting when the node cannot go on.
	Failed <-chan error
	Logger zerolog.Logger
}

// BeforeServing creates the users and ACLs, without which no client may be let in,
// and the topics that need not wait for other brokers.
func (d *Declarer) BeforeServing(ctx context.Context) error {
	d.Replicas.AwaitAllLogs(ctx)
	err := d.persist(ctx, "create.acls", func() error {
		if len(d.Static.Declared.ACLs) == 0 {
			return nil
		}
		return errors.Join(d.StoreACLs(ctx, d.Static.Declared.ACLs)...)
	})
	if err != nil {
		return err
	}
	if d.votersAreReady() {
		_ = d.createDeclaredTopics(ctx) // AwaitTopics meets the same error
	}
	return d.declareUsers(ctx)
}

// AwaitTopics runs while the broker serves: it may already lead
// partitions, and their clients must not wait for a topic that they do not use.
func (d *Declarer) AwaitTopics(ctx context.Context) error {
	gathered := time.Now().Add(gatherTimeout)
	return d.persist(ctx, "create.topics", func() error {
		if len(d.missingTopics()) > 0 && !d.votersAreReady() && time.Now().Before(gathered) {
			return kerr.NotEnoughReplicas
		}
		return d.createDeclaredTopics(ctx)
	})
}

func (d *Declarer) votersAreReady() bool {
	image := d.Controller.Latest()
	for _, voter := range d.Static.Voters {
		// Voters are taken to be brokers only where this broker is one.
		if broker := image.Broker(voter.ID); d.Static.IsController && voter.ID >= 0 && (broker == nil || !broker.IsReady()) {
			return false
		}
	}
	return true
}

func (d *Declarer) missingTopics() []metadata.NewTopic {
	image := d.Controller.Image()
	return slices.DeleteFunc(slices.Clone(d.Static.Declared.Topics), func(t metadata.NewTopic) bool { return image.Topic(t.Name) != nil })
}

// createDeclaredTopics returns an error that will pass only if no other will last.
func (d *Declarer) createDeclaredTopics(ctx context.Context) (passing error) {
	missing := d.missingTopics()
	if len(missing) == 0 {
		return nil
	}
	for i, result := range d.Controller.CreateTopics(ctx, missing, false) {
		if result.Err == nil || errors.Is(result.Err, kerr.TopicAlreadyExists) {
			d.Replicas.AwaitLogsWhileMoving(ctx, missing[i].Name)
			continue
		}
		err := fmt.Errorf("%s: %w", missing[i].Name, result.Err)
		if !willPass(err) {
			return err
		}
		passing = err
	}
	if passing == nil && len(d.missingTopics()) > 0 {
		return kerr.LeaderNotAvailable // created, but not yet in this broker's image
	}
	return passing
}

// willPass counts too few brokers as passing trouble: the rest may be starting.
func willPass(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, kerr.InvalidReplicationFactor)
}

// persist tries until the work of a setting is done, or cannot be.
func (d *Declarer) persist(ctx context.Context, key string, try func() error) error {
	log := d.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: declareLogPeriod})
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
		case err := <-d.Failed:
			return err
		case <-ctx.Done():
		case <-time.After(declareRetryPeriod):
		}
	}
}

func (d *Declarer) declareUsers(ctx context.Context) error {
	passwords, err := security.ScramUsers(d.Static)
	if err != nil {
		return err
	}
	names, edit := newUsers(d.Static.Logins().ScramCredentials, passwords)
	if err := errors.Join(d.Controller.AlterEntries(ctx, metadata.CredentialEntries, names, edit)...); err != nil {
		return fmt.Errorf("creating the users in sasl.scram.users: %w", err)
	}
	return nil
}

// SeedUsers creates the users that a node which is only a controller was formatted with: that is where Kafka wants them.
func SeedUsers(ctx context.Context, o controller.Options) error {
	names, edit := newUsers(o.Settings.Logins().ScramCredentials, nil)
	if err := controller.SeedEntries(ctx, o, metadata.CredentialEntries, names, edit); err != nil {
		return fmt.Errorf("creating the users of kafka-storage format: %w", err)
	}
	return nil
}

// newUsers leaves a user that exists alone, so that a restart undoes no change of password.
func newUsers(salted settings.Credentials, passwords map[string]string) (names []string, edit func(int, map[string]string) (map[string]string, error)) {
	names = slices.AppendSeq(slices.Collect(maps.Keys(salted)), maps.Keys(passwords))
	slices.Sort(names)
	names = slices.Compact(names)
	return names, func(i int, stored map[string]string) (_ map[string]string, err error) {
		if len(stored) > 0 {
			return stored, nil
		}
		for _, hash := range sasl.Hashes() {
			credential, has := salted[names[i]][hash]
			if password := passwords[names[i]]; !has && password != "" {
				if credential, err = hash.FromPassword(password); err != nil {
					return nil, err
				}
				has = true
			}
			if has {
				stored[string(hash)] = credential.Encode()
			}
		}
		return stored, nil
	}
}
