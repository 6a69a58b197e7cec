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

func (s *samples) figure(measure string) float64 {
	all := s.values[measure]
	return median(all[max(0, len(all)-countedSamples):])
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// report returns a Markdown table. With two products it adds the first's ratio to the second.
func report(title string, results []*samples) string {
	header := []string{title}
	for _, r := range results {
		header = append(header, r.product)
	}
	compared := len(results) == 2
	if compared {
		header = append(header, "Ratio")
	}
	lines := []string{"", row(header), "|---" + strings.Repeat("|--:", len(header)-1) + "|"}
	for _, measure := range results[0].measures {
		cells := []string{measure}
		for _, r := range results {
			cells = append(cells, threeDigits(r.figure(measure)))
		}
		if compared {
			cells = append(cells, threeDigits(results[0].figure(measure)/results[1].figure(measure)))
		}
		lines = append(lines, row(cells))
	}
	return strings.Join(lines, "\n") + "\n"
}

func row(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

// threeDigits rounds away the digits that would differ from run to run.
func threeDigits(value float64) string {
	if math.Abs(value) < 1000 {
		return fmt.Sprintf("%.3g", value)
	}
	unit := math.Pow(10, math.Floor(math.Log10(value))-2)
	return strconv.FormatFloat(math.Round(value/unit)*unit, 'f', 0, 64)
}
