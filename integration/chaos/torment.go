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

	"golang.org/x/sync/errgroup"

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
		if err := s.strike(ctx, count, f, faults, spared, rand.New(rand.NewPCG(s.seed, uint64(count)))); err != nil {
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
	log.Printf("%d rounds, %d of them with two faults, in %s", count, s.pairs, time.Since(began).Round(time.Second))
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

// strike puts a fault in force, and two times in three a second one on top of it.
func (s *site) strike(ctx context.Context, count int, f fault, faults []fault, spared *cluster.Node, random *rand.Rand) error {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	cast := slices.Clone(s.Nodes)
	random.Shuffle(nodes, func(i, j int) { cast[i], cast[j] = cast[j], cast[i] })
	if i := slices.Index(cast, spared); i >= 0 && i < f.ends {
		cast[i], cast[nodes-1] = cast[nodes-1], cast[i]
	}
	var second *fault
	if fitting := f.companions(faults, cast[nodes-1] == spared); len(fitting) > 0 && random.IntN(3) > 0 {
		second = &fitting[random.IntN(len(fitting))]
	}
	hold := length(random)
	if second != nil && random.IntN(2) == 0 {
		hold /= 10 // The second then comes while the cluster is still reacting.
	}

	var undos errgroup.Group
	undo, err := s.inflict(strike{s, ctx, random, cast[0], cast[1], cast[2]}, count, f, hold)
	if err != nil {
		return err
	}
	// A long fault stays until the cluster has got round it.
	err = s.endure(ctx, hold, f.survivable && hold > 5*time.Second)
	if err == nil && second != nil {
		s.pairs++
		hold = length(random)
		var undoSecond func() error
		if undoSecond, err = s.inflict(strike{s, ctx, random, cast[2], cast[0], cast[1]}, count, *second, hold); err == nil {
			err = s.endure(ctx, hold, false)
			// Together, since the end of one may wait for the end of the other.
			undos.Go(undoSecond)
		}
	}
	undos.Go(undo)
	if err := errors.Join(err, undos.Wait()); err != nil {
		return err
	}
	return errors.Join(s.awaitWhole(ctx), s.journal.Check())
}

// companions returns the faults that may strike the last node while f is in force.
func (f fault) companions(faults []fault, lastIsSpared bool) []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(second fault) bool {
		return second.holds > min(1, nodes-f.holds) || f.forgets && second.forgets || lastIsSpared && second.ends > 0
	})
}

// inflict notes a fault's start and end in the history.
func (s *site) inflict(use strike, count int, f fault, hold time.Duration) (undo func() error, err error) {
	event := history.Event{Call: history.Fault, Note: fmt.Sprintf("%s, node %d, %s", f.name, use.victim.ID, hold)}
	log.Printf("%4d %s", count, event.Note)
	s.journal.Log(event, history.Begun, nil)
	end, err := f.inject(use)
	return func() error {
		defer s.journal.Log(event, history.OK, nil)
		return end()
	}, err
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
