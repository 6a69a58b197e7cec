package etcdnode

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// A scope undoes the steps of a start, last first.
type scope struct {
	closers   []func() error
	closeOnce sync.Once
	closeErr  error
}

func (s *scope) close() error {
	s.closeOnce.Do(func() {
		for _, undo := range slices.Backward(s.closers) {
			s.closeErr = errors.Join(s.closeErr, undo())
		}
	})
	return s.closeErr
}

func (s *scope) onClose(undo func()) {
	s.closers = append(s.closers, func() error { undo(); return nil })
}

// background runs work until close has undone every later step.
func (s *scope) background(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { work(ctx) })
	s.onClose(func() { cancel(); wg.Wait() })
}
