package round

import "testing"

func TestPlanningGrowsNoFasterThanThePartitions(t *testing.T) {
	for _, partitions := range []int{1, 5_000, 50_000, 200_000} {
		planned := 0
		for left := partitions; left > 0; left -= roundSize(left) {
			planned += left
		}
		if planned > 3*partitions {
			t.Errorf("changing %d partitions plans %d writes", partitions, planned)
		}
	}
}
