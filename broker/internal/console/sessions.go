package console

import (
	"crypto/rand"
	"sync"
	"time"

	"sazava/registry/serde"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

const (
	sessionsMax = 32
	// A login lasts loginIdleMax without a request, and loginLifeMax in all.
	loginIdleMax = 30 * time.Minute
	loginLifeMax = 8 * time.Hour
	// anonymousIdleMax is short, since opening that session again asks nothing of anyone.
	anonymousIdleMax = time.Minute
	// anonymousToken names the session that all visitors share where there is no login.
	anonymousToken = ""
)

// A session is one login's Kafka client, and what it has seen.
type session struct {
	user     string
	client   *kgo.Client
	admin    *kadm.Client
	registry *sr.Client
	serde    *serde.Serde
	watches  watches
	contents contents
	// holds is false once the user has been deleted, or given a new password.
	holds func() bool

	// These belong to the table's lock.
	began, used time.Time
	expiry      *time.Timer
}

func (s *session) end() time.Time {
	if s.user == "" {
		return s.used.Add(anonymousIdleMax)
	}
	return s.used.Add(min(loginIdleMax, loginLifeMax-s.used.Sub(s.began)))
}

type sessions struct {
	mu      sync.Mutex
	byToken map[string]*session
	closing sync.WaitGroup
}

// use returns the session, which then lasts longer, or nil.
func (t *sessions) use(token string) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.touch(token)
}

func (t *sessions) touch(token string) *session {
	s := t.byToken[token]
	if s != nil {
		s.used = time.Now()
		s.expiry.Reset(time.Until(s.end()))
	}
	return s
}

// anonymous returns the shared session, and opens it if need be.
func (t *sessions) anonymous(open func() (*session, error)) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.touch(anonymousToken); s != nil {
		return s, nil
	}
	s, err := open()
	if err == nil {
		t.put(anonymousToken, s)
	}
	return s, err
}

func (t *sessions) add(s *session) (token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.byToken) >= sessionsMax {
		t.drop(t.leastNeeded(s.user))
	}
	token = rand.Text()
	t.put(token, s)
	return token
}

func (t *sessions) put(token string, s *session) {
	if t.byToken == nil {
		t.byToken = map[string]*session{}
	}
	s.began, s.used = time.Now(), time.Now()
	s.expiry = time.AfterFunc(time.Until(s.end()), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.byToken[token] == s && !time.Now().Before(s.end()) {
			t.drop(token)
		}
	})
	t.byToken[token] = s
}

// leastNeeded picks the stalest session, and one of the user's own if there is
// any, so that logging in again and again pushes nobody else out.
func (t *sessions) leastNeeded(user string) (token string) {
	var worst *session
	for candidate, s := range t.byToken {
		switch {
		case worst == nil, s.user == user && worst.user != user,
			(s.user == user) == (worst.user == user) && s.used.Before(worst.used):
			token, worst = candidate, s
		}
	}
	return token
}

func (t *sessions) remove(token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(token)
}

func (t *sessions) drop(token string) {
	if s := t.byToken[token]; s != nil {
		delete(t.byToken, token)
		s.expiry.Stop()
		t.closing.Go(s.client.Close)
	}
}

func (t *sessions) close() {
	t.mu.Lock()
	for token := range t.byToken {
		t.drop(token)
	}
	t.mu.Unlock()
	t.closing.Wait()
}
