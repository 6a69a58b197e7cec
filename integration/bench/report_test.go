package main

import (
	"strings"
	"testing"
)

func exampleTable() table {
	ours, theirs := &samples{product: "Sazava"}, &samples{product: kafkaName}
	for _, value := range []float64{1, 2, 90_000, 73_456, 70_000} {
		ours.record("requests", value)
	}
	theirs.record("requests", 24_000)
	ours.record("ms", 0.12345)
	theirs.record("ms", 0.5)
	ours.record("MiB", 999.7)
	theirs.record("MiB", 2000)
	return table{"One node", []*samples{ours, theirs}, map[string]target{"requests": atLeast(3.5), "ms": atMost(0.4), "MiB": under(256)}}
}

func TestReportGivesTheMedianOfTheLastThreeTheRatioAndTheVerdict(t *testing.T) {
	const want = `
| One node | Sazava | Kafka | Ratio | Target |
|---|--:|--:|--:|--:|
| requests | 73500 | 24000 | 3.06 | **≥ 3.5, missed** |
| ms | 0.123 | 0.5 | 0.247 | ≤ 0.4 |
| MiB | 1000 | 2000 | 0.5 | **≤ 256, missed** |
`
	if got := exampleTable().markdown(); got != want {
		t.Fatalf("got %s\nwant %s", got, want)
	}
}

func TestChartShowsEveryRatioSoThatMoreIsBetter(t *testing.T) {
	got := chart([]table{exampleTable()})
	if !strings.Contains(got, ">3.06×<") || !strings.Contains(got, ">4.05×<") || strings.Contains(got, "MiB") {
		t.Fatal(got)
	}
}
