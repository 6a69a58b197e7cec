package sticky

import (
	"slices"

	"sazava/coordinator/streams/task"
)

func (a *assignor) placeStandbys(count int) {
	stateful := slices.DeleteFunc(slices.Clone(a.tasks), func(p *placement) bool { return !p.stateful })
	for _, p := range stateful {
		for _, t := range p.warm {
			if len(p.standbys) < count && !p.isOn(t.process) {
				p.addStandby(t)
			}
		}
	}
	for _, p := range stateful {
		for len(p.standbys) < count {
			p.addStandby(a.bestStandby(p))
		}
	}
	// Each move spreads a task over more racks, or else evens out the load, so the moves come to an end.
	for moved := count > 0; moved; {
		moved = false
		least := len(slices.MinFunc(a.threads, compareLoad).tasks)
		for _, p := range stateful {
			for range count {
				moved = a.reconsiderFirstStandby(p, least) || moved
			}
		}
	}
}

// reconsiderFirstStandby takes a standby off and adds it again as the last, on another thread if that is clearly better.
func (a *assignor) reconsiderFirstStandby(p *placement, leastLoad int) (moved bool) {
	holder := p.standbys[0]
	p.standbys = p.standbys[1:]
	delete(holder.tasks, p.id)
	holder.process.addLoad(-1)
	next := holder
	if clashes := p.clashes(holder.process); clashes > 0 || len(holder.tasks) > leastLoad {
		if best := a.bestStandby(p); p.clashes(best.process) < clashes || len(best.tasks) < len(holder.tasks) {
			next = best
		}
	}
	p.addStandby(next)
	return next != holder
}

func (p *placement) addStandby(t *thread) {
	p.standbys = append(p.standbys, t)
	t.take(p, task.Standby)
}

// bestStandby returns the least loaded thread of the processes that share the fewest racks with the task's holders.
func (a *assignor) bestStandby(p *placement) *thread {
	var best *process
	var fewest int
	for _, process := range a.processes {
		lighter := best == nil || process.least < best.least || process.least == best.least && process.load*len(best.threads) < best.load*len(process.threads)
		if !lighter && fewest == 0 || p.isOn(process) {
			continue
		}
		if clashes := p.clashes(process); best == nil || clashes < fewest || clashes == fewest && lighter {
			best, fewest = process, clashes
		}
	}
	return best.lightest
}

func (p *placement) isOn(process *process) bool {
	return p.active.process == process || slices.ContainsFunc(p.standbys, func(t *thread) bool { return t.process == process })
}

// clashes counts the racks that a process shares with each holder of the task.
func (p *placement) clashes(process *process) (count int) {
	for i, rack := range process.racks {
		if p.active.process.racks[i] == rack {
			count++
		}
		for _, t := range p.standbys {
			if t.process.racks[i] == rack {
				count++
			}
		}
	}
	return count
}
