package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	noNeighbour      = "alone"
	stalledNeighbour = "100 that take no bytes"
	behindNeighbour  = "one that is far behind, at 100 MB a second"

	neighbourP50    = ", p50, ms"
	neighbourCPU    = ", broker CPU without the timed client, % of a core"
	neighbourExcess = ", least rise in p50 less the CPU added, %"

	// backlogBytes outlasts a round, so that no round pays for dropping it from the cache again.
	backlogBytes = 2 * burstBytes
)

func neighbourTargets() map[string]target {
	return map[string]target{
		stalledNeighbour + neighbourExcess: under(0).of(stalledNeighbour),
		behindNeighbour + neighbourExcess:  under(0).of(behindNeighbour),
	}
}

// neighbours measures one client's latency alone, beside consumers that have
// stopped reading their replies, and beside one that reads a backlog from disk.
func neighbours(ctx context.Context, s *subject) error {
	return s.withTopic(ctx, 1, func(t topic) error {
		if err := fill(ctx, t, largeShape(), backlogBytes/largeShape().bytes()); err != nil {
			return err
		}
		b := backlog{t, filepath.Join(s.cluster.Nodes[0].DataDir(), t.name+"-0")}
		others := s.wanted([]load{b.beside(stalledNeighbour, 100, b.stall), b.fromDisk(b.beside(behindNeighbour, 1, b.catchUp))})
		if err := s.runRounds(ctx, append([]load{b.beside(noNeighbour, 0, nil)}, others...), 0); err != nil {
			return err
		}
		for _, l := range others {
			s.recordExcess(l.name)
		}
		return nil
	})
}

// recordExcess sets a neighbour's best round against the worst round alone.
// Medians would make one that costs nothing miss its target every other run.
func (s *samples) recordExcess(neighbour string) {
	rise := 100 * (slices.Min(s.counted(neighbour+neighbourP50))/slices.Max(s.counted(noNeighbour+neighbourP50)) - 1)
	added := max(0, s.figure(neighbour+neighbourCPU)-s.figure(noNeighbour+neighbourCPU))
	s.record(neighbour+neighbourExcess, rise-added)
}

// A backlog is the one partition that the neighbours read.
type backlog struct {
	topic
	dir string
}

func (b backlog) beside(name string, count int, neighbour func(context.Context, *conn) error) load {
	const timeToArrive, cpuWindow = 200 * time.Millisecond, 500 * time.Millisecond
	return load{name, func(ctx context.Context, s *subject) error {
		others, leave := context.WithCancel(ctx)
		var running errgroup.Group
		for range count {
			running.Go(func() error {
				c, err := dial(others, b.leaders[0])
				if err == nil {
					defer c.close()
					err = neighbour(others, c)
				}
				if others.Err() != nil {
					return nil
				}
				return err
			})
		}
		time.Sleep(timeToArrive)
		s.record(name+neighbourCPU, s.cpuPercentOver(cpuWindow))
		err := s.recordLatency(ctx, name+",")
		leave()
		return errors.Join(err, running.Wait())
	}}
}

// fromDisk starts a load with the backlog out of the page cache, and checks that the disk was then read.
func (b backlog) fromDisk(l load) load {
	return load{l.name, func(ctx context.Context, s *subject) error {
		if err := b.evict(); err != nil {
			return err
		}
		before, start := s.diskReadMB(), time.Now()
		if err := l.run(ctx, s); err != nil {
			return err
		}
		read := s.diskReadMB() - before
		if read < 1 {
			return errors.New("the backlog was not read from a disk: TMPDIR must be on one")
		}
		s.record(l.name+", read from disk, MB a second", read/time.Since(start).Seconds())
		return nil
	}}
}

func (b backlog) evict() error {
	segments, err := filepath.Glob(filepath.Join(b.dir, "*.log"))
	if len(segments) == 0 {
		return errors.Join(fmt.Errorf("%s holds no segment", b.dir), err)
	}
	for _, segment := range segments {
		err = errors.Join(err, dropFromCache(segment))
	}
	return err
}

// stall asks for more than the sockets hold, and reads none of it.
func (b backlog) stall(ctx context.Context, c *conn) error {
	req := fetchRequest(b.name, 0, 0)
	req.Topics[0].Partitions[0].PartitionMaxBytes = 32 << 20
	err := c.send(req)
	<-ctx.Done()
	return err
}

func (b backlog) catchUp(_ context.Context, c *conn) error {
	pace := time.NewTicker(10 * time.Millisecond)
	defer pace.Stop()
	for offset := int64(0); ; <-pace.C {
		if err := c.send(fetchRequest(b.name, 0, offset)); err != nil {
			return err
		}
		next, end, err := receiveFetch(c)
		if err == nil && next == end {
			next, err = 0, b.evict()
		}
		if err != nil {
			return err
		}
		offset = next
	}
}
