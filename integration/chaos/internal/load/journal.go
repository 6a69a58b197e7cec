package load

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sazava/integration/chaos/internal/history"
)

// A Journal writes events down as lines of JSON, and has them checked. It is safe for concurrent use.
type Journal struct {
	began time.Time

	mu      sync.Mutex
	out     *bufio.Writer
	checker *history.Checker
	counts  map[string]int
	err     error
}

// NewJournal returns an empty journal, whose clock starts now.
func NewJournal(out io.Writer) *Journal {
	return &Journal{began: time.Now(), out: bufio.NewWriter(out), checker: history.NewChecker(), counts: map[string]int{}}
}

// Now is the time on the journal's clock.
func (j *Journal) Now() time.Duration { return time.Since(j.began) }

// Log adds an event, with an outcome and what the call returned.
func (j *Journal) Log(e history.Event, outcome history.Outcome, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.At, e.Outcome = j.Now(), outcome
	if err != nil {
		e.Note = err.Error()
	}
	j.checker.Add(e)
	if outcome != history.Begun {
		j.counts[string(e.Call)+" "+string(outcome)]++
	}
	if err := json.NewEncoder(j.out).Encode(e); j.err == nil {
		j.err = err
	}
}

// fail records an error that no correct broker gives.
func (j *Journal) fail(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil {
		j.err = err
	}
}

// Check returns what is wrong so far.
func (j *Journal) Check() error { return j.judge((*history.Checker).Anomalies) }

func (j *Journal) judge(verdict func(*history.Checker) []history.Anomaly) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	errs := []error{j.err, j.out.Flush()}
	for _, anomaly := range verdict(j.checker) {
		errs = append(errs, errors.New(anomaly.String()))
	}
	return errors.Join(errs...)
}

// Summary counts the calls by their outcomes.
func (j *Journal) Summary() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(j.counts)) {
		parts = append(parts, fmt.Sprint(name, " ", j.counts[name]))
	}
	return strings.Join(parts, ", ")
}
