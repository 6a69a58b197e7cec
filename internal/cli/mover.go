package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/balance"
	"sazava/internal/cli/client"
	"sazava/internal/extension"
	"sazava/internal/wake"
)

const (
	movePoll = 100 * time.Millisecond
	// A terminal has one line of progress that is redrawn. A log gets a new one each time.
	terminalProgress = 500 * time.Millisecond
	logProgress      = 10 * time.Second
)

// ErrHangup is the cause of a context that has ended because the terminal has closed.
var ErrHangup = errors.New("the terminal has closed")

var errLeftRunning = errors.New("the moves go on, until they end or `sazava cluster cancel`")

// A mover sees a plan through. Sazava's controller takes all of it at once. For Kafka the
// mover sets the throttles itself, one wave of partitions after another.
type mover struct {
	*session
	pace                  extension.Pace
	delegates, detached   bool
	done, total           int
	doneBytes, totalBytes int64
}

func (m *mover) carryOutAll(ctx context.Context, moves []balance.Move) error {
	size := int(m.pace.Batch)
	if m.delegates {
		size = math.MaxInt
	}
	for wave := range slices.Chunk(moves, size) {
		if err := m.carryOut(ctx, wave); err != nil {
			return err
		}
	}
	return nil
}

// carryOut leaves none of a wave's moves running and no throttle on, unless the controller has them in hand and nobody has objected.
func (m *mover) carryOut(ctx context.Context, wave []balance.Move) error {
	// A change that an interrupt cut short could take effect after it was undone.
	steady := context.WithoutCancel(ctx)
	t := &throttle{session: m.session}
	err := ctx.Err()
	if err == nil && !m.delegates {
		err = t.apply(steady, wave, m.pace.Rate)
	}
	if err == nil {
		if err = m.see(ctx, wave); errors.Is(err, errLeftRunning) || err == nil && m.detached {
			return err
		}
	}
	if failure := t.remove(steady); failure != nil {
		return errors.Join(err, fmt.Errorf("the throttle is still on, until `sazava cluster cancel`: %w", failure))
	}
	if ctx.Err() != nil {
		return errors.New("interrupted: the unfinished moves are cancelled and the throttle is removed; run it again to go on")
	}
	if err != nil {
		return err
	}
	m.done, m.doneBytes = m.done+len(wave), m.doneBytes+bytesOfMoves(wave)
	m.report(0, 0, "\n")
	return m.electPreferred(ctx, setOf(wave))
}

// see asks for a wave's moves, waits for them, and cancels them after an error.
func (m *mover) see(ctx context.Context, wave []balance.Move) error {
	steady, targets := context.WithoutCancel(ctx), map[client.Partition][]int32{}
	for _, move := range wave {
		targets[partitionOf(move)] = move.To
	}
	var pace *extension.Pace
	if m.delegates {
		pace = &m.pace
	}
	err := m.reassign(steady, targets, pace)
	if err == nil && !m.detached {
		err = m.await(ctx, wave)
		if err != nil && m.delegates && (ctx.Err() == nil || errors.Is(context.Cause(ctx), ErrHangup)) {
			return fmt.Errorf("%w; %w", cmp.Or(context.Cause(ctx), err), errLeftRunning)
		}
	}
	if err == nil {
		return nil
	}
	for p := range targets {
		targets[p] = nil
	}
	if failure := m.reassign(steady, targets, nil); failure != nil {
		return fmt.Errorf("%w\n%w: %w", err, errLeftRunning, failure)
	}
	return err
}

func setOf(moves []balance.Move) (set kadm.TopicsSet) {
	for _, move := range moves {
		set.Add(move.Topic, move.Index)
	}
	return set
}

// await waits for as long as the cluster says that it is moving them.
func (m *mover) await(ctx context.Context, wave []balance.Move) error {
	interval, end := logProgress, "\n"
	if isTerminal(m.err) {
		interval, end = terminalProgress, "\r"
	}
	reported, healthy := time.Now(), time.Now()
	for {
		left, err := m.unfinished(ctx, wave)
		switch {
		case err == nil && len(left) == 0:
			return nil
		case err == nil:
			healthy = time.Now()
			if time.Since(reported) >= interval {
				reported = time.Now()
				m.report(len(wave)-len(left), bytesOfMoves(wave)-bytesOfMoves(left)+m.copied(ctx, left), end)
			}
		case time.Since(healthy) > m.timeout: // time enough for a new controller, or for a broker to catch up with it
			return err
		}
		if err := wake.Sleep(ctx, movePoll); err != nil {
			return err
		}
	}
}

func (m *mover) unfinished(ctx context.Context, wave []balance.Move) ([]balance.Move, error) {
	ctx, cancel := m.limit(ctx)
	defer cancel()
	moving, err := m.Moves(ctx)
	if err != nil {
		return nil, err
	}
	if left := slices.DeleteFunc(slices.Clone(wave), func(move balance.Move) bool {
		_, ok := moving[partitionOf(move)]
		return !ok
	}); len(left) > 0 {
		return left, nil
	}
	now, err := m.Metadata(ctx)
	for _, move := range wave {
		// A topic that was deleted meanwhile needs no move.
		if p, exists := now.Topics[move.Topic].Partitions[move.Index]; exists && !slices.Equal(p.Replicas, move.To) {
			return nil, fmt.Errorf("%v is on %s, not %s: someone else has changed or cancelled its move", partitionOf(move), client.JoinIDs(p.Replicas), client.JoinIDs(move.To))
		}
	}
	return nil, err
}

func (m *mover) copied(ctx context.Context, moves []balance.Move) (bytes int64) {
	ctx, cancel := m.limit(ctx)
	defer cancel()
	sizes := m.sizes(ctx, setOf(moves))
	for _, move := range moves {
		var copied int64
		for _, id := range move.Added() {
			copied += sizes[partitionOf(move)][id]
		}
		bytes += min(copied, move.Bytes)
	}
	return bytes
}

func (m *mover) report(moved int, bytes int64, end string) {
	fmt.Fprintf(m.err, "%-60s%s", fmt.Sprintf("Moved %d of %s, %s of %s.", m.done+moved, plural(m.total, "partition"), size(m.doneBytes+bytes), size(m.totalBytes)), end)
}

// electPreferred hands the partitions, or with nil all, to their first replica if that is in sync.
func (m *mover) electPreferred(ctx context.Context, partitions kadm.TopicsSet) error {
	ctx, cancel := m.limit(ctx)
	defer cancel()
	results, err := m.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, partitions)
	for _, topic := range results {
		for _, r := range topic {
			if r.Err != nil && !errors.Is(r.Err, kerr.ElectionNotNeeded) {
				m.notef("%s-%d keeps its leader: %v", r.Topic, r.Partition, client.Explained(r.Err, r.ErrMessage))
			}
		}
	}
	return err
}
