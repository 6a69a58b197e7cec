package diagnosis

import (
	"testing"
	"time"

	"sazava/internal/extension"
)

func TestAStreamsGroupIsBlamedOnlyOnEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		seconds, missingUntil, heardUntil int
		title                             string
	}{
		"a source is missing":            {0, 1, 0, "The application's topics are not in order"},
		"it has just started":            {4, 0, 4, "Not ready yet"},
		"the source has just come":       {60, 56, 60, "Not ready yet"},
		"it stays so":                    {20, 0, 20, "The application's topics are not in order"},
		"it died before the source came": {40, 10, 4, "A member has gone silent"},
	} {
		findings := watch(c.seconds, func(second int, o *Observation, _ *Partition) {
			heard := o.At.Add(-time.Duration(max(second-c.heardUntil, 0)) * time.Second)
			o.State, o.History = "NotReady", &extension.GroupHistory{Now: o.At, Members: []extension.Member{{ID: "a-1", Heard: heard}}}
			if second < c.missingUntil {
				o.MissingTopics = []string{"orders"}
			}
		}).Findings()
		if len(findings) != 1 || findings[0].Title != c.title {
			t.Errorf("%s: got %+v, want %q", name, findings, c.title)
		}
	}
}
