package security

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"
	client "github.com/twmb/franz-go/pkg/sasl"

	"sazava/internal/security/sasl"
	"sazava/internal/settings"
)

// A ControllerPort is the login that a voter asks for. The zero ControllerPort asks for none.
type ControllerPort struct {
	Listener
	// Name is that of the listener whose settings it has.
	Name string
	// OwnUser is the voter's own SASL user, if it has a password.
	OwnUser string
}

// NewControllerPort takes the voter's own password whatever is stored, so that no change of
// a user can keep the voters apart. It takes those of sasl.scram.users while bootstrapping says so.
func NewControllerPort(s *settings.Server, users sasl.Credentials, bootstrapping func() bool, log zerolog.Logger) (ControllerPort, error) {
	name := s.ControllerLogin()
	if name == "" {
		return ControllerPort{}, nil
	}
	users = withFormatted{users, s.Logins().ScramCredentials, bootstrapping}
	listener, err := newListener(s, name, users, log)
	if err != nil {
		return ControllerPort{}, explainControllerLogin(name, err)
	}
	own, err := readLoginFor(s, name)
	if err != nil {
		return ControllerPort{}, explainControllerLogin(name, err)
	}
	port := ControllerPort{Listener: listener, Name: name}
	if own.password != "" && own.mechanism != sasl.OAuthBearer {
		port.OwnUser = own.user
	}
	given := func(user string, stored bool) (string, bool) {
		if user == port.OwnUser {
			return own.password, true
		}
		password, declared := s.Logins().ScramUsers[user]
		return password, declared && !stored && bootstrapping()
	}
	for i, mechanism := range port.Mechanisms {
		if hash := sasl.Hash(mechanism.Name); slices.Contains(sasl.Hashes(), hash) {
			port.Mechanisms[i].Mechanism = sasl.NewScramWithGiven(hash, users, given)
		}
	}
	return port, nil
}

// withFormatted adds the users of kafka-storage format, whom no voter can store before the voters have met.
type withFormatted struct {
	sasl.Credentials
	formatted     settings.Credentials
	bootstrapping func() bool
}

func (u withFormatted) Credential(user string, hash sasl.Hash) string {
	stored := u.Credentials.Credential(user, hash)
	if credential, ok := u.formatted[user][hash]; ok && stored == "" && u.bootstrapping() {
		return credential.Encode()
	}
	return stored
}

func explainControllerLogin(listener string, err error) error {
	return fmt.Errorf("the controller port asks for the login of listener %s: %w", listener, err)
}

// A Login is how this node proves itself in the way of one listener.
type Login struct {
	Listener string
	// TLS and SASL are nil where the listener has none.
	TLS  *TLS
	SASL client.Mechanism
}

// ControllerLogins returns what this node can show the voters. First comes the login that its own
// settings call for. Those of its other listeners serve while brokers move from one listener to another.
func ControllerLogins(s *settings.Server, log zerolog.Logger) ([]Login, error) {
	var logins []Login
	first := s.ControllerLogin()
	if first != "" {
		login, err := newLogin(s, first, log)
		switch {
		case err == nil:
			logins = append(logins, login)
		case !errors.Is(err, ErrNoLogin) || !MayBeAlone(s):
			return nil, explainControllerLogin(first, err)
		}
	}
	for _, other := range s.Listeners {
		if other.Name == first || !s.Security(other.Name).AsksForLogin() {
			continue
		}
		// Most listeners are for clients alone, and the node has no login there.
		if login, err := newLogin(s, other.Name, zerolog.Nop()); err == nil {
			logins = append(logins, login)
		}
	}
	return logins, nil
}

func newLogin(s *settings.Server, listener string, log zerolog.Logger) (Login, error) {
	login := Login{Listener: listener}
	own, err := readLoginFor(s, listener)
	if err != nil {
		return login, err
	}
	if login.SASL, err = own.client(); err != nil {
		return login, err
	}
	if asked := s.Security(listener); asked.UsesTLS {
		// A broker's certificate need not name the host of a controller port. Against
		// the system's authorities, though, the name is all that tells it from any web site's.
		stores := asked.TLS.Stores
		asked.TLS.CheckHost = asked.TLS.CheckHost && stores.TruststoreLocation+stores.TruststoreCertificates == ""
		login.TLS, err = NewTLS(asked.TLS, false, log)
	}
	return login, err
}
