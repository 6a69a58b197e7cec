// Package task names the units of work of a Kafka Streams application.
//
// # Invariants
//
//   - An Assignment gives a task one role at most.
//   - Whatever is listed from an Assignment is in order, so that equal assignments have equal bytes.
package task

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// An ID is one partition of a subtopology's source topics.
type ID struct {
	Subtopology string
	Partition   int32
}

// Compare orders tasks by subtopology, and then by partition.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Subtopology, other.Subtopology), cmp.Compare(id.Partition, other.Partition))
}

// A Role is what a member does with a task.
type Role int8

// The zero Role is that of a task which is not assigned.
const (
	// Active processes the task's records.
	Active Role = iota + 1
	// Standby keeps a copy of the task's state.
	Standby
	// Warmup is a standby that is to become active. Requests and records can carry it, but it is never assigned.
	Warmup
)

// Roles is in the order that requests and records list them.
var Roles = [...]Role{Active, Standby, Warmup}

// An Assignment is one member's tasks.
type Assignment map[ID]Role

// FromLists makes an Assignment from the lists of a request or a record. Of two roles for a task, the first holds.
func FromLists(active, standby, warmup []kmsg.TaskIDs) Assignment {
	a := Assignment{}
	for i, list := range [...][]kmsg.TaskIDs{active, standby, warmup} {
		for _, tasks := range list {
			for _, partition := range tasks.Partitions {
				id := ID{tasks.SubtopologyID, partition}
				a[id] = cmp.Or(a[id], Roles[i])
			}
		}
	}
	return a
}

// Sorted returns the tasks of all roles.
func (a Assignment) Sorted() []ID { return slices.SortedFunc(maps.Keys(a), ID.Compare) }

// List returns the tasks of one role. It is never nil, which on the wire would mean that nothing has changed.
func (a Assignment) List(role Role) []kmsg.TaskIDs {
	list := []kmsg.TaskIDs{}
	for _, id := range a.Sorted() {
		if a[id] != role {
			continue
		}
		if len(list) == 0 || list[len(list)-1].SubtopologyID != id.Subtopology {
			list = append(list, kmsg.TaskIDs{SubtopologyID: id.Subtopology})
		}
		last := &list[len(list)-1]
		last.Partitions = append(last.Partitions, id.Partition)
	}
	return list
}
