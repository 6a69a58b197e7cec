package txn

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/internal/deadline"
	"sazava/coordinator/shard"
	"sazava/internal/metadata"
)

// An Ending asks for the markers of a prepared transaction.
type Ending struct {
	TransactionalID string
	Marker          shard.Marker
	Partitions      []metadata.TopicPartition
	// prepareOffset tells this end from a later one in the same epoch.
	prepareOffset int64
}

// An Outbox writes markers for one machine. Its methods must not block.
type Outbox interface {
	// Send has the markers written, and then Complete called.
	Send(Ending)
	// Close gives up all that was sent.
	Close()
}

// Marked reports whether a partition's answer to a marker ends the retries. One
// with a later epoch of the producer never takes it. If a successor ended the
// transaction, this machine's completion fails too.
func Marked(answer error) bool { return answer == nil || errors.Is(answer, kerr.InvalidProducerEpoch) }

// Config is what a machine is given.
type Config struct {
	// CoordinatorEpoch is the leader epoch of the machine's partition.
	CoordinatorEpoch int32
	// IDExpiration is how long an id with no open transaction is kept.
	IDExpiration time.Duration
	// BatchBytesMax returns the largest batch that the topic takes.
	BatchBytesMax func() int
	Outbox        Outbox
	// Budget, unless nil, bounds the memory that requests can make the machine take.
	Budget *shard.Budget
}

// A Machine holds the transactional ids of one partition.
type Machine struct {
	config    Config
	entries   map[string]*entry
	deadlines deadline.Queue[*entry]
	loadedAt  time.Time
	account   shard.Account
}

// An entry is an id's latest record and the soft state that hangs on it.
type entry struct {
	transaction
	offset int64
	// ended is made for the first caller that finds the transaction ending.
	ended chan struct{}
	// begun is when this machine opened the transaction, and heardOn a connection that its producer has used since.
	begun, heardOn time.Time
}

// New returns a machine with no ids.
func New(config Config) *Machine {
	return &Machine{config: config, entries: make(map[string]*entry), account: shard.Account{Budget: config.Budget}}
}

// Replay implements shard.Machine.
func (m *Machine) Replay(r shard.Record, at shard.Position) error {
	if isUnknownKind(r.Key) {
		return nil
	}
	id, err := decodeKey(r.Key)
	if err != nil {
		return err
	}
	e := m.entries[id]
	if r.Value == nil {
		if e != nil {
			m.deadlines.Cancel(e)
			delete(m.entries, id)
			m.account.Add(shard.Usage{}.Minus(e.usage()))
		}
		return nil
	}
	t, err := decodeValue(id, r.Value)
	if err != nil {
		return err
	}
	if e == nil {
		e = new(entry)
		m.entries[id] = e
	}
	m.account.Add(t.usage().Minus(e.usage()))
	e.transaction, e.offset = t, at.Offset
	m.schedule(e)
	if !e.ending() {
		e.wake()
	}
	return nil
}

// ReplayMarker implements shard.Machine. No transaction writes to this topic.
func (m *Machine) ReplayMarker(int64, bool) {}

// Loaded resumes the ends that an earlier coordinator left half done.
func (m *Machine) Loaded(now time.Time) {
	m.loadedAt = now
	m.account.Open()
	for _, id := range slices.Sorted(maps.Keys(m.entries)) {
		if e := m.entries[id]; e.ending() {
			m.sendMarkers(e)
		}
	}
}

// Unloaded implements shard.Machine.
func (m *Machine) Unloaded() {
	m.config.Outbox.Close()
	m.account.Close()
	for _, e := range m.entries {
		e.wake()
	}
}

func (e *entry) wake() {
	if e.ended != nil {
		close(e.ended)
		e.ended = nil
	}
}

func write(t transaction) shard.Decision {
	return shard.Decision{Records: []shard.Record{t.record()}}
}
