package transition

import (
	"strings"
	"testing"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

func TestAnAdoptedPartitionWaitsOnlyForThoseThatKafkaCountedOn(t *testing.T) {
	for name, c := range map[string]struct {
		election metadata.Election
		steps    []string
		leader   int32
	}{
		"an outsider is away":              {metadata.KafkasElection, []string{"gone 3", "report 1 4 10", "report 2 4 12"}, 2},
		"one that counts is away":          {metadata.KafkasElection, []string{"gone 2", "report 1 4 10", "report 3 4 10"}, metadata.NoLeader},
		"an outsider has forked":           {metadata.KafkasElection, []string{"report 1 4 10", "report 2 4 10", "report 3 5 20 8 4"}, 1},
		"one that counts has a new disk":   {metadata.KafkasElection, []string{"gone 3", "back-wiped 2", "repair", "ready 2", "report 1 4 10", "report 2 -1 0"}, metadata.NoLeader},
		"a later backup is not as trusted": {metadata.AdoptedElection, []string{"gone 3", "report 1 4 10", "report 2 4 12"}, metadata.NoLeader},
	} {
		t.Run(name, func(t *testing.T) {
			left := &metadata.Partition{Replicas: []int32{1, 2, 3}, LastKnown: []int32{1, 2}, Leader: metadata.NoLeader, LeaderEpoch: 6, Election: c.election}
			step, _ := Next(left, Env{}, Restored{})
			s := script{t, Env{Image: metadatatest.Cluster(1, 2, 3), MinISR: 2}, step.After}
			for _, line := range append(c.steps, "repair") {
				words := strings.Fields(line)
				s.run(words[0], words[1:])
			}
			if s.state.Leader != c.leader || s.state.LeaderEpoch <= restoreLift {
				t.Error(describe(s.state))
			}
		})
	}
}
