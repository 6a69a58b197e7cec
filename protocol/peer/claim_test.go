package peer

import (
	"testing"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

func TestAClaimIsHeldToWhatItsRegistrationCanProve(t *testing.T) {
	image := metadatatest.WithBroker(new(metadata.Image), metadata.Broker{ID: 1, Epoch: 10, Process: "old", Level: metadata.Level1})
	image = metadatatest.WithBroker(image, metadata.Broker{ID: 2, Epoch: 20, Process: "new", Level: metadata.Level2})
	for name, c := range map[string]struct {
		claim   Claim
		replica int32
		epoch   int64
		holds   bool
	}{
		"the proof":                  {Claim{2, "new"}, 2, 20, true},
		"the epoch alone":            {Claim{2, ""}, 2, 20, false},
		"another broker's proof":     {Claim{2, "old"}, 2, 20, false},
		"another replica's name":     {Claim{2, "new"}, 1, 10, false},
		"no registration":            {Claim{3, ""}, 3, 0, false},
		"Level1 with its epoch":      {Claim{1, ""}, 1, 10, true},
		"Level1 with another epoch":  {Claim{1, ""}, 1, 11, false},
		"Level1 with no epoch":       {Claim{1, ""}, 1, -1, false},
		"Level1's upgraded follower": {Claim{1, "newer"}, 1, 10, false},
	} {
		if got := c.claim.HoldsForFetch(image, c.replica, c.epoch); got != c.holds {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if allocs := testing.AllocsPerRun(10, func() { Claim{2, "new"}.HoldsForFetch(image, 2, 20) }); allocs > 0 {
		t.Errorf("a check makes %v allocations", allocs)
	}
}
