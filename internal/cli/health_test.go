package cli

import (
	"strings"
	"testing"

	"sazava/internal/cli/client"
)

func TestAVoterIsRemovedOnlyWithAQuorum(t *testing.T) {
	for other, remedy := range map[string]string{"leader": "voters remove 1", "follower": "metadata restore"} {
		if got := votersDown([]client.Voter{{ID: 1, State: "down"}, {ID: 2, State: other}}); len(got) != 1 || !strings.Contains(got[0].Remedy, remedy) {
			t.Errorf("beside a %s the findings are %v", other, got)
		}
	}
}
