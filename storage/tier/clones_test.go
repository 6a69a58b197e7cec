package tier

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWhoseBeaconHoldsABrokerUp(t *testing.T) {
	t.Parallel()
	// A look is a beacon's name, with + if its broker is registered. A verdict is free, suspected or certain.
	for name, test := range map[string]struct {
		looks    []string
		verdicts string
	}{
		"a member":                 {[]string{"+a_1000_1", "+a_1000_2"}, "ff"},
		"a member that has ended":  {[]string{"+a_1000_1", "a_1000_2", "a_1000_2"}, "fff"},
		"one that registers late":  {[]string{"a_1000_1", "+a_1000_2"}, "sf"},
		"an earlier process":       {slices.Repeat([]string{"a_1000_1"}, 5), "ssssf"},
		"one that renews slowly":   {slices.Repeat([]string{"a_2000_1"}, 9), "ssssssssf"},
		"a clone, that then stops": {append([]string{"a_1000_1"}, slices.Repeat([]string{"a_1000_2"}, 31)...), "s" + strings.Repeat("c", 30) + "f"},
		"a member of the original": {[]string{"+a_1000_1", "a_1000_2", "a_1000_3"}, "ffc"},
	} {
		seen, got := sightings{}, ""
		for _, look := range test.looks {
			beacon, member := strings.CutPrefix(look, "+")
			seen, _ = seen.next([]string{beacon}, map[string]bool{"a": member}, time.Second)
			suspected, certain := seen.verdict()
			got += map[[2]bool]string{{}: "f", {true, false}: "s", {true, true}: "c"}[[2]bool{suspected, certain}]
		}
		if got != test.verdicts {
			t.Errorf("%s: got %s, want %s", name, got, test.verdicts)
		}
	}
}
