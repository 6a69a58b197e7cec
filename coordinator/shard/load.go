package shard

import (
	"context"
	"time"
)

const (
	loadBackoffMin = 20 * time.Millisecond
	loadBackoffMax = 5 * time.Second
)

// startLoad tries in the background until the shard serves or is closed. The caller holds mu.
func (s *shard[M]) startLoad() {
	if !s.isClosed() {
		s.scheduler.Go(s.load)
	}
}

func (s *shard[M]) load() {
	loaded, err := s.replayLog()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.isClosed():
	case err != nil:
		s.loadLater(err)
	default:
		s.waiting = loaded
		s.scheduler.Watch(loaded.changed, func() bool { return s.serveIfReady(loaded) })
	}
}

func (s *shard[M]) replayLog() (*Incarnation[M], error) {
	select {
	case s.runtime.loads <- struct{}{}:
		defer func() { <-s.runtime.loads }()
	case <-s.ctx.Done():
	}
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	options := &s.runtime.options
	log, err := options.OpenLog(s.partition, s.leaderEpoch)
	if err != nil {
		return nil, err
	}
	return Load(s.ctx, options.NewMachine(s.partition, s.leaderEpoch), log, options.CommitTimeout, s.failed)
}

// serveIfReady reports whether the end of the loaded log has yet to be committed.
func (s *shard[M]) serveIfReady(loaded *Incarnation[M]) (again bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ready, err := loaded.Ready()
	switch {
	case s.isClosed():
	case err != nil:
		s.loadLater(err)
	case !ready:
		return true
	default:
		s.active, s.backoff = &activeShard[M]{Incarnation: loaded}, 0
		s.serving.Store(true)
		loaded.Machine.Loaded(s.scheduler.Now())
		s.endFirstLoad()
		s.arm()
	}
	s.waiting = nil
	loaded.log.Forget(loaded.changed)
	return false
}

// loadLater follows an attempt that failed. The caller holds mu.
func (s *shard[M]) loadLater(cause error) {
	// After this long, a mere change of leader would have closed the shard.
	if s.backoff >= time.Second {
		s.logger.Error().Err(cause).Msg("cannot load the coordinator's state")
	}
	s.backoff = min(max(2*s.backoff, loadBackoffMin), loadBackoffMax)
	s.retry = s.scheduler.AfterFunc(s.backoff, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.startLoad()
	})
}

// Unloaded returns the partitions that this broker leads and does not serve. It never waits.
func (r *Runtime[M]) Unloaded() (partitions []int32) {
	for _, s := range r.led() {
		if !s.serving.Load() {
			partitions = append(partitions, s.partition)
		}
	}
	return partitions
}

func (s *shard[M]) endFirstLoad() {
	if loading := s.loading.Swap(nil); loading != nil {
		close(*loading)
	}
}

func (s *shard[M]) awaitLoad(ctx context.Context) {
	if loading := s.loading.Load(); loading != nil {
		awaitBriefly(ctx, *loading)
	}
}
