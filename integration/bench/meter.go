package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// loadDuration is how long a rate load runs in each round.
const loadDuration = 2 * time.Second

// A meter adds up the work of a load's bursts, and what it cost.
type meter struct {
	work      int64
	wall, cpu time.Duration
}

func (m *meter) left() time.Duration { return loadDuration - m.wall }

// record adds the meter's two figures to the subject's, counting unitSize of work as one unit.
func (m *meter) record(s *subject, load, unit string, unitSize float64) {
	units := float64(m.work) / unitSize
	s.record(load+", "+unit+" a second", units/m.wall.Seconds())
	s.record(load+", "+unit+" a broker CPU-second", units/m.cpu.Seconds())
}

// burst runs work on a connection to each address at once, and meters it.
func (m *meter) burst(ctx context.Context, s *subject, addresses []string, work func(index int32, c *conn) (int, error)) error {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	conns := make([]*conn, len(addresses))
	for i, address := range addresses {
		c, err := s.dialForLoad(ctx, address)
		if err != nil {
			return err
		}
		defer c.close()
		conns[i] = c
	}
	var workers errgroup.Group
	var done atomic.Int64
	cpuBefore, start := s.cpu(), time.Now()
	for i, c := range conns {
		workers.Go(func() error {
			n, err := work(int32(i), c)
			done.Add(int64(n))
			return err
		})
	}
	err := workers.Wait()
	m.wall += time.Since(start)
	m.cpu += s.cpu() - cpuBefore
	m.work += done.Load()
	return err
}
