package etcdnode

import (
	"bytes"
	"context"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"sazava/internal/settings"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = time.Minute

// A site is a node's settings and directory, which outlive its runs.
type site struct {
	settings map[string]string
	dir      string
	log      logBuffer
	*Node
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func newSite(t *testing.T, given map[string]string) *site {
	s := &site{settings: map[string]string{}, dir: t.TempDir()}
	maps.Copy(s.settings, given)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("node %s:\n%s", s.settings["node.id"], s.log.String())
		}
	})
	return s
}

func (s *site) try(ctx context.Context, t *testing.T) error {
	parsed, _, err := settings.FromMap(s.settings)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	node, err := Start(ctx, Options{Settings: parsed, Dir: s.dir, Logger: zerolog.New(&s.log).Level(zerolog.InfoLevel)})
	if err != nil {
		return err
	}
	s.Node = node
	t.Cleanup(func() { check(t, node.Close()) })
	return nil
}

// begin starts the nodes, and returns a function that waits for them.
func begin(t *testing.T, sites ...*site) (wait func()) {
	var wg sync.WaitGroup
	for _, s := range sites {
		wg.Go(func() {
			if err := s.try(t.Context(), t); err != nil {
				t.Error(err)
			}
		})
	}
	t.Cleanup(wg.Wait)
	return func() {
		if wg.Wait(); t.Failed() {
			t.FailNow()
		}
	}
}

func start(t *testing.T, sites ...*site) { begin(t, sites...)() }

func (s *site) refused(t *testing.T, cause string) {
	t.Helper()
	if err := s.try(t.Context(), t); err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("the start gave %v, want %q", err, cause)
	}
}

func (s *site) awaitLog(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the log says "+text, func(context.Context) bool { return strings.Contains(s.log.String(), text) })
}

func (s *site) put(t *testing.T, key, value string) {
	t.Helper()
	eventually(t, "a write succeeds", func(ctx context.Context) bool {
		_, err := s.Client().Put(ctx, key, value)
		return err == nil
	})
}

func (s *site) has(t *testing.T, key, value string) {
	t.Helper()
	eventually(t, "a read succeeds", func(ctx context.Context) bool {
		got, err := s.Client().Get(ctx, key)
		if err == nil && (len(got.Kvs) != 1 || string(got.Kvs[0].Value) != value) {
			t.Fatalf("%s is %v, want %q", key, got.Kvs, value)
		}
		return err == nil
	})
}

func eventually(t *testing.T, what string, holds func(context.Context) bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		ok := holds(ctx)
		cancel()
		if ok {
			return
		}
	}
	t.Fatalf("never true: %s", what)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newBareNode returns a node with its directory open, and nothing running.
func newBareNode(t *testing.T, given map[string]string, dir string) *Node {
	parsed, _, err := settings.FromMap(given)
	check(t, err)
	n, err := newNode(Options{Settings: parsed, Dir: dir, Logger: zerolog.Nop()})
	check(t, err)
	t.Cleanup(func() { check(t, n.Close()) })
	check(t, n.openDirectory())
	n.onClose(n.stopMember)
	return n
}
