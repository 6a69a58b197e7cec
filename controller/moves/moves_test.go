package moves

import (
	"slices"
	"testing"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
)

var (
	began   = time.Unix(1_000_000, 0)
	options = settings.Moves{AutoRepairDelay: time.Minute, AutoBalanceEnable: true, AutoBalanceInterval: time.Minute}
)

func TestPlannedMovesBeginABatchAtATime(t *testing.T) {
	image := metadatatest.WithTopic(metadatatest.Cluster(1, 2, 3), "t", nil, slices.Repeat([][]int32{{1}}, 4)...)
	for i, to := range []int32{3, 2, 2, 2} {
		image = metadatatest.WithPartition(image, "t", int32(i), func(p *metadata.Partition) { p.Planned, p.MoveBatch = []int32{to}, 2 })
	}
	due := func() (indexes []int32) {
		for _, name := range Due(image) {
			indexes = append(indexes, name.Partition)
		}
		return indexes
	}
	if got := due(); !slices.Equal(got, []int32{0, 1}) {
		t.Errorf("at first %v are due", got)
	}
	image = metadatatest.WithoutBroker(image, 3)
	image = metadatatest.WithPartition(image, "t", 1, func(p *metadata.Partition) { p.Planned, p.Replicas, p.Adding = nil, []int32{1, 2}, []int32{2} })
	if got := due(); !slices.Equal(got, []int32{2}) {
		t.Errorf("with one under way and one that lacks its broker, %v are due", got)
	}
}

func TestOnlyALongAbsenceOfAMinorityIsRepaired(t *testing.T) {
	whole := metadatatest.WithTopic(metadatatest.Cluster(1, 2, 3, 4), "t", nil, []int32{1, 3}, []int32{2, 4})
	oneDown := metadatatest.WithoutBroker(whole, 4)
	var w Watch
	for _, step := range []struct {
		image *metadata.Image
		after time.Duration
		dead  []int32
	}{
		{oneDown, 0, nil}, {oneDown, 59 * time.Second, nil}, {whole, time.Minute, nil},
		{oneDown, 2 * time.Minute, nil}, {oneDown, 3 * time.Minute, []int32{4}},
		{metadatatest.WithoutBroker(oneDown, 3), time.Hour, nil},
	} {
		w.Observe(step.image, began.Add(step.after))
		if got := w.Dead(step.image, options, began.Add(step.after)); !slices.Equal(got, step.dead) {
			t.Errorf("after %s the dead are %v, want %v", step.after, got, step.dead)
		}
	}
	if got := w.Dead(oneDown, settings.Moves{AutoRepairDelay: -1}, began.Add(time.Hour)); got != nil {
		t.Errorf("with repair off the dead are %v", got)
	}
	if got, _ := Repair(oneDown, []int32{4}, Usage{}); len(got) != 1 || got[0].Index != 1 || slices.Contains(got[0].To, 4) || len(got[0].To) != 2 {
		t.Errorf("the repair is %+v", got)
	}
}

func TestBalancingWaitsForCalmAndDoesNotFlap(t *testing.T) {
	image := metadatatest.WithTopic(metadatatest.Cluster(1, 2), "t", nil, []int32{1}, []int32{1}, []int32{2}, []int32{2})
	sizes := func(gigabytes ...int64) Usage {
		all := Sizes{}
		for i, size := range gigabytes {
			all[metadata.TopicPartition{Topic: "t", Partition: int32(i)}] = size << 30
		}
		return Usage{Sizes: all}
	}
	var w Watch
	w.Observe(image, began)
	due := began.Add(time.Minute)
	if w.BalanceDue(image, options, due.Add(-1)) || !w.BalanceDue(image, options, due) || w.BalanceDue(image, options, due) {
		t.Error("the balance is not looked at once in each interval")
	}
	if got, _ := w.Balance(image, options, sizes(11, 11, 10, 10), due); len(got) > 0 {
		t.Errorf("a small difference moves %+v", got)
	}
	tight := Usage{sizes(10, 10, 1, 1).Sizes, Room{2: 5 << 30}}
	if got, short := w.Balance(image, options, tight, due); len(got) > 0 || !slices.Equal(short, []int32{2}) {
		t.Errorf("without room %+v move, and %v are short", got, short)
	}
	first, _ := w.Balance(image, options, sizes(10, 10, 1, 1), due)
	if len(first) != 2 {
		t.Fatalf("a large difference moves %+v", first)
	}
	second, _ := w.Balance(image, options, sizes(10, 10, 1, 1), due.Add(time.Minute))
	for _, next := range second {
		if next.Index == first[0].Index || next.Index == first[1].Index {
			t.Errorf("partition %d moves again at once", next.Index)
		}
	}
}

func TestARepairFillsNoDisk(t *testing.T) {
	image := metadatatest.WithoutBroker(metadatatest.WithTopic(metadatatest.Cluster(1, 2, 3, 4), "t", nil, slices.Repeat([][]int32{{1, 4}}, 6)...), 4)
	image = metadatatest.WithPartition(image, "t", 5, func(p *metadata.Partition) { p.Planned = []int32{1, 3} })
	usage := Usage{Sizes{}, Room{}}
	for i := range int32(6) {
		usage.Sizes[metadata.TopicPartition{Topic: "t", Partition: i}] = 10 << 30
	}
	// Broker 2 has two directories on one volume, and no room for a copy above what is kept free.
	usage.Room.Note(2, []Volume{{100 << 30, 12 << 30}, {100 << 30, 12<<30 - 4096}})
	usage.Room.Note(3, []Volume{{100 << 30, 50 << 30}})
	planned, short := Repair(image, []int32{4}, usage)
	if slices.Sort(short); len(planned) != 3 || !slices.Equal(short, []int32{2, 3}) {
		t.Errorf("the repair is %+v, and %v are short", planned, short)
	}
	for _, m := range planned {
		if !slices.Equal(m.Added(), []int32{3}) {
			t.Errorf("partition %d goes to %v", m.Index, m.To)
		}
	}
}
