package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// countedSamples is how many of a measure's last samples make its figure.
const countedSamples = 3

// samples holds what was measured of one product, in the order first measured.
type samples struct {
	product  string
	measures []string
	values   map[string][]float64
	// skipped names the loads that were left out on purpose.
	skipped []string
}

func (s *samples) record(measure string, value float64) {
	if s.values == nil {
		s.values = make(map[string][]float64)
	}
	if s.values[measure] == nil {
		s.measures = append(s.measures, measure)
	}
	s.values[measure] = append(s.values[measure], value)
}

func (s *samples) counted(measure string) []float64 {
	all := s.values[measure]
	return all[max(0, len(all)-countedSamples):]
}

// figure is NaN for a measure that was never recorded.
func (s *samples) figure(measure string) float64 {
	if s.values[measure] == nil {
		return math.NaN()
	}
	return median(s.counted(measure))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// A table is one suite's results.
type table struct {
	title   string
	results []*samples
	targets map[string]target
}

func (t table) compared() bool { return len(t.results) == 2 }

func (t table) ratio(measure string) float64 {
	return t.results[0].figure(measure) / t.results[1].figure(measure)
}

// markdown adds, with two products, the first's ratio to the second.
func (t table) markdown() string {
	header := []string{t.title}
	for _, r := range t.results {
		header = append(header, r.product)
	}
	if t.compared() {
		header = append(header, "Ratio")
	}
	if len(t.targets) > 0 {
		header = append(header, "Target")
	}
	lines := []string{"", row(header), "|---" + strings.Repeat("|--:", len(header)-1) + "|"}
	for _, measure := range t.results[0].measures {
		if t.compared() && t.results[1].values[measure] == nil {
			continue // The disk has no broker's CPU.
		}
		cells := []string{measure}
		for _, r := range t.results {
			cells = append(cells, threeDigits(r.figure(measure)))
		}
		if t.compared() {
			cells = append(cells, threeDigits(t.ratio(measure)))
		}
		if len(t.targets) > 0 {
			cells = append(cells, t.verdict(measure))
		}
		lines = append(lines, row(cells))
	}
	return strings.Join(lines, "\n") + "\n"
}

// judged returns the value that a measure's target bounds. A ratio has none without a second product.
func (t table) judged(measure string) (value float64, ok bool) {
	switch goal, ok := t.targets[measure]; {
	case ok && goal.absolute:
		return t.results[0].figure(measure), true
	case ok && t.compared():
		return t.ratio(measure), true
	}
	return 0, false
}

func (t table) verdict(measure string) string {
	value, ok := t.judged(measure)
	if !ok {
		return ""
	}
	goal := t.targets[measure]
	if !goal.metBy(value) {
		return fmt.Sprintf("**%s, missed**", goal)
	}
	return goal.String()
}

func row(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

// threeDigits rounds away the digits that would differ from run to run.
func threeDigits(value float64) string {
	if math.Abs(value) < 999.5 || math.IsInf(value, 0) {
		return fmt.Sprintf("%.3g", value)
	}
	unit := math.Pow(10, math.Floor(math.Log10(math.Abs(value)))-2)
	return strconv.FormatFloat(math.Round(value/unit)*unit, 'f', 0, 64)
}
