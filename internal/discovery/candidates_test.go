package discovery

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"sazava/internal/settings"
)

func TestCandidates(t *testing.T) {
	self := settings.Voter{ID: 1, Host: "self", Port: 9}
	for name, test := range map[string]struct {
		other  entry
		waited time.Duration
		want   string
	}{
		"an older one runs":             {entry{live: true}, 0, "[{2 other 9} {1 self 9}]"},
		"a younger one runs":            {entry{live: true, created: 9}, 0, "[{1 self 9} {2 other 9}]"},
		"one came and went":             {entry{}, 0, "[{1 self 9}]"},
		"one with data is down":         {entry{Established: true}, time.Hour, "[{2 other 9} {1 self 9}]"},
		"self has come to its address":  {entry{Established: true, Host: "self"}, 0, "[{2 self 1} {1 self 9}]"},
		"a generated id may come back":  {entry{Established: true, Generated: true}, 0, "[{2 other 9} {1 self 9}]"},
		"a generated id has not, since": {entry{Established: true, Generated: true}, returnWait, "[{1 self 9}]"},
	} {
		other := test.other
		other.id, other.Host, other.Port = 2, cmp.Or(other.Host, "other"), 9
		if got := fmt.Sprint(candidates(self, []entry{{id: 1, created: 5, live: true}, other}, test.waited)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
