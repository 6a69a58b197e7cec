package replicaset

import (
	"maps"
	"slices"
	"time"

	"sazava/internal/metadata"
	"sazava/replication/partition"
)

const (
	// runningMax bounds the tasks, and so the threads, that wait for disks at once.
	runningMax = 32
	// runningPerTopicMax leaves room for others beside a topic whose tasks hang.
	// As many again may run if they are hurried.
	runningPerTopicMax = 4
)

// A task brings the log of one name in line with the newest image.
type task struct {
	name metadata.TopicPartition
	lane *lane
	// deletes says that the log there is must go first, after retired, if set, has stopped writing.
	deletes bool
	retired *partition.Partition
	// between, unless nil, is called once retired has stopped writing.
	between func()
	// due is a task that has been ordered since it last began.
	due, running bool
	// done is nil until the task is hurried.
	done chan struct{}
}

// A lane is the tasks of one topic.
type lane struct {
	// A task may be in both lists, and is passed over once it has begun.
	hurried, waiting []*task
	count, running   int
	hasTurn          bool
	movedAt          time.Time
	done             chan struct{}
}

// A queue decides which task runs next. It holds at most one for each name.
type queue struct {
	byName            map[metadata.TopicPartition]*task
	lanes             map[string]*lane
	firstTurns, turns []*lane
	running           int
	movedAt           time.Time
}

func newQueue() queue {
	return queue{byName: map[metadata.TopicPartition]*task{}, lanes: map[string]*lane{}}
}

// order makes the task of a name due.
func (q *queue) order(name metadata.TopicPartition) *task {
	t := q.byName[name]
	if t == nil {
		l := q.lanes[name.Topic]
		if l == nil {
			l = &lane{done: make(chan struct{})}
			q.lanes[name.Topic] = l
		}
		l.count++
		t = &task{name: name, lane: l}
		q.byName[name] = t
	}
	if !t.due && !t.running {
		t.lane.waiting = append(t.lane.waiting, t)
		q.giveTurn(t.lane)
	}
	t.due = true
	return t
}

// hurry puts a task first in its lane, and the lane first in turn.
func (q *queue) hurry(t *task) {
	if t.done != nil {
		return
	}
	t.done = make(chan struct{})
	t.lane.hurried = append(t.lane.hurried, t)
	q.firstTurns = append(q.firstTurns, t.lane)
}

func (q *queue) giveTurn(l *lane) {
	if !l.hasTurn && len(l.hurried)+len(l.waiting) > 0 && l.running < runningPerTopicMax {
		l.hasTurn = true
		q.turns = append(q.turns, l)
	}
}

// next returns a task that is to begin now, or nil.
func (q *queue) next(now time.Time) *task {
	for q.running < runningMax && len(q.firstTurns)+len(q.turns) > 0 {
		var l *lane
		limit := runningPerTopicMax
		if len(q.firstTurns) > 0 {
			l, q.firstTurns, limit = q.firstTurns[0], q.firstTurns[1:], 2*runningPerTopicMax
		} else {
			l, q.turns = q.turns[0], q.turns[1:]
			l.hasTurn = false
		}
		if l.running >= limit {
			continue
		}
		if t := l.take(); t != nil {
			q.begin(t, now)
			return t
		}
	}
	return nil
}

func (l *lane) take() *task {
	for _, list := range []*[]*task{&l.hurried, &l.waiting} {
		for len(*list) > 0 {
			t := (*list)[0]
			*list = (*list)[1:]
			if t.due && !t.running {
				return t
			}
		}
	}
	return nil
}

// begin counts as a move only where nothing ran, since a stalled disk lets tasks begin too.
func (q *queue) begin(t *task, now time.Time) {
	if t.lane.running == 0 {
		t.lane.movedAt = now
	}
	if q.running == 0 {
		q.movedAt = now
	}
	t.due, t.running = false, true
	t.lane.running++
	q.running++
	q.giveTurn(t.lane)
}

func (q *queue) finish(t *task, now time.Time) {
	l := t.lane
	t.running = false
	l.running--
	q.running--
	l.movedAt, q.movedAt = now, now
	if t.due {
		l.waiting = append(l.waiting, t)
	} else {
		q.remove(t)
	}
	q.giveTurn(l)
}

func (q *queue) remove(t *task) {
	delete(q.byName, t.name)
	if t.done != nil {
		close(t.done)
	}
	t.lane.count--
	if t.lane.count == 0 {
		delete(q.lanes, t.name.Topic)
		close(t.lane.done)
	}
	if len(q.byName) == 0 {
		*q = newQueue() // maps keep their size, and a large topic makes them large
	}
}

// lastMove takes a lane in which nothing runs to wait for all the others.
func (q *queue) lastMove(l *lane) time.Time {
	if l.running == 0 {
		return q.movedAt
	}
	return l.movedAt
}

func (q *queue) topics() []string { return slices.Sorted(maps.Keys(q.lanes)) }

// abandon drops all that has not begun, and returns the replicas that it would have closed.
func (q *queue) abandon() (retired []*partition.Partition) {
	for _, t := range slices.Collect(maps.Values(q.byName)) {
		if t.retired != nil {
			retired = append(retired, t.retired)
		}
		t.due, t.retired = false, nil
		if !t.running {
			q.remove(t)
		}
	}
	return retired
}
