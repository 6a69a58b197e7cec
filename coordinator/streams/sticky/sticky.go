// Package sticky assigns the tasks of a Streams application to its threads.
//
// # Invariants
//
//   - Each task is active on one member. Members' counts of active tasks differ
//     by one at most, and each process has its share for its number of threads.
//   - A task with state has as many standbys as are asked for, or one on every other process.
//   - No process has a task twice, in any roles.
//   - An assignment that is given back as the previous one does not change.
package sticky

import (
	"cmp"
	"slices"

	"sazava/coordinator/streams/task"
)

// A Member is one thread of an application.
type Member struct {
	// Process is shared by the threads that have the same state directory.
	Process string
	// Racks has its process's value for each tag that standbys are spread over. All members have as many.
	Racks    []string
	Previous task.Assignment
	// Offsets says how much of each task's state its process has on disk.
	Offsets map[task.ID]int64
}

// A Subtopology is a run of tasks that are alike.
type Subtopology struct {
	ID       string
	Tasks    int32
	Stateful bool
}

type process struct {
	threads []*thread
	racks   []string
	load    int
	// lightest is its thread with the fewest tasks, and least that number.
	lightest *thread
	least    int
}

type thread struct {
	*Member
	process *process
	tasks   task.Assignment
	// quota is how many active tasks it is to have.
	quota int
}

// A placement is one task, with the threads that have it and those that had it.
type placement struct {
	id       task.ID
	stateful bool
	active   *thread
	standbys []*thread
	// warm is the threads whose process has some of the task's state, the best first.
	warm []*thread
}

type assignor struct {
	threads   []*thread
	processes []*process
	tasks     []*placement
}

// Assign returns each member's tasks. The order of the members and subtopologies breaks ties.
func Assign(members []Member, subtopologies []Subtopology, standbys int) []task.Assignment {
	if len(members) == 0 {
		return nil
	}
	a := newAssignor(members, subtopologies)
	a.setQuotas()
	a.placeActives()
	a.placeStandbys(min(standbys, len(a.processes)-1))
	assignments := make([]task.Assignment, len(members))
	for i, t := range a.threads {
		assignments[i] = t.tasks
	}
	return assignments
}

func newAssignor(members []Member, subtopologies []Subtopology) *assignor {
	a, processes, tasks := new(assignor), map[string]*process{}, map[task.ID]*placement{}
	for _, s := range subtopologies {
		for partition := range s.Tasks {
			p := &placement{id: task.ID{Subtopology: s.ID, Partition: partition}, stateful: s.Stateful}
			a.tasks, tasks[p.id] = append(a.tasks, p), p
		}
	}
	for i := range members {
		member := &members[i]
		if processes[member.Process] == nil {
			processes[member.Process] = &process{racks: member.Racks}
			a.processes = append(a.processes, processes[member.Process])
		}
		t := &thread{Member: member, process: processes[member.Process], tasks: task.Assignment{}}
		a.threads, t.process.threads = append(a.threads, t), append(t.process.threads, t)
		for id := range member.Previous {
			if p := tasks[id]; p != nil {
				p.warm = append(p.warm, t)
			}
		}
		for id := range member.Offsets {
			if p := tasks[id]; p != nil && member.Previous[id] == 0 {
				p.warm = append(p.warm, t)
			}
		}
	}
	for _, p := range a.processes {
		p.addLoad(0)
	}
	for _, p := range a.tasks {
		slices.SortStableFunc(p.warm, p.compareWarmth)
	}
	return a
}

// compareWarmth puts the last owner first, then the standbys, and among equals the one with more state.
func (p *placement) compareWarmth(a, b *thread) int {
	const none = task.Warmup + 1
	return cmp.Or(cmp.Compare(cmp.Or(a.Previous[p.id], none), cmp.Or(b.Previous[p.id], none)), cmp.Compare(b.Offsets[p.id], a.Offsets[p.id]))
}

func (t *thread) take(p *placement, role task.Role) {
	t.tasks[p.id] = role
	t.process.addLoad(1)
}

func (p *process) addLoad(tasks int) {
	p.load += tasks
	p.lightest = slices.MinFunc(p.threads, compareLoad)
	p.least = len(p.lightest.tasks)
}

// compareLoad orders threads by their own tasks, and then by their process's tasks for each thread.
func compareLoad(a, b *thread) int {
	if order := cmp.Compare(len(a.tasks), len(b.tasks)); order != 0 {
		return order
	}
	return cmp.Compare(a.process.load*len(b.process.threads), b.process.load*len(a.process.threads))
}

// lightest returns the least loaded of the threads that fit, or nil.
func lightest(threads []*thread, fits func(*thread) bool) (best *thread) {
	for _, t := range threads {
		if fits(t) && (best == nil || compareLoad(t, best) < 0) {
			best = t
		}
	}
	return best
}
