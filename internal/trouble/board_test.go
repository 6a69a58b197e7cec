package trouble

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func TestAConditionIsReportedOnceItLastsAndRepeatedUntilItEnds(t *testing.T) {
	var log strings.Builder
	detail, start := "", time.Unix(1000, 0)
	board := NewBoard([]Condition{
		{Name: "calm", Observe: func(time.Time) string { return "" }},
		{Name: "stuck", After: 5 * time.Second, Observe: func(time.Time) string { return detail }},
	}, zerolog.New(&log))
	for _, step := range []struct {
		second          int
		detail          string
		holds           bool
		warnings, overs int
	}{
		{0, "a", false, 0, 0}, {4, "", false, 0, 0}, // too brief to be told
		{5, "a", false, 0, 0}, {9, "a", false, 0, 0}, {10, "b", true, 1, 0},
		{39, "b", true, 1, 0}, {40, "c", true, 2, 0}, {41, "", false, 2, 1}, {42, "", false, 2, 1},
	} {
		detail = step.detail
		board.Check(start.Add(time.Duration(step.second) * time.Second))
		if got := maps.Collect(board.All); !maps.Equal(got, map[string]bool{"calm": false, "stuck": step.holds}) {
			t.Fatalf("at %d s: %v", step.second, got)
		}
		if strings.Count(log.String(), `"warn"`) != step.warnings || strings.Count(log.String(), "is over") != step.overs {
			t.Fatalf("at %d s the log is %s", step.second, &log)
		}
		if r := board.Reports(); step.holds && (r[0].Detail != detail || !r[0].Since.Equal(start.Add(5*time.Second))) {
			t.Fatalf("at %d s: %+v", step.second, r)
		}
	}
}

func TestAnEventLingers(t *testing.T) {
	var event Event
	now := time.Unix(1000, 0)
	before := event.Observe(now)
	event.Note(now, "refused")
	if during, after := event.Observe(now.Add(Lingers-1)), event.Observe(now.Add(Lingers)); before != "" || during != "refused" || after != "" {
		t.Errorf("before %q, during %q, after %q", before, during, after)
	}
}
