package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkTargets returns an error that lists every target that was missed.
func checkTargets(tables []table) error {
	var all []string
	for _, t := range tables {
		all = append(all, t.misses()...)
	}
	if len(all) == 0 {
		return nil
	}
	return fmt.Errorf("missed targets:\n  %s", strings.Join(all, "\n  "))
}

// misses includes what was never measured, or renaming a measure would retire its target.
func (t table) misses() (missed []string) {
	for _, measure := range slices.Sorted(maps.Keys(t.targets)) {
		goal := t.targets[measure]
		if slices.Contains(t.results[0].skipped, goal.load) {
			continue
		}
		if i := slices.IndexFunc(t.results, func(r *samples) bool { return r.values[measure] == nil }); i >= 0 {
			missed = append(missed, fmt.Sprintf("%s: %s: never measured for %s", t.title, measure, t.results[i].product))
		} else if value, ok := t.judged(measure); ok && !goal.metBy(value) {
			missed = append(missed, fmt.Sprintf("%s: %s: %.5g is not %s", t.title, measure, value, goal))
		}
	}
	return missed
}
