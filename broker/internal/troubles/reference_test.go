package troubles

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated pages")

// checkGenerated compares what follows the marker in a file, or with -update rewrites it.
func checkGenerated(t *testing.T, path, marker, generated string) (whole string) {
	t.Helper()
	content, err := os.ReadFile("../../../" + path)
	must(t, err)
	written, _, _ := strings.Cut(string(content), marker)
	whole = written + marker + generated
	if *update {
		must(t, os.WriteFile("../../../"+path, []byte(whole), 0o644))
	} else if string(content) != whole {
		t.Errorf("%s is stale: run make docs", path)
	}
	return whole
}

func TestTroublesReferenceAndAlertsAreCurrent(t *testing.T) {
	conditions := new(Node).Conditions()
	var rows, rules strings.Builder
	for _, c := range conditions {
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s |\n", c.Name, c.Meaning, c.Remedy, c.AlertName())
		if c.Alert == "" {
			fmt.Fprintf(&rules, `
      - alert: %s
        expr: sazava_trouble{condition=%q} == 1
        labels: {severity: %s}
        annotations:
          summary: %q
          description: %q
`, c.AlertName(), c.Name, c.Severity, "{{ $labels.instance }}: "+c.Meaning, c.Remedy)
		}
	}
	checkGenerated(t, "docs/reference/troubles.md", "<!-- What follows is generated from the table of troubles by `make docs`. -->\n",
		"\n| Condition | Meaning | What to do | Alert |\n|---|---|---|---|\n"+rows.String())
	alerts := checkGenerated(t, "deploy/prometheus-alerts.yaml", "      # What follows is generated from the table of troubles by `make docs`.\n", rules.String())

	named := map[string]bool{}
	for _, c := range conditions {
		if named[c.Name] || !regexp.MustCompile(`^[a-z]+(_[a-z]+)*$`).MatchString(c.Name) {
			t.Errorf("%q is taken, or is not in snake case", c.Name)
		}
		named[c.Name] = true
		if c.Severity == "" || c.Observe == nil || !strings.HasSuffix(c.Meaning, ".") || !strings.HasSuffix(c.Remedy, ".") {
			t.Errorf("%s needs a severity, an observer, and sentences for its meaning and remedy", c.Name)
		}
		if n := strings.Count(alerts, "- alert: "+c.AlertName()+"\n"); n != 1 {
			t.Errorf("%s has %d alerts named %s", c.Name, n, c.AlertName())
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
