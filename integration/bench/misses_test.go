package main

import (
	"regexp"
	"slices"
	"testing"
)

func measured(product string, value float64) *samples {
	s := &samples{product: product}
	s.record("m", value)
	return s
}

func TestMisses(t *testing.T) {
	filtered := subject{product: product{name: "A"}, samples: samples{product: "A"}, wantLoad: regexp.MustCompile("16k")}
	filtered.wanted(produceLoads())
	for name, c := range map[string]struct {
		goal    target
		results []*samples
		want    []string
	}{
		"at the bound":          {atMost(10), []*samples{measured("A", 10), measured("B", 1)}, nil},
		"just over the bound":   {atMost(10), []*samples{measured("A", 10.01), measured("B", 1)}, []string{"T: m: 10.01 is not ≤ 10"}},
		"under a lower bound":   {atLeast(2), []*samples{measured("A", 3), measured("B", 2)}, []string{"T: m: 1.5 is not ≥ 2"}},
		"divided by zero":       {atLeast(2), []*samples{measured("A", 3), measured("B", 0)}, []string{"T: m: +Inf is not ≥ 2"}},
		"a ratio without Kafka": {atLeast(2), []*samples{measured("A", 1)}, nil},
		"a figure, alone":       {under(5), []*samples{measured("A", 6)}, []string{"T: m: 6 is not ≤ 5"}},
		"never measured":        {atLeast(2), []*samples{{product: "A"}}, []string{"T: m: never measured for A"}},
		"measured for one only": {atLeast(2), []*samples{measured("A", 3), {product: "B"}}, []string{"T: m: never measured for B"}},
		"its load left out":     {atLeast(2).of("zstd"), []*samples{&filtered.samples}, nil},
		"another load left out": {atLeast(2).of("16k"), []*samples{&filtered.samples}, []string{"T: m: never measured for A"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := (table{"T", c.results, map[string]target{"m": c.goal}}).misses(); !slices.Equal(got, c.want) {
				t.Fatalf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEveryTargetBelongsToASuite(t *testing.T) {
	for name := range targets() {
		if !slices.ContainsFunc(suites(), func(s suite) bool { return s.name == name }) {
			t.Errorf("no suite is called %q", name)
		}
	}
}
