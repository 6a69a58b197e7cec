package main

import "testing"

func TestReportGivesTheMedianOfTheLastThreeAndTheRatio(t *testing.T) {
	ours, theirs := &samples{product: "Sazava"}, &samples{product: "Kafka"}
	for _, value := range []float64{1, 2, 90_000, 73_456, 70_000} {
		ours.record("requests", value)
	}
	theirs.record("requests", 24_000)
	ours.record("ms", 0.12345)
	theirs.record("ms", 0.5)
	const want = `
| One node | Sazava | Kafka | Ratio |
|---|--:|--:|--:|
| requests | 73500 | 24000 | 3.06 |
| ms | 0.123 | 0.5 | 0.247 |
`
	if got := report("One node", []*samples{ours, theirs}); got != want {
		t.Fatalf("got %s\nwant %s", got, want)
	}
}
