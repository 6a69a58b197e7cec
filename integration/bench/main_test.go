package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRunFailsOnlyAfterTheLaterSuitesAndTheChart(t *testing.T) {
	p, broke := plan{chart: filepath.Join(t.TempDir(), "chart.svg")}, errors.New("the broker broke")
	var out strings.Builder
	err := p.report(t.Context(), &out, []suite{{name: "broken"}, {name: "slow"}}, func(s suite) (table, error) {
		if s.name == "broken" {
			return table{}, broke
		}
		return exampleTable(), nil
	})
	if !errors.Is(err, broke) || !strings.Contains(err.Error(), "One node: requests: 3.0607 is not ≥ 3.5") {
		t.Errorf("the run ended with %v", err)
	}
	if out.String() != exampleTable().markdown() {
		t.Errorf("the run printed %s", &out)
	}
	if drawn, err := os.ReadFile(p.chart); err != nil || string(drawn) != chart([]table{exampleTable()}) {
		t.Errorf("the chart is %s: %v", drawn, err)
	}
}

func TestRunPassesWhenEveryTargetIsMet(t *testing.T) {
	err := plan{}.report(t.Context(), io.Discard, []suite{{}}, func(suite) (table, error) {
		return table{"T", []*samples{measured("A", 1)}, map[string]target{"m": under(2)}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestInterruptStartsNoFurtherSuite(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	started := 0
	err := plan{}.report(ctx, io.Discard, []suite{{}, {}}, func(suite) (table, error) {
		started++
		interrupt()
		return table{}, ctx.Err()
	})
	if !errors.Is(err, context.Canceled) || started != 1 {
		t.Fatalf("%d suites started: %v", started, err)
	}
}
