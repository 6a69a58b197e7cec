package console

import (
	"maps"
	"sync"
	"time"

	"sazava/broker/internal/console/diagnosis"
)

const (
	// watchedWeightMax bounds a session's histories. A partition or member weighs 1, and a history historyWeight.
	watchedWeightMax = 20_000
	historyWeight    = 100
)

// watches holds the histories of the groups that a session looks at.
type watches struct {
	mu      sync.Mutex
	byGroup map[string]*watch
}

type watch struct {
	diagnosis.Watch
	weight int
	at     time.Time
}

func weigh(o diagnosis.Observation) int {
	return historyWeight + len(o.Partitions) + len(o.Members) + changesIn(o)
}

func changesIn(o diagnosis.Observation) int {
	if o.History == nil {
		return 0
	}
	return len(o.History.Changes)
}

// glance returns the worst finding. It keeps a history only if there is room.
func (ws *watches) glance(group string, seen diagnosis.Observation) diagnosis.Finding {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.take(group, seen)
	if ws.fits(w) {
		ws.byGroup[group] = w
	}
	return w.Findings()[0]
}

// study makes room for the group's history.
func (ws *watches) study(group string, seen diagnosis.Observation) ([]diagnosis.Sample, []diagnosis.Finding) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.take(group, seen)
	for other := range ws.byGroup {
		if ws.fits(w) {
			break
		}
		delete(ws.byGroup, other)
	}
	ws.byGroup[group] = w
	return w.Samples(), w.Findings()
}

// take returns the group's watch, up to date and out of the table.
func (ws *watches) take(group string, seen diagnosis.Observation) *watch {
	if ws.byGroup == nil {
		ws.byGroup = map[string]*watch{}
	}
	w := ws.byGroup[group]
	if w == nil {
		w = new(watch)
	}
	maps.DeleteFunc(ws.byGroup, func(name string, old *watch) bool { return name == group || seen.At.Sub(old.at) > diagnosis.GapMax })
	w.weight, w.at = weigh(seen), seen.At
	w.Observe(seen)
	return w
}

func (ws *watches) fits(w *watch) bool {
	weight := w.weight
	for _, other := range ws.byGroup {
		weight += other.weight
	}
	return weight <= watchedWeightMax
}
