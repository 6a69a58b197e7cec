package history

import (
	"slices"
	"testing"
	"time"
)

func in() Partition         { return Partition{"in", 0} }
func out(i int32) Partition { return Partition{"out", i} }

func write(n int64, outcome Outcome, offset int64) []Event {
	e := Event{Call: Write, Outcome: Begun, Partition: in(), ID: ID{"w", n}}
	done := e
	done.Outcome, done.Offset = outcome, offset
	return []Event{e, done}
}

func readBy(reader string, n, offset int64) []Event {
	return []Event{{Call: Read, Outcome: OK, Client: reader, Partition: in(), ID: ID{"w", n}, Offset: offset}}
}

func read(n, offset int64) []Event { return readBy("last", n, offset) }

// copying is an open transaction that has copied the inputs 0 and 1, each to that offset of its own partition.
func copying(txn string, offset int64) (events []Event) {
	for n := range int64(2) {
		e := Event{Call: Write, Outcome: Begun, Partition: out(int32(n)), ID: ID{txn, n}, Source: ID{"w", n}, Txn: txn}
		done := e
		done.Outcome, done.Offset = OK, offset
		events = append(events, e, done)
	}
	return append(events, Event{Call: Commit, Outcome: Begun, Group: "copiers", Partition: in(), Offset: 2, Txn: txn})
}

func end(txn string, outcome Outcome) []Event {
	return []Event{{Call: End, Outcome: outcome, Txn: txn}}
}

func readCopies(txn string, offset int64, numbers ...int64) (events []Event) {
	for _, n := range numbers {
		events = append(events, Event{Call: Read, Outcome: OK, Client: "last", Partition: out(int32(n)), ID: ID{txn, n}, Offset: offset})
	}
	return events
}

func commit(offset int64, outcome Outcome) []Event {
	return []Event{{Call: Commit, Outcome: outcome, Group: "g", Partition: in(), Offset: offset}}
}

func position(group string, offset int64) []Event {
	return []Event{{Call: Position, Outcome: OK, Group: group, Partition: in(), Offset: offset}}
}

func checkerOf(steps [][]Event) *Checker {
	c := NewChecker()
	for i, e := range slices.Concat(steps...) {
		e.At = time.Duration(i + 2)
		if e.Asked == 0 {
			e.Asked = e.At
		}
		c.Add(e)
	}
	return c
}

func kinds(anomalies []Anomaly) (all []Kind) {
	for _, a := range anomalies {
		all = append(all, a.Kind)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestFinalVerdicts(t *testing.T) {
	inputs := slices.Concat(write(0, OK, 0), write(1, OK, 1), read(0, 0), read(1, 1))
	askedEarly := position("g", 3)
	askedEarly[0].Asked = 1
	member := readBy("member", 0, 0)
	member[0].Group = "g"
	type steps = [][]Event
	for _, tc := range []struct {
		name  string
		steps steps
		want  []Kind
	}{
		{"plain", steps{inputs}, nil},
		{"unknown writes land or not", steps{write(0, Unknown, 0), write(1, Unknown, 0), write(2, Failed, 0), read(1, 0)}, nil},
		{"a member reads again", steps{inputs, member, member}, nil},
		{"abort and then commit", steps{inputs, copying("a", 0), end("a", Failed), copying("b", 2), end("b", OK), readCopies("b", 2, 0, 1), position("copiers", 2)}, nil},
		{"read before the commit's answer", steps{inputs, copying("a", 0), end("a", Begun), readCopies("a", 0, 0, 1), end("a", Unknown), position("copiers", 2)}, nil},
		{"unknown transaction is absent", steps{inputs, copying("a", 0), end("a", Unknown), position("copiers", -1)}, nil},
		{"unknown commit lands late", steps{commit(3, Unknown), commit(5, OK), position("g", 3)}, nil},
		{"question overlaps a commit", steps{commit(3, OK), commit(5, OK), askedEarly}, nil},

		{"tail is gone", steps{write(0, OK, 0), write(1, OK, 1), read(0, 0)}, []Kind{Lost}},
		{"everything is gone", steps{write(0, OK, 0)}, []Kind{Lost}},
		{"offset is given twice", steps{write(0, OK, 0), write(1, OK, 0), read(1, 0)}, []Kind{Lost}},
		{"unacknowledged record is shown and then gone", steps{write(0, Unknown, 0), readBy("tail", 0, 0)}, []Kind{Lost}},
		{"committed transaction is gone", steps{inputs, copying("a", 0), end("a", OK)}, []Kind{Lost}},
		{"retry is stored again", steps{write(0, OK, 0), read(0, 0), read(0, 1)}, []Kind{Duplicated}},
		{"input is copied twice", steps{inputs, copying("a", 0), end("a", Unknown), copying("b", 2), end("b", OK), readCopies("a", 0, 0, 1), readCopies("b", 2, 0, 1), position("copiers", 2)}, []Kind{Duplicated}},
		{"writes change places", steps{write(0, OK, 1), write(1, OK, 0), read(1, 0), read(0, 1)}, []Kind{Reordered}},
		{"reader is sent back", steps{inputs, read(1, 1)}, []Kind{Reordered}},
		{"refused write is read", steps{write(0, Failed, 0), read(0, 0)}, []Kind{AbortedRead}},
		{"aborted transaction is read", steps{inputs, copying("a", 0), end("a", Failed), readCopies("a", 0, 0, 1), position("copiers", 2)}, []Kind{AbortedRead}},
		{"read and then aborted", steps{inputs, copying("a", 0), end("a", Begun), readCopies("a", 0, 0, 1), end("a", Failed), position("copiers", 2)}, []Kind{AbortedRead}},
		{"open transaction is read", steps{inputs, copying("a", 0), readCopies("a", 0, 0, 1), end("a", OK), position("copiers", 2)}, []Kind{AbortedRead}},
		{"half a transaction", steps{inputs, copying("a", 0), end("a", Unknown), readCopies("a", 0, 0)}, []Kind{Torn}},
		{"offsets without records", steps{inputs, copying("a", 0), end("a", Unknown), position("copiers", 2)}, []Kind{Torn}},
		{"records without offsets", steps{inputs, copying("a", 0), end("a", Unknown), readCopies("a", 0, 0, 1), position("copiers", -1)}, []Kind{Torn}},
		{"commit is undone", steps{commit(3, OK), commit(5, OK), position("g", 3)}, []Kind{Rewound}},
		{"shown offset is undone", steps{commit(3, OK), commit(5, Unknown), position("g", 5), position("g", 3)}, []Kind{Rewound}},
		{"transaction's commit is undone", steps{inputs, copying("a", 0), end("a", OK), position("copiers", -1), readCopies("a", 0, 0, 1), position("copiers", 2)}, []Kind{Rewound}},
		{"record from nowhere", steps{read(7, 0)}, []Kind{Phantom}},
		{"offset from nowhere", steps{commit(3, OK), position("g", 4)}, []Kind{Phantom}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := checkerOf(tc.steps).Final("last", "copiers"); !slices.Equal(kinds(got), tc.want) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}

func TestASkipShowsBeforeTheEndButALagDoesNot(t *testing.T) {
	c := checkerOf([][]Event{write(0, OK, 0), write(1, OK, 1), write(2, OK, 2), read(0, 0)})
	if got := c.Anomalies(); got != nil {
		t.Fatal(got)
	}
	c.Add(read(2, 2)[0])
	if got := c.Anomalies(); !slices.Equal(kinds(got), []Kind{Lost}) {
		t.Fatalf("got %v", got)
	}
}
