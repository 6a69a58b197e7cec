// Package schemas registers schemas on every node at once, and checks what the registry promises of them.
//
// # Invariants
//
//   - An id that was acknowledged for one schema is never acknowledged, or served, for another.
//   - An acknowledged version is served by every node that answers, at once and at the end, unless its deletion was asked for.
//   - A call that fails proves nothing, and is only counted.
package schemas

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"sazava/integration/chaos/internal/load"
	"sazava/internal/wake"
)

const (
	pace        = 100 * time.Millisecond
	callTimeout = 3 * time.Second
	subjects    = 4
	// doomed is the subject whose versions are deleted for good, which puts the highest id at risk.
	doomed = "doomed"
	// After its early writes, a writer keeps one in keptEvery. The nodes hold each in memory, which would hide a leak.
	earlyWrites, keptEvery = 1000, 15
)

// A Load has a writer on each node.
type Load struct {
	nodes   []*sr.Client
	stop    context.CancelFunc
	writers sync.WaitGroup

	mu     sync.Mutex
	ledger ledger
	// succeeded holds when each writer's latest success began.
	succeeded []time.Time
	failed    int
}

// Start takes the address of each node's registry.
func Start(urls []string) (*Load, error) {
	l := &Load{succeeded: make([]time.Time, len(urls))}
	for _, url := range urls {
		// A connection that is kept would outlive a fault, in silence.
		node, err := sr.NewClient(sr.URLs(url), sr.HTTPClient(&http.Client{Timeout: callTimeout, Transport: &http.Transport{DisableKeepAlives: true}}))
		if err != nil {
			return nil, err
		}
		l.nodes = append(l.nodes, node)
	}
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	for i := range l.nodes {
		l.writers.Go(func() {
			for n := 0; wake.Sleep(ctx, pace) == nil; n++ {
				l.write(ctx, i, n)
			}
		})
	}
	return l, nil
}

func (l *Load) write(ctx context.Context, node, n int) {
	// Every other schema is one that all writers send.
	title, subject := fmt.Sprint(n, "/", node*(n%2)), fmt.Sprint("s", rand.IntN(subjects))
	if n%10 == 9 || n > earlyWrites && n%keptEvery != 0 {
		subject = doomed
	}
	began, text := time.Now(), fmt.Sprintf(`{"title":%q}`, title)
	var got version
	err := l.nodes[node].Do(ctx, http.MethodPost, "/subjects/"+subject+"/versions", sr.Schema{Type: sr.TypeJSON, Schema: text}, &got)
	l.note(func() {
		if err != nil {
			l.failed++
		} else {
			l.succeeded[node] = began
			l.ledger.acknowledge(version{subject, got.Version, got.ID, text})
		}
	})
	if err != nil {
		return
	} else if subject == doomed {
		_, _ = l.nodes[node].DeleteSubject(ctx, doomed, sr.SoftDelete)
		_, _ = l.nodes[node].DeleteSubject(ctx, doomed, sr.HardDelete)
		return
	}
	reader := rand.IntN(len(l.nodes))
	served, err := l.nodes[reader].SchemaByID(ctx, got.ID)
	if refusal, ok := errors.AsType[*sr.ResponseError](err); err == nil && served.Schema != text || ok && refusal.StatusCode == http.StatusNotFound {
		l.note(func() {
			l.ledger.breach("node %d serves %q for the id %d, which was acknowledged for %s: %v", reader+1, served.Schema, got.ID, text, err)
		})
	}
}

func (l *Load) note(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// Check returns the first broken promise.
func (l *Load) Check() (err error) {
	l.note(func() { err = l.ledger.broken })
	return err
}

// AwaitProgress returns once every node has taken a registration that began from now on.
func (l *Load) AwaitProgress(ctx context.Context) error {
	since := time.Now()
	return errors.Join(load.Await(ctx, func() (err error) {
		l.note(func() {
			if i := slices.IndexFunc(l.succeeded, since.After); i >= 0 {
				err = fmt.Errorf("node %d registers no schema", i+1)
			}
		})
		return err
	}), l.Check())
}

// Close ends the writers. Repeat calls are safe.
func (l *Load) Close() {
	l.stop()
	l.writers.Wait()
}

// Finish ends the writers, and holds all that each node serves against all that was acknowledged.
func (l *Load) Finish(ctx context.Context) error {
	l.Close()
	for i, node := range l.nodes {
		var served []version
		if err := load.Await(ctx, func() error { return node.Do(ctx, http.MethodGet, "/schemas", nil, &served) }); err != nil {
			return fmt.Errorf("listing the schemas of node %d: %w", i+1, err)
		}
		l.ledger.audit(served)
	}
	return l.Check()
}

// Summary counts the calls.
func (l *Load) Summary() (text string) {
	l.note(func() {
		text = fmt.Sprintf("schemas acknowledged %d, unanswered %d", len(l.ledger.acknowledged), l.failed)
	})
	return text
}
