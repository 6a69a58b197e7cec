package balance

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type cluster struct {
	brokers    []Broker
	partitions []Partition
}

// drawCluster crowds the replicas onto the first brokers, as in a cluster that has grown.
func drawCluster(t *rapid.T, racks, spare int) cluster {
	var c cluster
	var ids []int32
	for id := range int32(rapid.IntRange(1+spare, 7).Draw(t, "brokers")) {
		c.brokers, ids = append(c.brokers, Broker{ID: id, Rack: fmt.Sprint(rapid.IntRange(1, racks).Draw(t, "rack"))}), append(ids, id)
	}
	used := ids[:rapid.IntRange(1, len(ids)).Draw(t, "used")]
	for topic := range rapid.IntRange(0, 4).Draw(t, "topics") {
		replicas := rapid.IntRange(1, min(4, len(used), len(ids)-spare)).Draw(t, "replicas")
		for index := range int32(rapid.IntRange(1, 12).Draw(t, "partitions")) {
			c.partitions = append(c.partitions, Partition{Topic: fmt.Sprint("t", topic), Index: index, Replicas: rapid.Permutation(used).Draw(t, "on")[:replicas], Bytes: int64(index)})
		}
	}
	return c
}

// after also checks what holds for every plan.
func (c cluster) after(t rapid.TB, moves []Move, err error) (next cluster, copies int) {
	if err != nil {
		t.Fatal(err)
	}
	next = cluster{c.brokers, slices.Clone(c.partitions)}
	for _, m := range moves {
		p := &next.partitions[slices.IndexFunc(c.partitions, func(p Partition) bool { return p.Topic == m.Topic && p.Index == m.Index })]
		if distinct := slices.Compact(slices.Sorted(slices.Values(m.To))); !slices.Equal(m.From, p.Replicas) || len(distinct) != len(m.From) || len(m.To) != len(m.From) {
			t.Fatalf("%+v is no move of %+v", m, *p)
		}
		p.Replicas = m.To
		copies += len(m.Added())
	}
	return next, copies
}

func (c cluster) counts(of func(Partition) []int32) []int {
	counts := make([]int, len(c.brokers))
	for _, p := range c.partitions {
		for _, id := range of(p) {
			counts[id]++
		}
	}
	return counts
}

func replicas(p Partition) []int32 { return p.Replicas }
func leader(p Partition) []int32   { return p.Replicas[:1] }
func spread(counts []int) int      { return slices.Max(counts) - slices.Min(counts) }

func (c cluster) racks(ids []int32) int {
	racks := map[string]bool{}
	for _, id := range ids {
		racks[c.brokers[id].Rack] = true
	}
	return len(racks)
}

func TestRebalanceLevelsWithTheFewestCopies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t, 1, 0)
		moves, err := Rebalance(c.brokers, c.partitions)
		next, copies := c.after(t, moves, err)
		before, after := c.counts(replicas), next.counts(replicas)
		if spread(after) > 1 {
			t.Fatalf("replicas: %v", after)
		}
		// At best the busiest brokers are the ones that keep a replica more.
		slices.Sort(before)
		slices.Sort(after)
		fewest := 0
		for i := range before {
			fewest += max(0, before[i]-after[i])
		}
		if copies != fewest {
			t.Fatalf("%d copies where %d would do", copies, fewest)
		}
	})
}

func TestRebalanceKeepsToRacksAndThenRests(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t, 4, 0)
		moves, err := Rebalance(c.brokers, c.partitions)
		next, _ := c.after(t, moves, err)
		loads, leads := next.counts(replicas), next.counts(leader)
		byRack := map[string][]int{}
		for _, b := range c.brokers {
			byRack[b.Rack] = append(byRack[b.Rack], loads[b.ID])
		}
		for loads := range maps.Values(byRack) {
			if spread(loads) > 1 {
				t.Fatalf("replicas by rack: %v", byRack)
			}
		}
		for _, p := range next.partitions {
			if c.racks(p.Replicas) != min(len(p.Replicas), len(byRack)) {
				t.Fatalf("%+v is in %d racks of %d", p, c.racks(p.Replicas), len(byRack))
			}
			if slices.ContainsFunc(p.Replicas, func(id int32) bool { return leads[p.Replicas[0]]-leads[id] > 1 }) {
				t.Fatalf("%+v has a better leader: %v", p, leads)
			}
		}
		if again, _ := Rebalance(next.brokers, next.partitions); len(again) > 0 {
			t.Fatalf("a second plan: %+v", again)
		}
	})
}

func TestDrainCopiesOnlyWhatLeaves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spare := rapid.IntRange(1, 2).Draw(t, "leaving")
		c, leaving := drawCluster(t, 3, spare), []int32{0, 1}[:spare]
		var staying []int32
		for _, b := range c.brokers[spare:] {
			staying = append(staying, b.ID)
		}
		moves, err := Drain(c.brokers[spare:], c.partitions, leaving)
		next, copies := c.after(t, moves, err)
		for _, id := range leaving {
			if copies -= c.counts(replicas)[id]; next.counts(replicas)[id] > 0 {
				t.Fatalf("broker %d is not empty", id)
			}
		}
		if copies != 0 {
			t.Fatalf("%d needless copies", copies)
		}
		for i, p := range c.partitions {
			if got := next.partitions[i].Replicas; c.racks(got) < min(c.racks(p.Replicas), c.racks(staying)) {
				t.Fatalf("%+v lost a rack: %v", p, got)
			}
		}
	})
}

func grown(topics, partitions int) cluster {
	var c cluster
	for id, rack := range []string{"a", "b", "c", "a", "b", "c"} {
		c.brokers = append(c.brokers, Broker{ID: int32(id), Rack: rack})
	}
	for i := range topics * partitions {
		c.partitions = append(c.partitions, Partition{Topic: fmt.Sprint("t", i/partitions), Index: int32(i % partitions), Replicas: []int32{0, 1, 2}})
	}
	return c
}

func TestNewBrokersShareEveryTopic(t *testing.T) {
	c := grown(3, 12)
	moves, err := Rebalance(c.brokers, c.partitions)
	next, _ := c.after(t, moves, err)
	if leads := next.counts(leader); spread(leads) > 0 {
		t.Errorf("leaders: %v", leads)
	}
	for topic := range slices.Chunk(next.partitions, 12) {
		if loads := (cluster{c.brokers, topic}).counts(replicas); spread(loads) > 0 {
			t.Errorf("replicas of %s: %v", topic[0].Topic, loads)
		}
	}
}

func TestDrainNeedsEnoughBrokers(t *testing.T) {
	c := grown(1, 1)
	if moves, err := Drain(c.brokers[:2], c.partitions, []int32{2}); err == nil {
		t.Errorf("planned %+v", moves)
	}
}

func BenchmarkRebalanceOf10000Partitions(b *testing.B) {
	c := grown(100, 100)
	for b.Loop() {
		if _, err := Rebalance(c.brokers, c.partitions); err != nil {
			b.Fatal(err)
		}
	}
}

func TestBytesAreLevelledAndThenRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t, 1, 0)
		for i := range c.partitions {
			c.partitions[i].Bytes = rapid.Int64Range(0, 100).Draw(t, "gigabytes") << 30
		}
		moves, err := Rebalance(c.brokers, c.partitions)
		c, _ = c.after(t, moves, err)
		if counts := c.counts(replicas); spread(counts) > 1 {
			t.Fatalf("the brokers hold %v replicas", counts)
		}
		if again, _ := Rebalance(c.brokers, c.partitions); len(again)+len(Upkeep(c.brokers, c.partitions)) > 0 {
			t.Fatalf("a second plan moves %+v", again)
		}
	})
}

func TestLargePartitionsAreSpread(t *testing.T) {
	c := cluster{brokers: []Broker{{ID: 0}, {ID: 1}, {ID: 2}}}
	for i := range int32(9) {
		c.partitions = append(c.partitions, Partition{Topic: "t", Index: i, Replicas: []int32{i / 3}, Bytes: 1 << 20})
	}
	for i := range 3 {
		c.partitions[i].Bytes = 1 << 30
	}
	moves, err := Rebalance(c.brokers, c.partitions)
	c, copies := c.after(t, moves, err)
	large := cluster{brokers: c.brokers, partitions: c.partitions[:3]}
	if counts := large.counts(replicas); spread(counts) > 0 || copies != 4 {
		t.Errorf("after %d copies the brokers hold %v large partitions", copies, counts)
	}
}

func TestResizeKeepsLeadersAndAvoidsTheCordoned(t *testing.T) {
	brokers := []Broker{{ID: 0}, {ID: 1}, {ID: 2}, {ID: 3, Cordoned: true}}
	partitions := []Partition{{Topic: "t", Replicas: []int32{1, 0}}, {Topic: "other", Replicas: []int32{0}}}
	for factor, want := range map[int][]int32{1: {1}, 3: {1, 0, 2}} {
		if moves, err := Resize(brokers, partitions, "t", factor); err != nil || len(moves) != 1 || !slices.Equal(moves[0].To, want) {
			t.Errorf("to %d replicas: %+v, %v", factor, moves, err)
		}
	}
	if _, err := Resize(brokers, partitions, "t", 4); err == nil {
		t.Error("a cordoned broker was given a replica")
	}
}
