// Chaos breaks a cluster of real processes again and again under load, and
// checks that it keeps its promises. docs/use/guarantees.md describes it.
//
// # Invariants
//
//   - At most two faults are in force at a time, and the next round waits until every
//     replica is in sync and every client has made progress. No fault excuses a loss.
//   - The seed decides the faults, their victims and their lengths. It cannot
//     decide the timing, so a failed run keeps its history and logs.
//   - Whatever a run leaves out, it says so.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"sazava/integration/chaos/internal/rig"
	"sazava/integration/internal/cluster"
)

type options struct {
	duration  time.Duration
	seed      uint64
	mode      string
	minFaults int
	only      string
	caching   bool
	calm      bool
	tiering   bool
	upgrade   string
	out       string
	// released is the binary of the commit to upgrade from.
	released string
}

func main() {
	var o options
	flag.DurationVar(&o.duration, "duration", 5*time.Minute, "how long to go on, in each mode")
	flag.Uint64Var(&o.seed, "seed", 0, "decides the faults (default random)")
	flag.StringVar(&o.mode, "mode", "both", "where the metadata lives: embedded, external or both, one after the other")
	flag.IntVar(&o.minFaults, "faults", 0, "go on until there have been this many rounds of faults too")
	flag.StringVar(&o.only, "only", "", "a regular expression that picks the faults by name")
	flag.BoolVar(&o.caching, "caching", false, "set write.caching, and never cut the power of all nodes at once")
	flag.BoolVar(&o.tiering, "tiering", false, "keep the topics' older records in an object store, and add its outages to the faults")
	flag.BoolVar(&o.calm, "calm", false, "no faults: saturate the cores, and demand that no leader or ISR changes")
	flag.StringVar(&o.upgrade, "upgrade", "", "no faults: start on this commit, and replace the nodes one by one")
	flag.StringVar(&o.out, "out", filepath.Join(".cache", "chaos"), "where the history, the samples and the logs go")
	flag.Parse()
	log.SetFlags(log.Ltime)
	log.SetOutput(os.Stdout)
	if err := run(o); err != nil {
		log.Fatal("FAILED: ", err)
	}
}

func run(o options) error {
	modes := map[string][]string{"embedded": {"embedded"}, "external": {"external"}, "both": {"embedded", "external"}}[o.mode]
	if modes == nil || flag.NArg() > 0 {
		return errors.New("the arguments are flags, and -mode is embedded, external or both")
	}
	if o.tiering && o.upgrade != "" {
		return errors.New("the release that -upgrade starts on has no tiered storage")
	}
	if o.seed == 0 {
		o.seed = rand.Uint64N(1e9) + 1
	}
	// Go may have modules to download, and there is no way out of the namespaces.
	if err := build(&o); err != nil {
		return err
	}
	unisolated := rig.Isolate()
	if unisolated != nil {
		log.Printf("on loopback and the machine's own disk, as namespaces need Linux, root and iproute2: %v", unisolated)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	for _, o.mode = range modes {
		log.Printf("%s etcd, seed %d, for %s", o.mode, o.seed, o.duration)
		if err := runMode(ctx, o, unisolated == nil); err != nil {
			return fmt.Errorf("%s etcd, seed %d, files in %s: %w", o.mode, o.seed, o.out, errors.Join(context.Cause(ctx), err))
		}
	}
	log.Print("PASSED")
	return nil
}

func build(o *options) (err error) {
	if _, err = cluster.Binary(); err == nil && o.mode != "embedded" {
		_, err = cluster.EtcdBinary()
	}
	if err == nil && o.upgrade != "" {
		o.released, err = cluster.BinaryOf(o.upgrade)
	}
	return err
}

func runMode(ctx context.Context, o options, isolated bool) (err error) {
	s := &site{options: o}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.start(ctx, isolated); err != nil {
		return err
	}
	switch {
	case o.calm:
		err = s.stayCalm(ctx)
	case o.upgrade != "":
		err = s.rollUpgrade(ctx)
	default:
		err = s.torment(ctx)
	}
	if err == nil {
		err = s.finish(ctx)
	}
	log.Printf("%s, bulk writes %d", s.journal.Summary(), s.load.BulkAcknowledged())
	return errors.Join(err, s.journal.Check())
}
