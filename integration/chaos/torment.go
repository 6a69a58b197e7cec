package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"sazava/integration/chaos/internal/history"
	"sazava/integration/internal/cluster"
)

const auditEvery = 5 * time.Minute

// torment deals the faults like cards, so that each comes once before any comes twice.
func (s *site) torment(ctx context.Context) error {
	faults, err := s.possibleFaults()
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(s.seed, 0))
	witness := s.Nodes[random.IntN(nodes)]
	var (
		deck    []fault
		usage   []sample
		count   int
		began   = time.Now()
		audited = began
	)
	for time.Since(began) < s.duration || count < s.minFaults {
		if len(deck) == 0 {
			deck = slices.Clone(faults)
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		f := deck[0]
		deck = deck[1:]
		// A process that starts anew hides its leaks, so a long run lets one live from its warm-up to its end.
		var spared *cluster.Node
		if s.duration >= shortestJudged && time.Since(began) > s.duration/10 {
			spared = witness
		}
		if spared != nil && f.ends == nodes {
			continue
		}
		count++
		if err := s.strike(ctx, count, f, spared, rand.New(rand.NewPCG(s.seed, uint64(count)))); err != nil {
			return fmt.Errorf("fault %d, %s: %w", count, f.name, err)
		}
		samples, err := s.sample(ctx)
		if err != nil {
			return err
		}
		if spared != nil {
			usage = append(usage, samples[spared.ID])
		}
		if time.Since(audited) > auditEvery {
			if err := s.audit(ctx); err != nil {
				return fmt.Errorf("reading everything after fault %d: %w", count, err)
			}
			audited = time.Now()
			log.Printf("all is there; %v; %s", samples, s.journal.Summary())
		}
	}
	log.Printf("%d faults in %s", count, time.Since(began).Round(time.Second))
	if s.duration < shortestJudged {
		log.Printf("left out: the check for leaks, which needs %s", shortestJudged)
		return nil
	}
	early, late, err := flat(usage)
	log.Printf("node %d, never restarted, went from %v to %v", witness.ID, early, late)
	// A leak must not hide the verdict on the records.
	if err != nil {
		return errors.Join(err, s.finish(ctx))
	}
	return nil
}

func (s *site) possibleFaults() ([]fault, error) {
	only, err := regexp.Compile(s.only)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	var possible []fault
	for _, f := range s.faults() {
		switch {
		case !only.MatchString(f.name):
		case f.lacking != "":
			log.Printf("left out: %s, which needs %s", f.name, f.lacking)
		default:
			possible = append(possible, f)
		}
	}
	if len(possible) == 0 {
		return nil, fmt.Errorf("-only %q leaves no fault", s.only)
	}
	if s.duration >= shortestJudged && !slices.ContainsFunc(possible, func(f fault) bool { return f.ends < nodes }) {
		return nil, fmt.Errorf("-only %q leaves no fault that spares a node, as a run of %s or more must", s.only, shortestJudged)
	}
	return possible, nil
}

func (s *site) strike(ctx context.Context, count int, f fault, spared *cluster.Node, random *rand.Rand) error {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	cast := slices.Clone(s.Nodes)
	random.Shuffle(nodes, func(i, j int) { cast[i], cast[j] = cast[j], cast[i] })
	if i := slices.Index(cast, spared); i >= 0 && i < f.ends {
		cast[i], cast[nodes-1] = cast[nodes-1], cast[i]
	}
	hold := length(random)
	// A long fault stays until the cluster has got round it.
	outlast := f.survivable && hold > 5*time.Second

	event := history.Event{Call: history.Fault, Note: fmt.Sprintf("%s, node %d, %s", f.name, cast[0].ID, hold)}
	log.Printf("%4d %s", count, event.Note)
	s.journal.Log(event, history.Begun, nil)
	undo, err := f.inject(strike{site: s, ctx: ctx, random: random, victim: cast[0], other: cast[1], last: cast[2]})
	if err != nil {
		return err
	}
	err = s.endure(ctx, hold, outlast)
	if err := errors.Join(err, undo()); err != nil {
		return err
	}
	s.journal.Log(event, history.OK, nil)
	return errors.Join(s.awaitWhole(ctx), s.journal.Check())
}

func (s *site) endure(ctx context.Context, hold time.Duration, outlast bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	over := time.After(hold)
	if outlast {
		if err := s.load.AwaitWrites(ctx); err != nil {
			return fmt.Errorf("while the fault lasts: %w", err)
		}
	}
	select {
	case <-over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
