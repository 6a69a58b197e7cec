package cluster

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	linesShown   = 120
)

// Prepare is New for a test. When the test ends it checks that nothing crashed,
// shows the logs if it failed, and closes the cluster.
func Prepare(t testing.TB, config Config) *Cluster {
	t.Helper()
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		c.report(t)
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Run is Prepare and then Start.
func Run(t testing.TB, config Config) *Cluster {
	t.Helper()
	c := Prepare(t, config)
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	if err := c.Start(ctx); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *Cluster) report(t testing.TB) {
	if err := c.Crashed(); err != nil {
		t.Error(err)
	}
	for _, p := range c.processes() {
		// An earlier start may have crashed, and been replaced by the test.
		for _, sign := range []string{"\npanic: ", "\nfatal error: ", "WARNING: DATA RACE"} {
			if _, rest, found := strings.Cut(p.Log(), sign); found {
				t.Errorf("%s: %s%.4000s", filepath.Base(p.Dir), sign, rest)
			}
		}
	}
	if t.Failed() {
		for _, p := range c.processes() {
			t.Logf("the log of %s ends:\n%s", filepath.Base(p.Dir), p.logTail(linesShown))
		}
	}
}
