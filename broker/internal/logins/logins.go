// Package logins holds a broker's listeners' security, its own login, and the SCRAM users of the metadata.
//
// # Invariants
//
//   - A connection that rests on a credential ends when that credential changes.
package logins

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	client "github.com/twmb/franz-go/pkg/sasl"

	"sazava/internal/metadata"
	"sazava/internal/security"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
)

// Timeout bounds a client's TLS handshake and SASL exchange together.
const Timeout = 10 * time.Second

// Logins is how clients prove themselves to a broker, and it to other brokers.
type Logins struct {
	// Listeners holds those that are not PLAINTEXT, by name.
	Listeners map[string]security.Listener
	Sessions  security.Sessions
	// Peer is the broker's own login. NoPeer is why a broker that started alone has none, and cannot reach any that joins it.
	Peer   client.Mechanism
	NoPeer error

	// credentials are those of the newest image, which requests may not see yet.
	credentials atomic.Pointer[metadata.Entries]
	storeID     func() string
}

// Load reads the key stores and logins that the settings name. It calls storeID only once the broker serves.
func Load(static *settings.Server, storeID func() string, log zerolog.Logger) (_ *Logins, err error) {
	l := &Logins{storeID: storeID}
	if l.Listeners, err = security.Listeners(static, scramUsers{l}, log); err != nil {
		return nil, err
	}
	l.Peer, err = security.PeerLogin(static)
	if errors.Is(err, security.ErrNoLogin) && security.MayBeAlone(static) {
		l.NoPeer, err = err, nil
	}
	return l, err
}

// scramUsers reads credentials from the image: an entry for each user, with a value for each hash.
type scramUsers struct{ *Logins }

func (u scramUsers) Credential(user string, hash sasl.Hash) string {
	if newest := u.credentials.Load(); newest != nil {
		return newest.Get(user).Values[string(hash)]
	}
	return ""
}

// Apply ends the connections of users who were deleted, or given a new password.
func (l *Logins) Apply(image *metadata.Image) {
	next := image.Entries(metadata.CredentialEntries)
	if last := l.credentials.Load(); last == nil || *last != next {
		l.credentials.Store(new(next))
		l.Sessions.Review()
	}
}

// Watch returns a check that a user's credential for a mechanism is as it is now.
func (l *Logins) Watch(user, mechanism string) (holds func() bool) {
	users, hash := scramUsers{l}, sasl.Hash(mechanism)
	return sasl.Unchanged(users, user, hash, users.Credential(user, hash))
}

func (u scramUsers) Secret() string { return u.storeID() }

// UseStores follows the key and trust stores among a broker's run-time settings.
func (l *Logins) UseStores(current *settings.Server) {
	for name, listener := range l.Listeners {
		if listener.TLS != nil {
			listener.TLS.UseStores(current.Security(name).TLS)
		}
	}
}
