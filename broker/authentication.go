package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	client "github.com/twmb/franz-go/pkg/sasl"

	"sazava/internal/metadata"
	"sazava/internal/security"
	"sazava/internal/security/sasl"
	"sazava/internal/trouble"
)

// loginTimeout bounds a client's TLS handshake and SASL exchange together.
const loginTimeout = 10 * time.Second

// authentication is how clients prove themselves to this broker, and it to other brokers.
type authentication struct {
	listeners map[string]security.Listener
	peerLogin client.Mechanism
	// noPeerLogin is why a broker that started alone cannot reach any that joins it.
	noPeerLogin error

	// credentials are those of the newest image, which requests may not see yet.
	credentials atomic.Pointer[metadata.Entries]
	sessions    security.Sessions
	// unprovenLog is sampled, since any client can cause its lines.
	unprovenLog zerolog.Logger
	// posing and refusedAtController note who was turned away.
	posing, refusedAtController trouble.Event
}

func (b *Broker) loadAuthentication() (err error) {
	a := &b.authentication
	a.unprovenLog = b.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Second})
	if a.listeners, err = security.Listeners(b.static, scramUsers{b}, b.log); err != nil {
		return err
	}
	a.peerLogin, err = security.PeerLogin(b.static)
	if errors.Is(err, security.ErrNoLogin) && security.MayBeAlone(b.static) {
		a.noPeerLogin, err = err, nil
	}
	return err
}

// scramUsers reads credentials from the image: an entry for each user, with a value for each hash.
type scramUsers struct{ *Broker }

func (u scramUsers) Credential(user string, hash sasl.Hash) string {
	if newest := u.authentication.credentials.Load(); newest != nil {
		return newest.Get(user).Values[string(hash)]
	}
	return ""
}

// applyCredentials ends the connections of users who were deleted, or given a new password.
func (b *Broker) applyCredentials(image *metadata.Image) {
	a, next := &b.authentication, image.Entries(metadata.CredentialEntries)
	if last := a.credentials.Load(); last == nil || *last != next {
		a.credentials.Store(new(next))
		a.sessions.Review()
	}
}

// watchCredential returns a check that a user's credential for a mechanism is as it is now.
func (b *Broker) watchCredential(user, mechanism string) (holds func() bool) {
	users, hash := scramUsers{b}, sasl.Hash(mechanism)
	return sasl.Unchanged(users, user, hash, users.Credential(user, hash))
}

func (u scramUsers) Secret() string { return u.image().StoreID }

// declareUsers leaves a user that exists alone, so that a restart undoes no change of password.
func (b *Broker) declareUsers(ctx context.Context) error {
	passwords, err := security.ScramUsers(b.static)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(passwords))
	errs := b.controller.AlterEntries(ctx, metadata.CredentialEntries, names, func(i int, stored map[string]string) (map[string]string, error) {
		if len(stored) > 0 {
			return stored, nil
		}
		for _, hash := range sasl.Hashes() {
			credential, err := hash.FromPassword(passwords[names[i]])
			if err != nil {
				return nil, err
			}
			stored[string(hash)] = credential.Encode()
		}
		return stored, nil
	})
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("creating the users in sasl.scram.users: %w", err)
	}
	return nil
}
