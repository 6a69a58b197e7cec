package metadata_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

func TestImagesMatchAMapAndNeverChange(t *testing.T) {
	type version struct {
		image  *metadata.Image
		topics map[string]*metadata.Topic
	}
	rapid.Check(t, func(t *rapid.T) {
		image, model := metadatatest.Cluster(1), map[string]*metadata.Topic{}
		history := []version{{image, nil}}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 119), 1, 100).Draw(t, "steps") {
			name := fmt.Sprint("t", n/4)
			switch {
			case n%4 == 0:
				image = metadatatest.WithoutTopic(image, name)
				delete(model, name)
			case n%4 == 1 && model[name] != nil:
				image = metadatatest.WithPartition(image, name, 0, func(*metadata.Partition) {})
				if model[name].Partitions[0].PartitionEpoch+1 != image.Partition(name, 0).PartitionEpoch {
					t.Fatal("the older image changed")
				}
				model[name] = image.Topic(name)
			default:
				image = metadatatest.WithTopic(image, name, nil, []int32{1})
				model[name] = image.Topic(name)
			}
			history = append(history, version{image, maps.Clone(model)})
		}
		for _, old := range history {
			var names []string
			for topic := range old.image.Topics() {
				names = append(names, topic.Name)
				if current := image.TopicByID(topic.ID); current != nil && current != model[topic.Name] {
					t.Fatalf("id of %s finds a stale topic", topic.Name)
				}
				if old.image.TopicByID(topic.ID) != topic {
					t.Fatalf("id of %s is not found", topic.Name)
				}
			}
			if want := slices.Sorted(maps.Keys(old.topics)); !slices.Equal(names, want) {
				t.Fatalf("topics %v, want %v", names, want)
			}
			patched := map[string]*metadata.Topic{}
			maps.Copy(patched, old.topics)
			for before, after := range image.ChangedTopics(old.image) {
				if before == after {
					t.Fatal("an unchanged topic is in the diff")
				}
				if before != nil {
					delete(patched, before.Name)
				}
				if after != nil {
					patched[after.Name] = after
				}
			}
			if !maps.Equal(patched, model) {
				t.Fatal("the diff misses a change")
			}
		}
	})
}

func TestOneChangeAmongManyTopicsAllocatesLittle(t *testing.T) {
	image := metadatatest.Cluster(1)
	for n := range 5000 {
		image = metadatatest.WithTopic(image, fmt.Sprint("t", n), nil, []int32{1})
	}
	allocations := testing.AllocsPerRun(10, func() {
		next := metadatatest.WithPartition(image, "t77", 0, func(*metadata.Partition) {})
		for range next.ChangedTopics(image) {
		}
	})
	if allocations > 200 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestTopicNames(t *testing.T) {
	for _, name := range []string{"a", "...", "A.b_c-9", strings.Repeat("x", 249)} {
		if err := metadata.ValidateTopicName(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
	for _, name := range []string{"", ".", "..", "a/b", "a b", "é", "a\x00", "\xff", strings.Repeat("x", 250)} {
		if err := metadata.ValidateTopicName(name); kafkaerr.Code(err) != kerr.InvalidTopicException.Code {
			t.Errorf("%q: %v", name, err)
		}
	}
}
