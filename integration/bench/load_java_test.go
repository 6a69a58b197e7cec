package main

import (
	"regexp"
	"testing"
)

// What the tools of Kafka 4.4.0 print. Each of these runs exited with 0.
const (
	producerProgress = "1501 records sent, 299.9 records/sec (0.29 MB/sec), 23.5 ms avg latency, 863.0 ms max latency.\n"
	producerFinished = producerProgress +
		"2000 records sent, 298.953662 records/sec (0.29 MB/sec), 18.60 ms avg latency, 863.00 ms max latency, 6 ms 50th, 124 ms 95th, 159 ms 99th, 162 ms 99.9th.\n"
	producerRefused = "0 records sent, 0.000000 records/sec (0.00 MB/sec), NaN ms avg latency, 0.00 ms max latency, 0 ms 50th, 0 ms 95th, 0 ms 99th, 0 ms 99.9th.\n"

	consumerHeader   = "start.time, end.time, data.consumed.in.MB, MB.sec, data.consumed.in.nMsg, nMsg.sec, rebalance.time.ms, fetch.time.ms, fetch.MB.sec, fetch.nMsg.sec\n"
	consumerFinished = consumerHeader +
		"2026-12-26 09:15:55:532, 2026-12-26 09:15:56:345, 1.9531, 2.4024, 2000, 2460.0246, 651, 162, 12.0563, 12345.6790\n"
	consumerTimedOut = consumerHeader +
		"WARNING: Exiting before consuming the expected number of records: timeout (4000 ms) exceeded. You can use the --timeout option to increase the timeout.\n" +
		"2026-12-26 09:15:58:923, 2026-12-26 09:16:03:726, 1.9531, 0.4066, 2000, 416.4064, 593, 4210, 0.4639, 475.0594\n"
)

func TestPerfToolRateCountsOnlyWithEveryRecord(t *testing.T) {
	for _, c := range []struct {
		output  string
		summary *regexp.Regexp
		records int
		rate    float64
		failure string
	}{
		{producerFinished, producerSummary, 2000, 298.953662, ""},
		{producerFinished, producerSummary, 2001, 0, "handled 2000 of 2001 records"},
		{producerRefused, producerSummary, 2, 0, "handled 0 of 2 records"},
		{producerProgress, producerSummary, 1000, 0, "printed no summary"},
		{consumerFinished, consumerSummary, 2000, 12345.679, ""},
		{consumerFinished, consumerSummary, 1994, 12345.679, ""},
		{consumerTimedOut, consumerSummary, 3000, 0, "handled 2000 of 3000 records"},
		{consumerHeader, consumerSummary, 2000, 0, "printed no summary"},
	} {
		rate, err := parseRate(c.output, c.summary, c.records)
		failure := ""
		if err != nil {
			failure = err.Error()
		}
		if rate != c.rate || failure != c.failure {
			t.Errorf("%d records of %q: got %g and %q, want %g and %q", c.records, c.output, rate, failure, c.rate, c.failure)
		}
	}
}
