// Package mend gets damaged records back from the other replicas of their partitions.
//
// # Invariants
//
//   - Any replica may be asked, whatever its role or that of the damaged one.
//     Mending changes no leader and no ISR.
//   - Records are given up only once every replica, and the object store of a tiered topic, has said that it lacks them.
//   - There is no goroutine while nothing is damaged.
package mend

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sazava/internal/trouble"
	"sazava/internal/wake"
	"sazava/protocol/peer"
	"sazava/replication/partition"
	"sazava/storage"
)

// The pause after a round that left some damage doubles between these.
const pauseMin, pauseMax = 10 * time.Millisecond, time.Second

// A Mender serves all the replicas of one broker.
type Mender struct {
	peers   peer.Dialer
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	added   wake.Signal

	mended, setAside atomic.Int64
	loss             trouble.Event

	mu sync.Mutex
	// damaged holds what each replica waits for, which is "" until it has been tried.
	damaged map[*partition.Partition]string
	working bool
}

// New returns a Mender with nothing to do.
func New(peers peer.Dialer) *Mender {
	ctx, cancel := context.WithCancel(context.Background())
	return &Mender{peers: peers, ctx: ctx, cancel: cancel, added: wake.NewSignal(), damaged: map[*partition.Partition]string{}}
}

// Add has a replica's damage mended. It never blocks.
func (m *Mender) Add(p *partition.Partition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.damaged[p]; known || m.ctx.Err() != nil {
		return
	}
	m.damaged[p] = ""
	if m.added.Notify(); !m.working {
		m.working = true
		m.running.Go(m.run)
	}
}

// Close returns once no log is being changed.
func (m *Mender) Close() {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.running.Wait()
}

// Waiting describes each replica whose damage could not be mended yet.
func (m *Mender) Waiting() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(m.damaged)), func(reason string) bool { return reason == "" })
}

// ObserveLoss describes the records that were last set aside, for a while.
func (m *Mender) ObserveLoss(now time.Time) string { return m.loss.Observe(now) }

// Counts returns how many damaged stretches of logs were mended, and how many set aside.
func (m *Mender) Counts() (mended, setAside int64) { return m.mended.Load(), m.setAside.Load() }

func (m *Mender) run() {
	for pauses := wake.Backoff(pauseMin, pauseMax); ; {
		due := m.due()
		if len(due) == 0 {
			return
		}
		r := round{ctx: m.ctx, peers: m.peers, conns: map[int32]peer.Conn{}}
		for _, p := range due {
			m.settle(p, m.mend(&r, p))
		}
		r.close()
		select {
		case <-m.ctx.Done():
		case <-m.added:
			pauses.Reset()
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

func (m *Mender) due() []*partition.Partition {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.working = len(m.damaged) > 0 && m.ctx.Err() == nil
	if !m.working {
		return nil
	}
	return slices.Collect(maps.Keys(m.damaged))
}

func (m *Mender) settle(p *partition.Partition, reason string) {
	m.mu.Lock()
	m.damaged[p] = reason
	if reason == "" {
		delete(m.damaged, p)
	}
	m.mu.Unlock()
	if _, more := p.Damage(0); more { // it may have been found, and Add called, since the last look
		m.Add(p)
	}
}

// mend returns what the first damage that remains waits for, or "".
func (m *Mender) mend(r *round, p *partition.Partition) (reason string) {
	for offset := int64(0); m.ctx.Err() == nil; {
		damage, ok := p.Damage(offset)
		if !ok {
			break
		}
		what := fmt.Sprintf("%s from offset %d below %d", p.Name, damage.From, damage.To)
		switch outcome, err := r.patch(p, damage); {
		case err != nil && reason == "":
			reason = fmt.Sprintf("%s: %v", what, err)
		case outcome == storage.Mended:
			m.mended.Add(1)
		case outcome == storage.SetAside:
			m.setAside.Add(1)
			m.loss.Note(time.Now(), what)
		}
		offset = max(damage.To, damage.From+1)
	}
	return reason
}
