package logins

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	client "github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/sync/semaphore"

	"sazava/internal/security"
	"sazava/internal/security/sasl"
	"sazava/internal/wake"
)

const (
	// checksAtOnce bounds the hashing that strangers can cause.
	checksAtOnce  = 2
	rememberedMax = 1000
)

// ErrWrongPassword is also the error of an unknown user.
var ErrWrongPassword = errors.New("wrong user name or password")

// Passwords checks those that come with each HTTP request, as a listener would. It is safe for concurrent use.
type Passwords struct {
	listener security.Listener
	log      zerolog.Logger
	checks   *semaphore.Weighted
	salt     string
	// Failures counts the wrong ones.
	Failures atomic.Int64

	mu sync.Mutex
	// taken holds, by a digest of each login that was right, the check that it still is. SCRAM is too slow to repeat.
	taken map[[sha256.Size]byte]func() bool
}

// Passwords returns the checks of one listener.
func (l *Logins) Passwords(listener string, log zerolog.Logger) *Passwords {
	return &Passwords{
		listener: l.Listeners[listener], log: log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Second}),
		checks: semaphore.NewWeighted(checksAtOnce), salt: rand.Text(), taken: map[[sha256.Size]byte]func() bool{},
	}
}

// Check tries each mechanism, since a user may have a password for only one. The address is for the log.
func (p *Passwords) Check(ctx context.Context, user, password, from string) error {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %q %q", p.salt, user, password))
	p.mu.Lock()
	holds, known := p.taken[digest]
	p.mu.Unlock()
	if known && (holds == nil || holds()) {
		return nil
	}
	if err := p.checks.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("waiting for a turn to log in: %w", err)
	}
	var last sasl.Step
	right := slices.ContainsFunc(p.listener.Mechanisms, func(m security.Mechanism) bool {
		last = exchange(ctx, m, user, password)
		return last.User == user && user != ""
	})
	p.checks.Release(1)
	if !right {
		p.Failures.Add(1)
		p.log.Info().Str("user", user[:min(len(user), 300)]).Str("remote", from).Msg("refused a password over HTTP")
		return cmp.Or(wake.Sleep(ctx, p.listener.FailureDelay), ErrWrongPassword)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.taken) >= rememberedMax {
		clear(p.taken)
	}
	p.taken[digest] = last.Holds
	return nil
}

// exchange plays the client's side in memory, and returns the server's last step.
func exchange(ctx context.Context, m security.Mechanism, user, password string) (step sasl.Step) {
	var login client.Mechanism
	switch m.Name {
	case sasl.ScramSHA512:
		login = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	case sasl.ScramSHA256:
		login = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case sasl.Plain:
		login = plain.Auth{User: user, Pass: password}.AsMechanism()
	default:
		return step
	}
	session, message, err := login.Authenticate(ctx, "")
	for server := m.Start(); err == nil; _, message, err = session.Challenge(step.Challenge) {
		if step = server.Next(ctx, message, time.Now()); step.User != "" || step.Refusal != nil {
			break
		}
	}
	return step
}
