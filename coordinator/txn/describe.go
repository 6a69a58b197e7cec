package txn

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
)

// patternBytesMax bounds the work of compiling a client's expression.
const patternBytesMax = 32 << 10

// A Filter picks the ids that ListTransactions shows.
type Filter struct {
	// UnknownStates holds the names asked for that are no state.
	UnknownStates []string

	states      map[string]bool
	producerIDs map[int64]bool
	olderThanMs int64
	pattern     *regexp.Regexp
}

// NewFilter reads the filters of a request.
func NewFilter(req *kmsg.ListTransactionsRequest) (*Filter, error) {
	f := &Filter{states: map[string]bool{}, producerIDs: map[int64]bool{}, olderThanMs: req.DurationFilterMillis}
	for _, name := range req.StateFilters {
		if state, err := kmsg.ParseTransactionState(name); (err != nil || state.String() != name) && !f.states[name] {
			f.UnknownStates = append(f.UnknownStates, name)
		}
		f.states[name] = true
	}
	for _, id := range req.ProducerIDFilters {
		f.producerIDs[id] = true
	}
	if pattern := req.TransactionalIDPattern; pattern != nil && *pattern != "" {
		if len(*pattern) > patternBytesMax {
			return nil, kafkaerr.New(kerr.InvalidRegularExpression, "the expression has over %d bytes", patternBytesMax)
		}
		var err error
		if f.pattern, err = regexp.Compile(*pattern); err != nil {
			return nil, kafkaerr.Wrap(kerr.InvalidRegularExpression, err)
		}
		f.pattern.Longest()
	}
	return f, nil
}

// List returns the ids that pass all but the filter's pattern, in no order.
func (m *Machine) List(f *Filter, now time.Time) []kmsg.ListTransactionsResponseTransactionState {
	var listed []kmsg.ListTransactionsResponseTransactionState
	for _, e := range m.entries {
		if (len(f.states) == 0 || f.states[e.state.String()]) &&
			(len(f.producerIDs) == 0 || f.producerIDs[e.producer.ID]) &&
			(f.olderThanMs < 0 || now.UnixMilli()-e.startedMs > f.olderThanMs) {
			listed = append(listed, kmsg.ListTransactionsResponseTransactionState{
				TransactionalID: e.id, ProducerID: e.producer.ID, TransactionState: e.state.String(),
			})
		}
	}
	return listed
}

// Finish sorts what List returned and applies the pattern, which may be too
// slow to run under a shard's lock.
func (f *Filter) Finish(listed []kmsg.ListTransactionsResponseTransactionState) []kmsg.ListTransactionsResponseTransactionState {
	if f.pattern != nil {
		listed = slices.DeleteFunc(listed, func(t kmsg.ListTransactionsResponseTransactionState) bool {
			return f.pattern.FindString(t.TransactionalID) != t.TransactionalID
		})
	}
	slices.SortFunc(listed, func(a, b kmsg.ListTransactionsResponseTransactionState) int {
		return cmp.Compare(a.TransactionalID, b.TransactionalID)
	})
	return listed
}

// Describe returns the state of one id.
func (m *Machine) Describe(id string) (kmsg.DescribeTransactionsResponseTransactionState, error) {
	d := kmsg.NewDescribeTransactionsResponseTransactionState()
	e := m.entries[id]
	if e == nil {
		return d, kerr.TransactionalIDNotFound
	}
	d.TransactionalID, d.State = id, e.state.String()
	d.ProducerID, d.ProducerEpoch = e.producer.ID, e.producer.Epoch
	d.TimeoutMillis, d.StartTimestamp = int32(e.timeout.Milliseconds()), e.startedMs
	for topic, partitions := range ByTopic(e.partitions) {
		d.Topics = append(d.Topics, kmsg.DescribeTransactionsResponseTransactionStateTopic{Topic: topic, Partitions: partitions})
	}
	return d, nil
}

// Open counts the transactions that have not ended, and returns the age of the oldest.
func (m *Machine) Open(now time.Time) (count int, oldest time.Duration) {
	for _, e := range m.entries {
		if e.state == ongoing || e.ending() {
			count, oldest = count+1, max(oldest, now.Sub(time.UnixMilli(e.startedMs)))
		}
	}
	return count, oldest
}
