package fetch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/replication/partition"
)

// confirmTimeout bounds how long a reply's other partitions wait for the metadata.
const confirmTimeout = time.Second

// isAhead reports whether the answer says that the reader's offset is past what this log holds.
func (e *entry) isAhead(err error) bool {
	return e.answer.DivergingEpoch >= 0 || errors.Is(err, kerr.OffsetOutOfRange) && e.cursor.Offset >= max(e.answer.LogStartOffset, 0)
}

// confirmLead makes sure that this broker still leads before it tells a consumer to give up its position.
// A leader that was replaced unawares lacks its successor's records, and the consumer's reset would skip or repeat them.
func (p *poll) confirmLead(ctx context.Context) {
	if p.reader.IsFollower() || p.reader.ID == partition.DebuggingReader || p.reader.ID == partition.MendingReader ||
		!slices.ContainsFunc(p.session.active, func(e *entry) bool { return e.ahead }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	err := p.server.catchUp(ctx)
	for _, e := range p.session.active {
		switch {
		case !e.ahead:
		case err == nil:
			p.look(e, false)
		default:
			p.refuse(e, kerr.NotLeaderForPartition)
			e.answer.LeaderID, e.answer.LeaderEpoch = -1, -1 // The hint would name this broker.
		}
	}
}
