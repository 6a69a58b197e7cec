package storage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/storage/internal/logdir"
)

// wishesMax bounds the directories that are remembered for logs that do not exist yet.
const wishesMax = 10_000

// The refusals of MoveLog.
var (
	ErrNoSuchDir = errors.New("there is no such log directory")
	ErrCordoned  = errors.New("the log directory is cordoned")
	ErrNoLogYet  = errors.New("the broker has no such log; if it gets one, it makes it in that directory")
)

// A Reopener closes a log's replica, calls between, and opens the replica again. It is false if that must wait.
type Reopener func(tp metadata.TopicPartition, between func()) bool

// moves are the logs that are on their way to another directory. One is copied at a time.
type moves struct {
	mu      sync.Mutex
	queue   []*move
	running bool
	reopen  Reopener
	// life is the workers' context.
	life   context.Context
	wishes map[metadata.TopicPartition]*directory
}

// StartMoves goes on with the moves that a stop has interrupted. Call it once, after Bind and before MoveLog.
func (s *Store) StartMoves(reopen Reopener) {
	s.moves.reopen = reopen
	for _, d := range s.dirs {
		if d.Err() != nil {
			continue
		}
		unfinished, err := d.DiscardFutures()
		d.report(err, "remove unfinished copies of logs")
		for _, tp := range unfinished {
			_ = s.MoveLog(tp, d.Path()) // Its topic may be gone.
		}
	}
}

// home returns the working directory that has a log, or nil.
func (s *Store) home(tp metadata.TopicPartition) (*directory, entry) {
	for _, d := range s.dirs {
		if e, _ := d.entry(tp); e.log != nil && d.Err() == nil {
			return d, e
		}
	}
	return nil, entry{}
}

// MoveLog has a log moved to the directory with that path, in the background. It ends an earlier move of that log.
func (s *Store) MoveLog(tp metadata.TopicPartition, path string) error {
	i := slices.IndexFunc(s.dirs, func(d *directory) bool { return d.Path() == filepath.Clean(path) })
	if i < 0 {
		return ErrNoSuchDir
	}
	target, m := s.dirs[i], &s.moves
	source, e := s.home(tp)
	if err := errors.Join(target.Err(), target.checkName(tp), logdir.CheckName(tp)); err != nil {
		return err
	}
	if source != target && s.options.Settings().IsCordoned(target.Path()) {
		return ErrCordoned
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if source == nil {
		m.wish(tp, target)
		return ErrNoLogYet
	}
	for _, earlier := range m.queue {
		if earlier.tp == tp && earlier.ctx.Err() == nil && earlier.target == target {
			return nil
		} else if earlier.tp == tp {
			earlier.cancel()
		}
	}
	m.queue = slices.DeleteFunc(m.queue, func(other *move) bool { return other.ctx.Err() != nil })
	if source == target || m.life.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(m.life)
	m.queue = append(m.queue, &move{tp: tp, entry: e, source: source, target: target, ctx: ctx, cancel: cancel})
	if !m.running {
		m.running = true
		s.workers.Go(s.runMoves)
	}
	return nil
}

func (m *moves) wish(tp metadata.TopicPartition, d *directory) {
	if m.wishes == nil || len(m.wishes) >= wishesMax {
		m.wishes = map[metadata.TopicPartition]*directory{}
	}
	m.wishes[tp] = d
}

func (m *moves) takeWish(tp metadata.TopicPartition) *directory {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer delete(m.wishes, tp)
	return m.wishes[tp]
}

func (m *moves) next() *move {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.queue = slices.DeleteFunc(m.queue, func(other *move) bool { return other.ctx.Err() != nil })
	if m.running = len(m.queue) > 0; !m.running {
		return nil
	}
	return m.queue[0]
}

func (s *Store) runMoves() {
	for m := s.moves.next(); m != nil; m = s.moves.next() {
		err := m.run(s.moves.reopen)
		log := m.target.logger.With().Stringer("partition", m.tp).Logger()
		switch {
		case err == nil:
			log.Info().Str("from", m.source.Path()).Msg("moved a log here")
		case s.moves.life.Err() != nil: // The copy's name tells the next start to go on.
		default:
			if m.ctx.Err() == nil && !errors.Is(err, ErrClosed) {
				log.Error().Err(err).Msg("cannot move a log here; it stays where it was")
				s.MoveFailures.Note(time.Now(), fmt.Sprintf("%s to %s: %v", m.tp, m.target.Path(), err))
			}
			if m.folder != "" {
				m.target.discard([]string{m.folder}, 0)
			}
		}
		m.cancel()
	}
}

// futures returns the copies that a directory is to get.
func (m *moves) futures(d *directory) (logs []StoredLog) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, move := range m.queue {
		if move.target == d && move.ctx.Err() == nil {
			size, offsets, copied := move.entry.log.Size(), move.entry.log.Offsets(), move.copiedBytes.Load()
			// Bytes are copied, not records, so the lag is an estimate.
			lag := int64(float64(offsets.End-offsets.Start) * float64(max(size-copied, 0)) / float64(max(size, 1)))
			logs = append(logs, StoredLog{TopicPartition: move.tp, TopicID: move.entry.id, Size: min(copied, size), Lag: lag})
		}
	}
	return logs
}

// run copies until little is left, and then has the replica closed for the rest.
func (m *move) run(reopen Reopener) error {
	if err := m.begin(); err != nil {
		return err
	}
	switched := make(chan error, 1)
	for began := time.Now(); ; {
		copied, err := m.copySegments(true)
		if err != nil {
			return err
		}
		if (copied < lastRoundBytes || time.Since(began) < lastRoundTime) && reopen(m.tp, func() { switched <- m.switchOver() }) {
			break
		}
		if err := wake.Sleep(m.ctx, shortageWait); err != nil {
			return err
		}
		began = time.Now()
	}
	select {
	case err := <-switched:
		return err
	case <-m.source.store.moves.life.Done():
		return ErrClosed
	}
}
