package streams

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"sazava/coordinator/streams/task"
)

var inputOf = map[string]string{"0": "words", "1": "rekeyed"}

// Threads come and go over a network that loses replies, while the log refuses writes, is compacted and is loaded again.
func TestATaskNeverHasTwoOwners(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, fmt.Sprint("group.streams.num.standby.replicas=", rapid.IntRange(0, 2).Draw(t, "standbys")),
			"group.streams.assignment.interval.ms=1000", "group.streams.initial.rebalance.delay.ms=1000")
		w.createTopic("words", 3)
		var threads []*thread
		for i, process := range []string{"a", "a", "b", "b", "c"} {
			threads = append(threads, w.thread(fmt.Sprint("m", i), process))
		}
		threads[3].instance = new("static")
		anyThread := func(t *rapid.T) *thread { return threads[rapid.IntRange(0, len(threads)-1).Draw(t, "thread")] }
		act := func(t *rapid.T) {
			c := anyThread(t)
			c.running = c.granted
			if err := c.exchange(rapid.IntRange(0, 5).Draw(t, "loss") == 5); errors.Is(err, kerr.InvalidRequest) {
				t.Fatal(err)
			}
			w.advance(600 * time.Millisecond)
		}
		t.Repeat(map[string]func(*rapid.T){
			"act": act, "act again": act, "act once more": act,
			"all act": func(*rapid.T) {
				for _, c := range threads {
					c.running = c.granted
					_ = c.exchange(false)
				}
			},
			"stay busy": func(t *rapid.T) {
				// One that lists its tasks while it is still taking up others would understate them.
				if c := anyThread(t); c.request().ActiveTasks == nil {
					_ = c.exchange(false)
				}
			},
			"restart": func(t *rapid.T) {
				c, epoch := anyThread(t), int32(leaveEpoch)
				if c.instance != nil {
					epoch, c.process = awayEpoch, rapid.SampledFrom([]string{"b", "c"}).Draw(t, "process")
				}
				_ = c.leave(epoch, false)
				c.id += "'"
			},
			"wait": func(t *rapid.T) { w.advance(time.Duration(rapid.IntRange(1, 25).Draw(t, "seconds")) * time.Second) },
			"refuse": func(t *rapid.T) {
				w.refusal = rapid.SampledFrom([]error{nil, nil, kerr.CoordinatorNotAvailable}).Draw(t, "refusal")
			},
			"reload": func(t *rapid.T) {
				if w.m.Membership("app") == nil {
					return
				}
				before, used := w.describe(), w.budget.Used()
				if rapid.Bool().Draw(t, "compacted") {
					w.compact(rapid.Bool().Draw(t, "tombstones"))
				}
				w.reload()
				if after := w.describe(); !reflect.DeepEqual(before, after) || used != w.budget.Used() {
					t.Fatalf("%+v in %v was loaded as %+v in %v", before, used, after, w.budget.Used())
				}
			},
			"": func(t *rapid.T) { checkOwners(t, w, threads) },
		})

		w.refusal = nil
		for range 16 { // long enough for the sessions of those that vanished to end
			for _, c := range threads {
				c.running = c.granted
				_ = c.exchange(false)
				checkOwners(t, w, threads)
			}
			w.advance(5 * time.Second)
		}
		if owners := checkOwners(t, w, threads); len(owners) != 6 || w.describe().State != "Stable" {
			t.Fatalf("the group did not settle: %+v", w.describe())
		}
		fresh := *threads[0]
		fresh.endpointsEpoch = -1
		fresh.beat()
		for _, c := range threads {
			if !reflect.DeepEqual(c.endpoints, fresh.endpoints) {
				t.Fatalf("%s knows the endpoints %v, and they are %v", c.id, c.endpoints, fresh.endpoints)
			}
		}
	})
}

// checkOwners judges by what the threads believe. One that has been removed and does not know it yet must be unable to commit.
func checkOwners(t *rapid.T, w *world, threads []*thread) map[task.ID]*thread {
	g, _ := find(w.m, "app")
	owners, inProcess := map[task.ID]*thread{}, map[string]*thread{}
	mayCommit := func(c *thread, id task.ID) bool {
		refusal := w.refusal
		defer func() { w.refusal = refusal }()
		w.refusal = nil
		return w.commit(c.id, c.epoch, inputOf[id.Subtopology], id.Partition) == nil
	}
	for _, c := range threads {
		removed := g == nil || g.members[c.id] == nil
		for id, role := range c.running {
			if role == task.Active && mayCommit(c, id) == removed {
				t.Fatalf("%s runs %v in epoch %d, and being removed is %v, but so is being able to commit", c.id, id, c.epoch, removed)
			}
			if removed {
				continue
			}
			if other := inProcess[fmt.Sprint(c.process, id)]; other != nil {
				t.Fatalf("%s and %s of one process both have %v", c.id, other.id, id)
			}
			inProcess[fmt.Sprint(c.process, id)] = c
			if role == task.Active {
				if owners[id] != nil {
					t.Fatalf("%s and %s both run %v", c.id, owners[id].id, id)
				}
				owners[id] = c
			}
		}
	}
	return owners
}
