package security

import (
	"errors"
	"testing"
)

func TestALoginThatAChangeOvertookIsRefused(t *testing.T) {
	var sessions Sessions
	holds, ended := true, 0
	session := func() *Session { return &Session{Holds: func() bool { return holds }, End: func(error) { ended++ }} }
	early, gone := session(), session()
	if err := errors.Join(sessions.Add(early), sessions.Add(gone)); err != nil {
		t.Fatal(err)
	}
	sessions.Remove(gone)
	holds = false
	sessions.Review()
	if err := sessions.Add(session()); !errors.Is(err, ErrRevoked) || ended != 1 || len(sessions.open) != 0 {
		t.Fatalf("got %v, with %d ended and %d open", err, ended, len(sessions.open))
	}
}
