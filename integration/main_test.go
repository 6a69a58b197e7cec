package integration

import (
	"context"
	"flag"
	"log"
	"os"
	"testing"
	"time"
)

const (
	// patience bounds every wait. Only a failing test uses it up.
	patience  = 90 * time.Second
	pollEvery = 25 * time.Millisecond
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", "5"); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// eventually tries until it gets nil. Each try has a deadline, as it may reach a paused node.
func eventually(t *testing.T, try func(context.Context) error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(pollEvery) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		err := try(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Now().After(deadline) || t.Failed() {
			t.Fatal(err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
