package security

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/security/oauth"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
)

// A Listener is what clients must get through. The zero Listener is PLAINTEXT.
type Listener struct {
	TLS *TLS
	// Mechanisms is empty without SASL.
	Mechanisms []Mechanism
	// RequestBytesMax bounds a request before its client has logged in.
	RequestBytesMax int
	FailureDelay    time.Duration
}

// A Mechanism is one way to log in to a listener.
type Mechanism struct {
	sasl.Mechanism
	Name string
	// SessionMax is how long a login lasts, or 0 for ever.
	SessionMax time.Duration
}

// A tokenMechanism is OAUTHBEARER, the one mechanism that depends on another server.
type tokenMechanism struct {
	sasl.TokenCheck
	validator *oauth.Validator
}

// Trouble returns what has lately kept the mechanism from checking logins, or "".
func (m Mechanism) Trouble(now time.Time) string {
	if b, ok := m.Mechanism.(tokenMechanism); ok {
		return b.validator.Trouble(now)
	}
	return ""
}

// Listeners returns the protection of each of a broker's listeners, by name.
func Listeners(s *settings.Server, users sasl.Credentials, log zerolog.Logger) (map[string]Listener, error) {
	listeners := map[string]Listener{}
	for _, bound := range s.Listeners {
		listener, err := newListener(s, bound.Name, users, log.With().Str("listener", bound.Name).Logger())
		if err != nil {
			return nil, fmt.Errorf("listener %s: %w", bound.Name, err)
		}
		listeners[bound.Name] = listener
	}
	return listeners, nil
}

func newListener(s *settings.Server, name string, users sasl.Credentials, log zerolog.Logger) (l Listener, err error) {
	asked := s.Security(name)
	l.RequestBytesMax, l.FailureDelay = int(asked.SASL.MaxReceiveSize), s.Logins().FailureDelay
	if asked.UsesTLS {
		if l.TLS, err = NewTLS(asked.TLS, true, log); err != nil {
			return l, err
		}
	}
	if !asked.UsesSASL {
		return l, nil
	}
	if len(asked.SASL.Mechanisms) == 0 {
		return l, errors.New("SASL needs sasl.enabled.mechanisms: Sazava does not have Kerberos, which is Kafka's default")
	}
	for _, mechanism := range asked.SASL.Mechanisms {
		own := s.Mechanism(name, mechanism)
		options, err := loginOptions(own, name, mechanism)
		if err != nil {
			return l, err
		}
		server, err := newMechanism(mechanism, own, options, users, log)
		if err != nil {
			return l, err
		}
		l.Mechanisms = append(l.Mechanisms, Mechanism{server, mechanism, own.MaxSession})
	}
	return l, nil
}

func newMechanism(name string, s settings.SASL, options map[string]string, users sasl.Credentials, log zerolog.Logger) (sasl.Mechanism, error) {
	switch name {
	case sasl.Plain:
		passwords := map[string]string{}
		for option, password := range options {
			if user, ok := strings.CutPrefix(option, "user_"); ok {
				passwords[user] = password
			}
		}
		if maps.Copy(passwords, s.PlainUsers); len(passwords) == 0 {
			log.Warn().Msg("PLAIN has no users: give sasl.plain.users, or user_<name> options in sasl.jaas.config")
		}
		return sasl.NewPlain(passwords), nil
	case sasl.OAuthBearer:
		validator, err := oauth.NewValidator(s.OAuth, log)
		if err != nil {
			return nil, err
		}
		return tokenMechanism{validator.Check, validator}, nil
	}
	return sasl.NewScram(sasl.Hash(name), users), nil
}
