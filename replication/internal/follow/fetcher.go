package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/wake"
	"sazava/protocol/peer"
	"sazava/replication/partition"
)

const (
	fetchVersion = 17
	// firstBackoff is short because the usual failure is a leader that is a moment behind on the metadata.
	firstBackoff = 4 * time.Millisecond
	redialMax    = 250 * time.Millisecond
	// quietFailures is how often something fails in a row before it is worth a warning.
	quietFailures = 13
)

// A fetcher follows one leader. All but its inbox belongs to its goroutine.
type fetcher struct {
	*Pool
	leader int32
	log    zerolog.Logger
	inbox  inbox
	timer  *time.Timer
	// synced is notified by partitions whose fsync the fetcher waits for.
	synced wake.Signal

	conn    peer.Conn
	connCtx context.Context
	hangUp  context.CancelFunc

	session
}

func newFetcher(pool *Pool, leader int32) *fetcher {
	return &fetcher{
		Pool: pool, leader: leader, log: pool.config.Logger.With().Int32("leader", leader).Logger(),
		inbox:  inbox{signal: wake.NewSignal(), partitions: map[*partition.Partition]struct{}{}},
		synced: wake.NewSignal(), timer: time.NewTimer(0), session: newSession(),
	}
}

func (f *fetcher) run(ctx context.Context) {
	defer f.timer.Stop()
	defer f.disconnect()
	redials := wake.Backoff(firstBackoff, redialMax)
	for failures := 0; ctx.Err() == nil; {
		f.inbox.drain(f.adopt)
		f.resume(time.Now())
		f.locate(ctx)
		if f.members == 0 {
			f.rest(ctx)
			continue
		}
		err := f.exchange(ctx)
		if err == nil {
			failures = 0
			redials.Reset()
			continue
		}
		f.disconnect()
		if failures++; failures == quietFailures && ctx.Err() == nil {
			f.log.Warn().Err(err).Msg("cannot fetch from a leader; still trying")
		}
		if failures > 1 {
			f.sleep(ctx, f.inbox.signal, redials.NextBackOff())
		}
	}
}

// rest waits until there may be something to fetch.
func (f *fetcher) rest(ctx context.Context) {
	if len(f.paused) > 0 {
		f.sleep(ctx, f.inbox.signal, time.Until(f.resumeAt))
		return
	}
	f.disconnect()
	select {
	case <-f.inbox.signal:
	case <-ctx.Done():
	}
}

// sleep reports whether the signal ended it.
func (f *fetcher) sleep(ctx context.Context, signal wake.Signal, limit time.Duration) bool {
	f.timer.Reset(limit)
	defer f.timer.Stop()
	select {
	case <-signal:
		return true
	case <-f.timer.C:
	case <-ctx.Done():
	}
	return false
}

func (f *fetcher) connect(ctx context.Context) (err error) {
	if f.conn, err = f.config.Peers.Dial(ctx, f.leader); err != nil {
		f.conn = nil
		return err
	}
	f.connCtx, f.hangUp = context.WithCancel(ctx)
	f.inbox.guard(f.hangUp)
	return nil
}

func (f *fetcher) disconnect() {
	if f.conn != nil {
		f.hangUp()
		_ = f.conn.Close() // nothing is lost with it
		f.conn = nil
	}
	f.restart()
}

// exchange sends one request and applies its reply.
func (f *fetcher) exchange(ctx context.Context) error {
	if f.conn == nil {
		if err := f.connect(ctx); err != nil {
			return err
		}
	}
	current, now := f.config.Settings(), time.Now()
	req := f.nextRequest(current)
	// A parked follower must come back well before its leader would call it lagging.
	wait := min(current.ReplicaFetchWaitMax, current.ReplicaLagTimeMax/2)
	if len(f.paused) > 0 {
		wait = max(min(wait, f.resumeAt.Sub(now)), time.Millisecond)
	}
	opening := req.SessionEpoch == 0
	req.MaxWaitMillis = int32(f.inbox.beginRequest(wait, current.ReplicaSocketTimeout, opening, now).Milliseconds())
	reply, err := f.conn.Request(f.connCtx, req)
	f.inbox.endRequest()
	if err != nil {
		return err
	}
	resp, ok := reply.(*kmsg.FetchResponse)
	if !ok {
		return fmt.Errorf("got a %T in reply to a fetch", reply)
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return err
	}
	f.apply(resp)
	f.proceed(resp.SessionID)
	if opening {
		f.inbox.noteOpening(time.Since(now), f.members)
	}
	return nil
}

func (f *fetcher) apply(resp *kmsg.FetchResponse) {
	now := time.Now()
	for i := range resp.Topics {
		topic := &resp.Topics[i]
		for j := range topic.Partitions {
			answer := &topic.Partitions[j]
			e := f.entries[key{topic.TopicID, answer.Partition}]
			if e == nil || !e.member {
				continue
			}
			if _, throttled := f.throttled[e]; throttled {
				f.throttle.Spend(len(answer.RecordBatches), f.rate, now)
			}
			err := e.partition.Replicate(f.leader, e.position, answer, now)
			if e.refused, e.refusedAt = errors.Is(err, partition.ErrRefused), e.position.End; err != nil {
				f.backOff(e, err, now)
				continue
			}
			e.failures = 0
			f.markStale(e)
		}
	}
}

func (f *fetcher) backOff(e *entry, err error, now time.Time) {
	if e.failures++; e.failures == quietFailures && !errors.Is(err, partition.ErrNotFollowing) {
		f.log.Warn().Err(err).Stringer("partition", e.partition.Name).Msg("cannot replicate a partition; still trying")
	}
	if e.failures == 1 {
		e.pauses = wake.Backoff(firstBackoff, f.config.Settings().ReplicaFetchBackoff)
	}
	f.pause(e, now.Add(e.pauses.NextBackOff()))
}
