package trouble

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

const (
	checkEvery = time.Second
	// RemindEvery is the time between two warnings about one condition.
	RemindEvery    = 30 * time.Second
	detailBytesMax = 1024
)

// A Board holds one node's conditions, and knows which of them hold.
type Board struct {
	log     zerolog.Logger
	rows    []row
	reports atomic.Pointer[[]Report]
}

type row struct {
	Condition
	// Both times are zero while all is well.
	since, warnedAt time.Time
}

// NewBoard returns a Board that reports nothing until it is checked.
func NewBoard(conditions []Condition, log zerolog.Logger) *Board {
	b := &Board{log: log}
	for _, c := range conditions {
		b.rows = append(b.rows, row{Condition: c})
	}
	b.reports.Store(new([]Report))
	return b
}

// Run checks the conditions until ctx ends.
func (b *Board) Run(ctx context.Context) {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			b.Check(time.Now())
		case <-ctx.Done():
			return
		}
	}
}

// Check observes every condition, and logs what is due. Calls come one at a time.
func (b *Board) Check(now time.Time) {
	var reports []Report
	for i := range b.rows {
		if report, holds := b.rows[i].check(now, b.log); holds {
			reports = append(reports, report)
		}
	}
	b.reports.Store(&reports)
}

func (r *row) check(now time.Time, log zerolog.Logger) (report Report, holds bool) {
	detail := r.Observe(now)
	if detail == "" {
		if !r.warnedAt.IsZero() {
			log.Info().Str("trouble", r.Name).Stringer("lasted", now.Sub(r.since).Round(time.Second)).Msg("the trouble is over")
		}
		r.since, r.warnedAt = time.Time{}, time.Time{}
		return Report{}, false
	}
	if r.since.IsZero() {
		r.since = now
	}
	lasted := now.Sub(r.since)
	if lasted < r.After {
		return Report{}, false
	}
	detail = strings.ToValidUTF8(detail[:min(len(detail), detailBytesMax)], "?")
	if r.warnedAt.IsZero() || now.Sub(r.warnedAt) >= RemindEvery {
		r.warnedAt = now
		log.Warn().Str("trouble", r.Name).Str("detail", detail).Stringer("lasted", lasted.Round(time.Second)).Str("remedy", r.Remedy).Msg(r.Meaning)
	}
	return Report{Name: r.Name, Severity: r.Severity, Meaning: r.Meaning, Remedy: r.Remedy, Detail: detail, Since: r.since}, true
}

// Reports returns what held at the last check, in the table's order. The caller must not change it.
func (b *Board) Reports() []Report { return *b.reports.Load() }

// All yields the name of every condition, and whether it holds.
func (b *Board) All(yield func(name string, holds bool) bool) {
	reports := b.Reports()
	for i := range b.rows {
		name := b.rows[i].Name
		holds := len(reports) > 0 && reports[0].Name == name
		if holds {
			reports = reports[1:]
		}
		if !yield(name, holds) {
			return
		}
	}
}
