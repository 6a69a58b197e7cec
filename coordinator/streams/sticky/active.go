package sticky

import (
	"cmp"
	"slices"

	"sazava/coordinator/streams/task"
)

// A stake is how many tasks a thread or a process had as their owner, and as a standby.
type stake struct{ active, standby int }

// beyond orders stakes, the largest first, by what they have over an even share of the active tasks.
func (s stake) beyond(share int, other stake, otherShare int) int {
	return cmp.Or(cmp.Compare(other.active-otherShare, s.active-share), cmp.Compare(other.standby, s.standby))
}

// setQuotas shares the tasks out evenly. Those that are left over are shared among the processes
// before their threads, so that a new process gets work even where there are more threads than tasks.
func (a *assignor) setQuotas() {
	ofThread, ofProcess := a.stakes()
	base, spare := len(a.tasks)/len(a.threads), len(a.tasks)%len(a.threads)
	extras, left := map[*process]int{}, spare
	var roundedDown []*process
	for _, p := range a.processes {
		extras[p] = spare * len(p.threads) / len(a.threads)
		left -= extras[p]
		if spare*len(p.threads)%len(a.threads) != 0 {
			roundedDown = append(roundedDown, p)
		}
	}
	share := func(p *process) int { return base*len(p.threads) + extras[p] }
	slices.SortStableFunc(roundedDown, func(p, q *process) int { return ofProcess[p].beyond(share(p), ofProcess[q], share(q)) })
	for _, p := range roundedDown[:left] {
		extras[p]++
	}
	for _, p := range a.processes {
		for i, t := range slices.SortedStableFunc(slices.Values(p.threads), func(t, u *thread) int { return ofThread[t].beyond(base, ofThread[u], base) }) {
			t.quota = base
			if i < extras[p] {
				t.quota++
			}
		}
	}
}

func (a *assignor) stakes() (map[*thread]stake, map[*process]stake) {
	ofThread, ofProcess := map[*thread]stake{}, map[*process]stake{}
	for _, p := range a.tasks {
		for _, t := range p.warm {
			own, all := ofThread[t], ofProcess[t.process]
			if t.Previous[p.id] == task.Active {
				own.active, all.active = own.active+1, all.active+1
			} else {
				own.standby, all.standby = own.standby+1, all.standby+1
			}
			ofThread[t], ofProcess[t.process] = own, all
		}
	}
	return ofThread, ofProcess
}

func (t *thread) hasRoom() bool { return len(t.tasks) < t.quota }

func (a *assignor) placeActives() {
	// Going by partition, a thread with too many tasks keeps some of each subtopology.
	byPartition := slices.SortedStableFunc(slices.Values(a.tasks), func(p, q *placement) int { return cmp.Compare(p.id.Partition, q.id.Partition) })
	place := func(tasks []*placement, choose func(*placement) *thread) {
		for _, p := range tasks {
			if p.active != nil {
				continue
			}
			if p.active = choose(p); p.active != nil {
				p.active.take(p, task.Active)
			}
		}
	}
	place(byPartition, (*placement).lastOwner)
	place(byPartition, (*placement).warmest)
	// Going by subtopology, each one's tasks are spread over the threads.
	place(a.tasks, func(*placement) *thread { return lightest(a.threads, (*thread).hasRoom) })
}

func (p *placement) lastOwner() *thread {
	if len(p.warm) > 0 && p.warm[0].Previous[p.id] == task.Active && p.warm[0].hasRoom() {
		return p.warm[0]
	}
	return nil
}

// warmest returns a thread with room whose process has the task's state, or nil.
func (p *placement) warmest() *thread {
	for _, t := range p.warm {
		if t.hasRoom() {
			return t
		}
		if sibling := lightest(t.process.threads, (*thread).hasRoom); sibling != nil {
			return sibling
		}
	}
	return nil
}
