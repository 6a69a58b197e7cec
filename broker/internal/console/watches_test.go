package console

import (
	"fmt"
	"testing"
	"time"

	"sazava/broker/internal/console/diagnosis"
)

func TestHistoriesAreBoundedAndAnOpenedGroupGetsOne(t *testing.T) {
	var ws watches
	var samples []diagnosis.Sample
	for second := range int64(3) {
		seen := diagnosis.Observation{At: time.Unix(1e9+second, 0)}
		for i := range rowsListed {
			ws.glance(fmt.Sprint(i), seen)
		}
		samples, _ = ws.study("opened", seen)
	}
	if len(ws.byGroup) != watchedWeightMax/historyWeight || len(samples) != 3 {
		t.Errorf("%d histories, and %d samples", len(ws.byGroup), len(samples))
	}
}
