package main

import "fmt"

// A target bounds a measure's ratio or, if it is absolute, the first product's own figure.
type target struct {
	bound           float64
	upper, absolute bool
}

func atLeast(ratio float64) target { return target{bound: ratio} }
func atMost(ratio float64) target  { return target{bound: ratio, upper: true} }
func under(figure float64) target  { return target{bound: figure, upper: true, absolute: true} }

func (t target) judge(value float64) string {
	sign, met := "≥", value >= t.bound
	if t.upper {
		sign, met = "≤", value <= t.bound
	}
	if !met {
		return fmt.Sprintf("**%s %g, missed**", sign, t.bound)
	}
	return fmt.Sprintf("%s %g", sign, t.bound)
}

// targets returns the project's goals, by suite and measure.
func targets() map[string]map[string]target {
	return map[string]map[string]target{
		"one": {
			"ready, ms":                                  atMost(0.05),
			"resident memory idle, MiB":                  atMost(0.12),
			"resident memory after the loads, MiB":       atMost(0.1),
			"single, requests a second":                  atLeast(3.5),
			"single, requests a broker CPU-second":       atLeast(5),
			"16k, MB a second":                           atLeast(2),
			"16k, MB a broker CPU-second":                atLeast(2.5),
			"zstd, MB a second":                          atLeast(1.4),
			"zstd, MB a broker CPU-second":               atLeast(1.6),
			"1m, MB a second":                            atLeast(1.8),
			"1m, MB a broker CPU-second":                 atLeast(2.5),
			"fetch, MB a second":                         atLeast(1),
			"fetch, MB a broker CPU-second":              atLeast(1.3),
			"latency p50, ms":                            atMost(0.4),
			"latency p99, ms":                            atMost(0.4),
			"Java producer, records a second":            atLeast(1.3),
			"Java producer, records a broker CPU-second": atLeast(3),
			"Java consumer, records a second":            atLeast(1),
		},
		"three": {
			"single, requests a second": atLeast(15),
			"16k, MB a second":          atLeast(6),
			"zstd, MB a second":         atLeast(3),
			"1m, MB a second":           atLeast(2),
			"latency p50, ms":           atMost(0.4),
			"latency p99, ms":           atMost(0.3),
		},
		"many": {
			"create until each has taken a write, s":              atMost(0.1),
			"CPU at rest, % of a core":                            atMost(0.33),
			"resident memory at rest, MiB":                        atMost(0.12),
			"a group of 500 members settles, s":                   atMost(1),
			"start after kill -9 until each has taken a write, s": atMost(0.05),
		},
		"tls": {
			"16k, MB a broker CPU-second":   atLeast(1.5),
			"1m, MB a broker CPU-second":    atLeast(1.5),
			"fetch, MB a broker CPU-second": atLeast(1.5),
		},
		"acls":     {aclCost: under(5)},
		"failover": {failoverMedian: atMost(0.07), failoverWorst: atMost(0.12)},
		"wide":     {failoverMedian: atMost(2)},
		"crowd":    {crowdPeak: under(256)},
		"flood":    {floodPeak: under(512)},
		"tool":     toolTargets(),
	}
}
