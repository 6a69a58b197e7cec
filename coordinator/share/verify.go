package share

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/store"
	"sazava/internal/kafkaerr"
)

// verifyCopies looks for copies from before a reset or a deletion, which a session that outlived its member has kept loaded.
// A write finds that out, but a copy that has nothing to deliver makes none, and would hold the group at its old start.
// It looks when partitions join the session, and once in each lock duration. The request does not wait.
func (r *request) verifyCopies(now time.Time) {
	s := r.session
	due := now.Add(-s.config.RecordLockDuration)
	entries := s.order
	switch {
	case s.verifiedAt.Before(due):
		s.verifiedAt = now
	case r.added > 0:
		entries = r.listed
	default:
		return
	}
	var queues []*queue
	for _, e := range entries {
		if e.queue != nil && e.queue.startVerifying(r.added > 0 && e.listed, due, now) {
			queues = append(queues, e.queue)
		}
	}
	if len(queues) > 0 {
		r.server.spawn(func() { r.server.verify(queues) })
	}
}

// startVerifying reports whether the caller is to verify the copy. The sessions of a partition share the work.
func (q *queue) startVerifying(urgent bool, due, now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.gone != nil || q.delivery == nil || q.verifying || !urgent && q.verifiedAt.After(due) {
		return false
	}
	q.verifying, q.verifiedAt = true, now
	return true
}

// verify only reads, so that an idle queue adds nothing to the log. A copy whose store does not answer waits for the next time.
func (s *Server) verify(queues []*queue) {
	ctx, cancel := s.withWriteTimeout(s.ctx)
	defer cancel()
	calls := make([]store.Call, len(queues))
	for i, q := range queues {
		calls[i] = store.Call{API: kmsg.ReadShareGroupStateSummary, Key: q.key}
	}
	for i, answer := range s.options.Store.Insist(ctx, calls...) {
		q := queues[i]
		q.mu.Lock()
		q.verifying = false
		if answer.Err == nil && (answer.State.StateEpoch != q.stateEpoch || answer.State.LeaderEpoch != q.leaderEpoch) {
			q.drop(kafkaerr.New(kerr.NotLeaderForPartition, "the share group's state has been reset, deleted or taken over"))
		}
		q.mu.Unlock()
	}
}
