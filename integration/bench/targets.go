package main

import (
	"fmt"
	"math"
)

// A target bounds a measure's ratio or, if it is absolute, the first product's own figure.
type target struct {
	bound           float64
	upper, absolute bool
	// load names the load that takes the measure, if a run can leave it out.
	load string
}

func atLeast(ratio float64) target { return target{bound: ratio} }
func atMost(ratio float64) target  { return target{bound: ratio, upper: true} }
func under(figure float64) target  { return target{bound: figure, upper: true, absolute: true} }

func (t target) of(load string) target {
	t.load = load
	return t
}

// metBy refuses what a division by a figure of zero gives.
func (t target) metBy(value float64) bool {
	if t.upper {
		return isFinite(value) && value <= t.bound
	}
	return isFinite(value) && value >= t.bound
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func (t target) String() string {
	if t.upper {
		return fmt.Sprintf("≤ %g", t.bound)
	}
	return fmt.Sprintf("≥ %g", t.bound)
}

// targets returns the project's goals, by suite and measure.
func targets() map[string]map[string]target {
	return map[string]map[string]target{
		"one": {
			"ready, ms":                         atMost(0.05),
			"resident memory idle, MiB":         atMost(0.12),
			"steady, p50, ms":                   atMost(0.8).of("steady"),
			"steady, p99, ms":                   atMost(0.3).of("steady"),
			"steady, broker CPU, % of a core":   atMost(0.3).of("steady"),
			"wide, records a second":            atLeast(1).of("wide"),
			"wide, records a broker CPU-second": atLeast(2).of("wide"),
			"single, requests a second":         atLeast(3).of("single"),
			"16k, MB a second":                  atLeast(1.2).of("16k"),
		},
		"adoption": {adoptionAfterStop + wallTime: atMost(1), adoptionAfterKill + wallTime: atMost(1)},
		"three": {
			"steady, p50, ms":                   atMost(0.05).of("steady"),
			"steady, p99, ms":                   atMost(0.05).of("steady"),
			"steady, broker CPU, % of a core":   atMost(0.4).of("steady"),
			"wide, records a second":            atLeast(3).of("wide"),
			"wide, records a broker CPU-second": atLeast(4).of("wide"),
			"single, requests a second":         atLeast(8).of("single"),
			"16k, MB a second":                  atLeast(2.5).of("16k"),
		},
		"syncing": {"wide, records a second": atLeast(12).of("wide")},
		"disk":    {"1m, MB a second": atLeast(0.8).of("1m"), longRunRate: atLeast(0.8).of(longRun)},
		"caching-one": {
			"steady, broker CPU, % of a core":            atMost(0.2).of("steady"),
			"wide, records a broker CPU-second":          atLeast(3).of("wide"),
			"ready, ms":                                  atMost(0.05),
			"resident memory idle, MiB":                  atMost(0.12),
			"resident memory after the loads, MiB":       atMost(0.1),
			"single, requests a second":                  atLeast(3.5).of("single"),
			"single, requests a broker CPU-second":       atLeast(5).of("single"),
			"16k, MB a second":                           atLeast(2).of("16k"),
			"16k, MB a broker CPU-second":                atLeast(2.5).of("16k"),
			"zstd, MB a second":                          atLeast(1.4).of("zstd"),
			"zstd, MB a broker CPU-second":               atLeast(1.6).of("zstd"),
			"1m, MB a second":                            atLeast(1.8).of("1m"),
			"1m, MB a broker CPU-second":                 atLeast(2.5).of("1m"),
			"fetch, MB a second":                         atLeast(1).of("fetch"),
			"fetch, MB a broker CPU-second":              atLeast(1.3).of("fetch"),
			"latency p50, ms":                            atMost(0.4).of("latency"),
			"latency p99, ms":                            atMost(0.4).of("latency"),
			"Java producer, records a second":            atLeast(1.3).of(javaLoad),
			"Java producer, records a broker CPU-second": atLeast(3).of(javaLoad),
			"Java consumer, records a second":            atLeast(1).of(javaLoad),
		},
		"caching-three": {
			"single, requests a second": atLeast(15).of("single"),
			"16k, MB a second":          atLeast(6).of("16k"),
			"zstd, MB a second":         atLeast(3).of("zstd"),
			"1m, MB a second":           atLeast(2).of("1m"),
			"latency p50, ms":           atMost(0.4).of("latency"),
			"latency p99, ms":           atMost(0.3).of("latency"),
		},
		"many": {
			"create until each has taken a write, s":              atMost(0.1),
			"CPU at rest, % of a core":                            atMost(0.33),
			"resident memory at rest, MiB":                        atMost(0.12),
			"a group of 500 members settles, s":                   atMost(1),
			"start after kill -9 until each has taken a write, s": atMost(0.05),
		},
		"tls": {
			"16k, MB a broker CPU-second":   atLeast(1.5).of("16k"),
			"1m, MB a broker CPU-second":    atLeast(1.5).of("1m"),
			"fetch, MB a broker CPU-second": atLeast(1.5).of("fetch"),
		},
		"share":      shareTargets(),
		"acls":       {aclCost: under(5)},
		"failover":   {failoverMedian: atMost(0.07), failoverWorst: atMost(0.12)},
		"led":        {failoverMedian: atMost(2)},
		"growth":     growthTargets(),
		"neighbours": neighbourTargets(),
		"crowd":      {crowdPeak: under(256)},
		"flood":      {floodPeak: under(512)},
		"tier":       tierTargets(),
		"tier-move":  {moveTime: atMost(1.5)},
		"tool":       toolTargets(),
	}
}
