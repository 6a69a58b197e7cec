package shard

import (
	"context"
	"time"
)

const (
	loadBackoffMin = 20 * time.Millisecond
	loadBackoffMax = 5 * time.Second
)

// load tries until the shard serves or is closed.
func (s *shard[M]) load(ctx context.Context) {
	defer func() {
		if loading := s.loading.Swap(nil); loading != nil {
			close(*loading)
		}
	}()
	for backoff := loadBackoffMin; ; backoff = min(2*backoff, loadBackoffMax) {
		live, err := s.replayLog(ctx)
		if err == nil {
			err = live.awaitLoadedEnd(ctx)
		}
		if err == nil {
			s.serve(live)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff):
		}
		// By now a mere change of leader would have closed the shard.
		if backoff >= time.Second {
			s.logger.Error().Err(err).Msg("cannot load the coordinator's state")
		}
	}
}

func (s *shard[M]) replayLog(ctx context.Context) (*tenure[M], error) {
	select {
	case s.runtime.loads <- struct{}{}:
		defer func() { <-s.runtime.loads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	log, err := s.runtime.options.OpenLog(s.partition, s.leaderEpoch)
	if err != nil {
		return nil, err
	}
	options := &s.runtime.options
	loaded, err := Load(ctx, options.NewMachine(s.partition, s.leaderEpoch), log, options.CommitTimeout, s.failed)
	return &tenure[M]{Incarnation: loaded}, err
}

func (live *tenure[M]) awaitLoadedEnd(ctx context.Context) error {
	defer live.log.Forget(live.changed)
	for {
		if done, err := live.Ready(); done || err != nil {
			return err
		}
		select {
		case <-live.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *shard[M]) serve(live *tenure[M]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.live = live
	live.Machine.Loaded(time.Now())
	s.arm()
}

func (s *shard[M]) awaitLoad(ctx context.Context) {
	if loading := s.loading.Load(); loading != nil {
		awaitBriefly(ctx, *loading)
	}
}
