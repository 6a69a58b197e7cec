package topology

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

type counts = map[string]int32

func in(cluster counts) func(string) int32 { return func(topic string) int32 { return cluster[topic] } }

// join rekeys "clicks" and joins it with "users", keeping a store.
func join() *Topology {
	return &Topology{Subtopologies: []Subtopology{
		{SubtopologyID: "0", SourceTopics: []string{"clicks"}, RepartitionSinkTopics: []string{"rekeyed"}},
		{
			SubtopologyID: "1", SourceTopics: []string{"users"}, RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "rekeyed"}},
			StateChangelogTopics: []kmsg.TopicInfo{{Topic: "store", Configs: []kmsg.TopicInfoConfig{{Key: "cleanup.policy", Value: "compact"}}}},
			CopartitionGroups:    []CopartitionGroup{{SourceTopics: []int16{0}, RepartitionSourceTopics: []int16{0}}},
		},
	}}
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		name    string
		edit    func(*Subtopology)
		cluster counts
		fault   Fault
		detail  string
		tasks   counts
	}{
		{"no sources", nil, counts{"clicks": 5}, MissingSourceTopics, "users", nil},
		{"new", nil, counts{"clicks": 5, "users": 3}, MissingInternalTopics, "rekeyed, store", counts{"0": 5, "1": 3}},
		{"ready", nil, counts{"clicks": 5, "users": 3, "rekeyed": 3, "store": 3}, 0, "", counts{"0": 5, "1": 3}},
		{"source grown", nil, counts{"clicks": 5, "users": 4, "rekeyed": 3, "store": 3}, IncorrectlyPartitioned, "rekeyed has 3 partitions, and the topology needs 4", nil},
		{
			"not joined", func(s *Subtopology) { s.CopartitionGroups = nil },
			counts{"clicks": 5, "users": 3, "rekeyed": 5, "store": 5}, 0, "", counts{"0": 5, "1": 5},
		},
		{
			"fixed count that does not fit", func(s *Subtopology) { s.RepartitionSourceTopics[0].NumPartitions = 7 },
			counts{"clicks": 5, "users": 3}, IncorrectlyPartitioned, "rekeyed has 7, users has 3", nil,
		},
		{
			"sources that do not fit", func(s *Subtopology) {
				s.SourceTopics, s.CopartitionGroups[0].SourceTopics = []string{"users", "plans"}, []int16{0, 1}
			},
			counts{"clicks": 5, "users": 3, "plans": 2}, IncorrectlyPartitioned, "plans has 2, users has 3", nil,
		},
		{
			"a source as its own changelog", func(s *Subtopology) { s.CopartitionGroups, s.StateChangelogTopics[0].Topic = nil, "users" },
			counts{"clicks": 5, "users": 3, "rekeyed": 5}, 0, "", counts{"0": 5, "1": 5},
		},
		{"too wide", nil, counts{"clicks": TasksMax, "users": 1}, IncorrectlyPartitioned, "20001 tasks", nil},
	} {
		topology := join()
		if c.edit != nil {
			c.edit(&topology.Subtopologies[1])
		}
		if err := topology.Check(); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if got := topology.Resolve(in(c.cluster)); got.Fault != c.fault || !strings.Contains(got.Detail, c.detail) || !maps.Equal(got.Tasks, c.tasks) {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

// Kafka gives "out" 2 partitions or 5, by which side of the join it visits first.
func TestAForeignKeyJoinKeepsTheCountThatKafkaChose(t *testing.T) {
	joined := []CopartitionGroup{{SourceTopics: []int16{0}, RepartitionSourceTopics: []int16{0}}}
	topology := &Topology{Subtopologies: []Subtopology{
		{SubtopologyID: "0", SourceTopics: []string{"left"}, RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "answers"}}, RepartitionSinkTopics: []string{"questions", "out"}, CopartitionGroups: joined},
		{SubtopologyID: "1", SourceTopics: []string{"right"}, RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "questions"}}, RepartitionSinkTopics: []string{"answers"}, CopartitionGroups: joined},
		{SubtopologyID: "2", RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "out"}}},
	}}
	for out, want := range map[int32]Fault{0: MissingInternalTopics, 1: IncorrectlyPartitioned, 2: 0, 5: 0, 6: IncorrectlyPartitioned} {
		if got := topology.Resolve(in(counts{"left": 2, "right": 5, "answers": 2, "questions": 5, "out": out})); got.Fault != want {
			t.Errorf("with %d partitions: %+v", out, got)
		}
	}
}

func TestBadTopologiesAreRefused(t *testing.T) {
	for says, edit := range map[string]func(*Topology, *Subtopology){
		"pattern":              func(_ *Topology, s *Subtopology) { s.SourceTopicRegex = []string{".*"} },
		"only ASCII":           func(_ *Topology, s *Subtopology) { s.StateChangelogTopics[0].Topic = "../x" },
		"to the brokers":       func(_ *Topology, s *Subtopology) { s.SourceTopics[0] = "__consumer_offsets" },
		"two subtopologies":    func(_ *Topology, s *Subtopology) { s.SubtopologyID = "0" },
		"id has 101 bytes":     func(_ *Topology, s *Subtopology) { s.SubtopologyID = strings.Repeat("1", 101) },
		"reads no topic":       func(t *Topology, _ *Subtopology) { t.Subtopologies[0].SourceTopics = nil },
		"for the changelog":    func(_ *Topology, s *Subtopology) { s.StateChangelogTopics[0].NumPartitions = 1 },
		"negative":             func(_ *Topology, s *Subtopology) { s.RepartitionSourceTopics[0].NumPartitions = -2 },
		"points outside":       func(_ *Topology, s *Subtopology) { s.CopartitionGroups[0].SourceTopics[0] = 1 },
		"no source topic lead": func(t *Topology, _ *Subtopology) { t.Subtopologies[0].RepartitionSinkTopics = nil },
		"1001 subtopologies":   func(t *Topology, _ *Subtopology) { t.Subtopologies = make([]Subtopology, SubtopologiesMax+1) },
		"names topics":         func(_ *Topology, s *Subtopology) { s.SourceTopics = slices.Repeat(s.SourceTopics, TopicsMax) },
		"settings": func(_ *Topology, s *Subtopology) {
			s.StateChangelogTopics[0].Configs[0].Value = strings.Repeat("x", settingsBytesMax)
		},
	} {
		topology, want := join(), kerr.StreamsInvalidTopology
		if edit(topology, &topology.Subtopologies[1]); says == "pattern" {
			want = kerr.InvalidRequest
		}
		if err := topology.Check(); !errors.Is(err, want) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", says, err)
		}
	}
}

func TestOnlyRealDifferencesCount(t *testing.T) {
	changed := join()
	slices.Reverse(changed.Subtopologies)
	if got := changed.Difference(join()); got != "" {
		t.Errorf("in another order: %s", got)
	}
	changed.Subtopologies[0].StateChangelogTopics[0].Configs[0].Value = "delete"
	if got := changed.Difference(join()); !strings.Contains(got, "cleanup.policy=delete") {
		t.Errorf("with another setting: %q", got)
	}
	changed.Subtopologies = changed.Subtopologies[1:]
	if got := changed.Difference(join()); !strings.Contains(got, `stored one subtopology "1"`) {
		t.Errorf("with a subtopology less: %q", got)
	}
}

func TestCreatingTheMissingTopicsMakesAnyTopologyReady(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topology, cluster := new(Topology), counts{}
		size := rapid.IntRange(1, 5).Draw(t, "subtopologies")
		for i := range size {
			s := Subtopology{SubtopologyID: fmt.Sprint(i), StateChangelogTopics: []kmsg.TopicInfo{{Topic: fmt.Sprint("store", i)}}}
			var group CopartitionGroup
			if partitions := rapid.Int32Range(0, 4).Draw(t, "source"); partitions > 0 {
				s.SourceTopics, group.SourceTopics, cluster[fmt.Sprint("source", i)] = []string{fmt.Sprint("source", i)}, []int16{0}, partitions
			}
			for j := range int16(rapid.IntRange(1-len(s.SourceTopics), 2).Draw(t, "repartitions")) {
				s.RepartitionSourceTopics = append(s.RepartitionSourceTopics, kmsg.TopicInfo{Topic: fmt.Sprint("to", i, "-", j)})
				group.RepartitionSourceTopics = append(group.RepartitionSourceTopics, j)
			}
			if rapid.Bool().Draw(t, "joins") {
				s.CopartitionGroups = []CopartitionGroup{group}
			}
			topology.Subtopologies = append(topology.Subtopologies, s)
		}
		for _, s := range topology.Subtopologies {
			for _, topic := range s.RepartitionSourceTopics {
				writer := &topology.Subtopologies[rapid.IntRange(0, size-1).Draw(t, "writer")]
				writer.RepartitionSinkTopics = append(writer.RepartitionSinkTopics, topic.Topic)
			}
		}
		if topology.Check() != nil {
			t.Skip("a loop that no source feeds")
		}
		first := topology.Resolve(in(cluster))
		// Creation can fail part of the way.
		for _, topic := range rapid.Permutation(first.Missing).Draw(t, "order") {
			if got := topology.Resolve(in(cluster)); topic.NumPartitions < 1 || got.Fault != MissingInternalTopics || !maps.Equal(got.Partitions, first.Partitions) {
				t.Fatalf("%+v became %+v", first, got)
			}
			cluster[topic.Topic] = topic.NumPartitions
		}
		if got := topology.Resolve(in(cluster)); got.Fault != 0 || !maps.Equal(got.Tasks, first.Tasks) {
			t.Fatalf("%+v became %+v", first, got)
		}
	})
}
