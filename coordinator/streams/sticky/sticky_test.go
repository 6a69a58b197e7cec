package sticky

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sazava/coordinator/streams/task"
)

func drawMembers(t *rapid.T, tags int) (members []Member) {
	for _, process := range rapid.SliceOfN(rapid.IntRange(0, 5), 1, 10).Draw(t, "processes") {
		racks := []string{fmt.Sprint(process % 3), fmt.Sprint(process % 2)}
		members = append(members, Member{Process: fmt.Sprint(process), Racks: racks[:tags]})
	}
	return members
}

func following(members []Member, assignments []task.Assignment) []Member {
	members = slices.Clone(members)
	for i := range min(len(members), len(assignments)) {
		members[i].Previous = assignments[i]
	}
	return members
}

func count(a task.Assignment, role task.Role) (n int) {
	for _, run := range a.List(role) {
		n += len(run.Partitions)
	}
	return n
}

func TestAssignmentsAreWholeEvenAndSteady(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var work []Subtopology
		var total int
		for i, tasks := range rapid.SliceOfN(rapid.IntRange(1, 9), 0, 4).Draw(t, "tasks") {
			work, total = append(work, Subtopology{fmt.Sprint(i), int32(tasks), rapid.Bool().Draw(t, "stateful")}), total+tasks
		}
		standbys, tags := rapid.IntRange(0, 3).Draw(t, "standbys"), rapid.IntRange(0, 2).Draw(t, "tags")
		// The earlier assignment was for other members, so it may break every rule.
		members := following(drawMembers(t, tags), Assign(drawMembers(t, tags), work, rapid.IntRange(0, 3).Draw(t, "standbys before")))
		got := Assign(members, work, standbys)

		threads, actives, holders := map[string]int{}, map[string]int{}, map[task.ID]map[string]task.Role{}
		for i, member := range members {
			active := count(got[i], task.Active)
			if active < total/len(members) || active > total/len(members)+1 {
				t.Fatalf("member %d has %d of %d tasks among %d", i, active, total, len(members))
			}
			threads[member.Process]++
			actives[member.Process] += active
			for id, role := range got[i] {
				if holders[id] == nil {
					holders[id] = map[string]task.Role{}
				}
				if holders[id][member.Process] != 0 {
					t.Fatalf("process %s has %v twice", member.Process, id)
				}
				holders[id][member.Process] = role
			}
		}
		for process, n := range threads {
			if off := actives[process]*len(members) - total*n; max(off, -off) >= len(members) {
				t.Fatalf("process %s has %d of %d tasks with %d of %d threads", process, actives[process], total, n, len(members))
			}
		}
		if len(holders) != total {
			t.Fatalf("%d of %d tasks are assigned", len(holders), total)
		}
		for _, s := range work {
			for partition := range s.Tasks {
				roles, want := map[task.Role]int{}, 0
				for _, role := range holders[task.ID{Subtopology: s.ID, Partition: partition}] {
					roles[role]++
				}
				if s.Stateful {
					want = min(standbys, len(threads)-1)
				}
				if roles[task.Active] != 1 || roles[task.Standby] != want {
					t.Fatalf("task %s_%d has the roles %v, and wants %d standbys", s.ID, partition, roles, want)
				}
			}
		}
		if again := Assign(following(members, got), work, standbys); !reflect.DeepEqual(again, got) {
			t.Fatalf("with nothing changed, %v became %v", got, again)
		}
	})
}

func lone(processes ...string) (members []Member) {
	for _, process := range processes {
		members = append(members, Member{Process: process})
	}
	return members
}

func TestOnlyTheNewcomersShareMoves(t *testing.T) {
	work := []Subtopology{{"0", 6, false}, {"1", 6, true}}
	before := Assign(lone("a", "b"), work, 0)
	after := Assign(following(lone("a", "b", "c"), before), work, 0)
	for i := range before {
		for id := range after[i] {
			if before[i][id] == 0 {
				t.Errorf("%v moved to member %d, which had too many", id, i)
			}
		}
	}
	for i, tasks := range after {
		if runs := tasks.List(task.Active); len(runs) != 2 || len(runs[0].Partitions) != 2 || len(runs[1].Partitions) != 2 {
			t.Errorf("member %d has %v, and not two tasks of each subtopology", i, runs)
		}
	}
}

func TestATaskGoesWhereItsStateIs(t *testing.T) {
	work := []Subtopology{{"0", 3, true}}
	id := func(partition int32) task.ID { return task.ID{Subtopology: "0", Partition: partition} }
	got := Assign([]Member{
		{Process: "a", Offsets: map[task.ID]int64{id(1): 90, id(2): 99}},
		{Process: "b", Previous: task.Assignment{id(2): task.Standby}},
		{Process: "c", Offsets: map[task.ID]int64{id(1): 10}},
	}, work, 0)
	if want := []task.Assignment{{id(1): task.Active}, {id(2): task.Active}, {id(0): task.Active}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStandbysMoveToAnotherRackAndToIdleMembers(t *testing.T) {
	work := []Subtopology{{"0", 8, true}}
	members := lone("a", "b", "c", "d")
	for i, zone := range []string{"east", "east", "west", "west"} {
		members[i].Racks = []string{zone}
	}
	got := Assign(following(members, Assign(members[:2], work, 1)), work, 1)
	zones := map[task.ID][]string{}
	for i, tasks := range got {
		if len(tasks) != 4 {
			t.Errorf("member %d has %v", i, tasks)
		}
		for id := range tasks {
			zones[id] = append(zones[id], members[i].Racks[0])
		}
	}
	for id, in := range zones {
		if !slices.Equal(in, []string{"east", "west"}) {
			t.Errorf("%v is in %v", id, in)
		}
	}
}

func BenchmarkAssignAtTheLimits(b *testing.B) {
	members := make([]Member, 5000)
	for i := range members {
		members[i].Process = fmt.Sprint(i / 4)
	}
	for b.Loop() {
		Assign(members, []Subtopology{{"0", 20_000, true}}, 2)
	}
}
