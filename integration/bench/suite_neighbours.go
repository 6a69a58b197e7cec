package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// neighbours measures one client's latency alone, beside consumers that have
// stopped reading their replies, and beside one that works through a backlog.
func neighbours(ctx context.Context, s *subject) error {
	return s.withTopic(ctx, 1, func(backlog topic) error {
		if err := fill(ctx, backlog, largeShape(), burstBytes/largeShape().bytes()); err != nil {
			return err
		}
		beside := func(name string, count int, neighbour func(context.Context, *conn, topic) error) load {
			return load{name, func(ctx context.Context, s *subject) error {
				others, leave := context.WithCancel(ctx)
				var running errgroup.Group
				for range count {
					running.Go(func() error {
						c, err := dial(others, backlog.leaders[0])
						if err == nil {
							defer c.close()
							err = neighbour(others, c, backlog)
						}
						if others.Err() != nil {
							return nil
						}
						return err
					})
				}
				err := s.recordLatency(ctx, name+",")
				leave()
				return errors.Join(err, running.Wait())
			}}
		}
		return s.runRounds(ctx, s.wanted([]load{
			beside("alone", 0, nil), beside("100 that take no bytes", 100, stall), beside("one that is far behind, at 100 MB a second", 1, catchUp),
		}), 0)
	})
}

// stall asks for more than the sockets hold, and reads none of it.
func stall(ctx context.Context, c *conn, t topic) error {
	req := fetchRequest(t.name, 0, 0)
	req.Topics[0].Partitions[0].PartitionMaxBytes = 32 << 20
	err := c.send(req)
	<-ctx.Done()
	return err
}

func catchUp(_ context.Context, c *conn, t topic) error {
	pace := time.NewTicker(10 * time.Millisecond)
	defer pace.Stop()
	for offset := int64(0); ; <-pace.C {
		if err := c.send(fetchRequest(t.name, 0, offset)); err != nil {
			return err
		}
		next, end, err := receiveFetch(c)
		if err != nil {
			return err
		}
		offset = next % end
	}
}
