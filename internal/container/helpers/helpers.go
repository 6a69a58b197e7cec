// Package helpers stands in for the small programs that Kafka's images ship beside
// Kafka: Confluent's cub, dub and ub, Bitnami's wait-for-port, and ZooKeeper's start script.
//
// # Invariants
//
//   - The exit status is 0 only if what was waited for, or asked about, is so.
//   - Every wait ends by its time-out, and says what it last saw.
package helpers

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"sazava/internal/wake"
)

const pause = 200 * time.Millisecond

// A run is one call of a helper.
type run struct {
	*pflag.FlagSet
	args, environ []string
	out           io.Writer
}

type helper func(context.Context, *run) error

func helpers() map[string]helper {
	return map[string]helper{"cub": belt, "dub": belt, "ub": belt, "wait-for-port": waitForPort, "zookeeper-server-start": zooKeeper}
}

// Names lists the helpers, without ".sh".
func Names() []string { return slices.Sorted(maps.Keys(helpers())) }

// Run runs the helper that one of Names stands for.
func Run(ctx context.Context, name string, args, environ []string, out io.Writer) error {
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SetOutput(out)
	return helpers()[name](ctx, &run{flags, args, environ, out})
}

// expect reads the flags that have been declared, and as many other words as there are names.
func (r *run) expect(names ...string) error {
	if err := r.Parse(r.args); err != nil {
		return err
	} else if r.NArg() != len(names) {
		return fmt.Errorf("the arguments are %v", names)
	}
	return nil
}

// await tries until check passes. timeout is in seconds.
func await(ctx context.Context, timeout string, check func(context.Context) error) error {
	seconds, err := strconv.ParseFloat(timeout, 64)
	const year = 365 * 24 * 3600
	if err != nil || !(seconds >= 0) {
		return fmt.Errorf("the time-out is %q, but must be a number of seconds", timeout)
	}
	// With no time at all, there is still one try.
	ctx, cancel := context.WithTimeout(ctx, max(time.Duration(min(seconds, year)*float64(time.Second)), pause))
	defer cancel()
	for seen := error(nil); ; {
		if err := check(ctx); err == nil {
			return nil
		} else if seen == nil || ctx.Err() == nil {
			seen = err
		}
		if wake.Sleep(ctx, pause) != nil {
			return fmt.Errorf("gave up after %s s: %w", timeout, seen)
		}
	}
}
