package partition

import (
	"math"
	"slices"

	"sazava/internal/wake"
)

// Beside the high watermark that it needs, a waiter may wait for these.
const (
	// onSync is met by the end of an fsync, and by any rise of the high watermark.
	onSync int64 = -1
	// everyone is met only when all waiters are woken.
	everyone int64 = math.MaxInt64
)

// A waiter is signalled once, and then forgotten.
type waiter struct {
	signal wake.Signal
	offset int64
}

func (p *Partition) await(s wake.Signal, offset int64) {
	for i := range p.waiters {
		if w := &p.waiters[i]; w.signal == s {
			w.offset = min(w.offset, offset)
			return
		}
	}
	p.waiters = append(p.waiters, waiter{s, offset})
}

func (p *Partition) wakeWaiters(through int64) {
	p.waiters = slices.DeleteFunc(p.waiters, func(w waiter) bool {
		if w.offset <= through {
			w.signal.Notify()
		}
		return w.offset <= through
	})
}

// Forget drops a signal that is no longer listened to.
func (p *Partition) Forget(s wake.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiters = slices.DeleteFunc(p.waiters, func(w waiter) bool { return w.signal == s })
}

func (p *Partition) wakeAll() {
	p.wakeWaiters(everyone)
	p.consumers.fire()
	p.followers.fire()
}

// A Watcher hears that a partition has changed. It is called under the partition's lock.
type Watcher interface {
	// Changed, unless urgent, only asks for a look before the next reply.
	Changed(urgent bool)
}

// A Watch is one reader's place among those who wait on a partition. Inspect
// sets it and the first urgent change spends it, so an absent reader costs once.
type Watch struct {
	Watcher Watcher
	// Eager makes every change urgent.
	Eager bool

	list  *watchList
	index int
}

type watchList []*Watch

func (l *watchList) add(w *Watch) {
	if w.list == nil {
		w.list, w.index = l, len(*l)
		*l = append(*l, w)
	}
}

func (l *watchList) fire() {
	for _, w := range *l {
		w.list = nil
		w.Watcher.Changed(true)
	}
	clear(*l)
	*l = (*l)[:0]
}

// notifyLazily leaves the watches set.
func (l *watchList) notifyLazily() {
	for _, w := range *l {
		w.Watcher.Changed(w.Eager)
	}
}

// Unwatch makes sure that the Watcher is not called again.
func (p *Partition) Unwatch(w *Watch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.list == nil {
		return
	}
	list, last := *w.list, len(*w.list)-1
	list[w.index], list[last].index = list[last], w.index
	list[last] = nil
	*w.list, w.list = list[:last], nil
}
