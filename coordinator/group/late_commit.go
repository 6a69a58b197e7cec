package group

import (
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

var errUnconfirmed = kafkaerr.New(kerr.CoordinatorLoadInProgress, "the offsets may be meant for an earlier transaction: send them again")

// A committer is a producer of the first transaction protocol. Its connections are known by when they were opened.
type committer struct {
	newest, turnedBack time.Time
	lastSeen           time.Time
}

// checkNotLate turns back, once, offsets that come on a connection older than their producer's
// last one, or its last abort. They may be an earlier transaction's, which had the same
// epoch, and would misplace the group. A client that is still on that connection sends them again.
func (m *Machine) checkNotLate(producerID int64, connection time.Time) error {
	if connection.IsZero() {
		return nil
	}
	c, known := m.committers[producerID]
	if !known {
		c.newest = m.takenOverAt
	}
	var err error
	c.lastSeen = m.now
	if !connection.Before(c.newest) {
		c.newest, c.turnedBack = connection, time.Time{}
	} else if !connection.Equal(c.turnedBack) {
		c.turnedBack, err = connection, errUnconfirmed
	}
	m.committers[producerID] = c
	return err
}

// Aborted implements shard.AbortWatcher.
func (m *Machine) Aborted(producerID int64, now time.Time) {
	m.now, m.committers[producerID] = now, committer{newest: now, lastSeen: now}
	m.scheduleSweep()
}

func (m *Machine) forgetIdleCommitters() {
	cutoff := m.now.Add(-m.options.Settings().TransactionMaxTimeout)
	maps.DeleteFunc(m.committers, func(_ int64, c committer) bool { return c.lastSeen.Before(cutoff) })
}
