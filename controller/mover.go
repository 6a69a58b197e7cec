package controller

import (
	"context"
	"time"

	"sazava/controller/balance"
	"sazava/controller/moves"
	"sazava/controller/round"
	"sazava/controller/transition"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

const (
	// moverPause spaces the looks at all partitions, and moverIdle is the longest between two looks at the clock.
	moverPause = 100 * time.Millisecond
	moverIdle  = time.Second
	// repairRetry is how often a repair that found no room is planned again while nothing changes.
	repairRetry  = time.Minute
	sizesTimeout = 10 * time.Second
)

// A mover begins planned moves, and plans those that the settings ask for.
type mover struct {
	*Controller
	watch moves.Watch
	// begunFor and repairedFor are the last images in which those found nothing more to do.
	begunFor, repairedFor *metadata.Image
	repairedAt            time.Time
}

func (c *Controller) runMover() {
	m := &mover{Controller: c}
	for wake.Sleep(c.life, moverPause) == nil {
		now, began := c.store.Snapshot(), time.Now()
		if image := now.Image; c.member.Own(image).IsReady() && image.ControllerID() == c.static.NodeID && image.Level() >= metadata.Level2 {
			m.look(image, c.settings(image).Moves)
		} else {
			m = &mover{Controller: c}
		}
		_ = wake.Sleep(c.life, min(10*time.Since(began), moverIdle))
		select {
		case <-now.Replaced:
		case <-time.After(moverIdle):
		case <-c.life.Done():
		}
	}
}

func (m *mover) look(image *metadata.Image, s settings.Moves) {
	now := time.Now()
	m.watch.Observe(image, now)
	if image != m.repairedFor || now.Sub(m.repairedAt) >= repairRetry {
		if dead := m.watch.Dead(image, s, now); len(dead) > 0 {
			m.repairedFor, m.repairedAt = image, now
			m.repair(image, s, dead)
		}
	}
	if m.watch.BalanceDue(image, s, now) {
		// Without every broker's sizes, a plan would take its partitions for empty.
		if usage, whole := m.measure(); whole {
			planned, short := m.watch.Balance(image, s, usage, now)
			m.warnShort(short, "the cluster is not balanced, since these brokers lack the disk space for it")
			m.plan(planned, s, "moving replicas to level the brokers")
		}
	}
	if image == m.begunFor {
		return
	}
	var requests []round.Request
	for _, name := range moves.Due(image) {
		requests = append(requests, round.Request{TopicPartition: name, Change: transition.Begin{}})
	}
	if len(requests) == 0 {
		m.begunFor = image
		return
	}
	m.changePartitions(m.life, requests) // What fails is due again.
}

func (m *mover) repair(image *metadata.Image, s settings.Moves, dead []int32) {
	if wanted, _ := moves.Repair(image, dead, moves.Usage{}); len(wanted) > 0 {
		usage, _ := m.measure()
		planned, short := moves.Repair(image, dead, usage)
		m.warnShort(short, "these brokers lack the disk space to take over more replicas of the dead ones")
		m.plan(planned, s, "rebuilding the replicas of brokers that have been down for auto.repair.delay.ms")
	}
}

func (m *mover) warnShort(brokers []int32, what string) {
	if len(brokers) > 0 {
		m.waitingLog.Warn().Ints32("brokers", brokers).Msg(what)
	}
}

func (m *mover) measure() (moves.Usage, bool) {
	ctx, cancel := context.WithTimeout(m.life, sizesTimeout)
	defer cancel()
	return m.sizes(ctx)
}

func (m *mover) plan(planned []balance.Move, s settings.Moves, why string) {
	if len(planned) == 0 {
		return
	}
	var bytes int64
	requests := make([]round.Request, len(planned))
	for i, move := range planned {
		bytes += move.Bytes
		requests[i] = round.Request{
			TopicPartition: metadata.TopicPartition{Topic: move.Topic, Partition: move.Index},
			Change:         transition.Plan{Target: move.To, From: move.From, Rate: s.AutoMoveBytesPerSecond, Batch: s.AutoMovePartitions},
		}
	}
	m.log.Info().Int("partitions", len(planned)).Int64("bytes", bytes).Msg(why)
	for i, err := range m.changePartitions(m.life, requests) {
		if err != nil && m.life.Err() == nil {
			m.waitingLog.Warn().Err(err).Stringer("partition", requests[i].TopicPartition).Msg("cannot plan a move; it is tried again")
		}
	}
}
