package security

import (
	"errors"
	"sync"
)

// ErrRevoked ends a session whose password no longer counts.
var ErrRevoked = errors.New("the user was deleted, or given a new password")

// Sessions are the connections whose logins can be revoked. The zero value is ready, and safe for concurrent use.
type Sessions struct {
	mu   sync.Mutex
	open map[*Session]struct{}
}

// A Session is one connection's login. Neither of its functions may wait.
type Session struct {
	// Holds reports whether the credential that it logged in with is still the user's.
	Holds func() bool
	End   func(cause error)
}

// Add returns ErrRevoked if the credential has changed already, when no Review could see the session.
func (s *Sessions) Add(session *Session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !session.Holds() {
		return ErrRevoked
	}
	if s.open == nil {
		s.open = map[*Session]struct{}{}
	}
	s.open[session] = struct{}{}
	return nil
}

// Remove forgets a session without ending it.
func (s *Sessions) Remove(session *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, session)
}

// Review ends the sessions that no longer hold. Call it once a change of credentials can be seen.
func (s *Sessions) Review() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for session := range s.open {
		if !session.Holds() {
			delete(s.open, session)
			session.End(ErrRevoked)
		}
	}
}
