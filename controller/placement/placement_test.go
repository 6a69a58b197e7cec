package placement

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

func spread(counts map[int32]int) int {
	values := slices.Collect(maps.Values(counts))
	return slices.Max(values) - slices.Min(values)
}

func TestPlacementSpreadsRacksAndLevelsLeaders(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		image, leaders, racks := metadatatest.Cluster(), map[int32]int{}, map[string]bool{}
		for id, rack := range rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b", "c"}), 1, 9).Draw(t, "racks") {
			image = metadatatest.WithBroker(image, metadata.Broker{ID: int32(id), Rack: rack, State: metadata.Ready})
			leaders[int32(id)], racks[rack] = 0, true
		}
		factor := rapid.IntRange(1, len(leaders)).Draw(t, "factor")
		for n, count := range rapid.SliceOfN(rapid.IntRange(1, 20), 1, 8).Draw(t, "topics") {
			assignment, err := New(image).Place(count, factor)
			if err != nil || len(assignment) != count {
				t.Fatal(assignment, err)
			}
			for _, replicas := range assignment {
				used := map[string]bool{}
				for _, id := range replicas {
					used[image.Broker(id).Rack] = true
				}
				if err := Check(image, replicas); err != nil || len(replicas) != factor || len(used) != min(factor, len(racks)) {
					t.Fatalf("replicas %v are on racks %v: %v", replicas, used, err)
				}
				leaders[replicas[0]]++
			}
			if spread(leaders) > 1 {
				t.Fatalf("leaders by broker: %v", leaders)
			}
			image = metadatatest.WithTopic(image, fmt.Sprint("t", n), nil, assignment...)
		}
	})
}

func TestOneBrokersLeadersFailOverToAllOthers(t *testing.T) {
	for _, size := range []int{1, 20} {
		placer := New(metadatatest.Cluster(1, 2, 3, 4, 5))
		successors, replicas := map[int32]int{}, map[int32]int{}
		for range 20 / size {
			assignment, err := placer.Place(size, 3)
			if err != nil {
				t.Fatal(err)
			}
			placer.Count(assignment...)
			for _, ids := range assignment {
				if ids[0] == 1 {
					successors[ids[1]]++
				}
				for _, id := range ids {
					replicas[id]++
				}
			}
		}
		if len(successors) != 4 || spread(replicas) != 0 {
			t.Errorf("topics of %d: successors %v, replicas %v", size, successors, replicas)
		}
	}
}

func TestABrokerThatIsDownIsALastResort(t *testing.T) {
	placer := New(metadatatest.WithoutBroker(metadatatest.Cluster(1, 2, 3), 1))
	for factor, want := range map[int]string{2: "[[2 3] [3 2]]", 3: "[[2 3 1] [3 2 1]]", 4: "[]"} {
		if got, err := placer.Place(2, factor); fmt.Sprint(got) != want || (err != nil) != (factor == 4) {
			t.Errorf("factor %d: got %v, %v", factor, got, err)
		}
	}
}
