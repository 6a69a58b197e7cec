package record

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/streams/task"
)

// EncodeTarget returns the value of KindTarget: the tasks that a member is to have.
func EncodeTarget(target task.Assignment) []byte {
	return append(appendTasks(newValue(), target, nil), noTags)
}

// ReadTarget decodes the value of KindTarget.
func ReadTarget(src []byte) (task.Assignment, error) {
	return readValue(src, func(r *reader) task.Assignment {
		target := r.tasks(map[task.ID]int32{})
		r.skipTags()
		return target
	})
}

// A State is how far a member is from its target.
type State int8

// The states of a member. Unlike a consumer group's, they count from 1.
const (
	// Stable has all that its epoch gives it.
	Stable State = iota + 1
	// Revoking must give up tasks before it gets the next epoch.
	Revoking
	// Waiting is in the target's epoch, and waits for others to give up tasks.
	Waiting
)

// Progress is what a member holds on the way to its target.
type Progress struct {
	Epoch, PreviousEpoch int32
	State                State
	// A task is in both while it turns from an active task into a standby.
	Assigned, Revoking task.Assignment
	// Since has the epoch in which each active task of the two was assigned.
	Since map[task.ID]int32
}

// Equal reports whether nothing differs.
func (p Progress) Equal(other Progress) bool {
	return p.Epoch == other.Epoch && p.PreviousEpoch == other.PreviousEpoch && p.State == other.State &&
		maps.Equal(p.Assigned, other.Assigned) && maps.Equal(p.Revoking, other.Revoking) && maps.Equal(p.Since, other.Since)
}

// Encode returns the value's bytes.
func (p Progress) Encode() []byte {
	dst := kbin.AppendInt8(kbin.AppendInt32(kbin.AppendInt32(newValue(), p.Epoch), p.PreviousEpoch), int8(p.State))
	return append(appendTasks(appendTasks(dst, p.Assigned, p.Since), p.Revoking, p.Since), noTags)
}

// ReadProgress decodes the value of KindProgress.
func ReadProgress(src []byte) (Progress, error) {
	return readValue(src, func(r *reader) Progress {
		p := Progress{Epoch: r.Int32(), PreviousEpoch: r.Int32(), State: State(r.Int8()), Since: map[task.ID]int32{}}
		p.Assigned, p.Revoking = r.tasks(p.Since), r.tasks(p.Since)
		r.skipTags()
		// Kafka 4.1 stored no epochs with the tasks. The member has had them since its own epoch at the latest.
		for _, tasks := range []task.Assignment{p.Assigned, p.Revoking} {
			for id, role := range tasks {
				if _, known := p.Since[id]; role == task.Active && !known {
					p.Since[id] = max(p.Epoch, 0)
				}
			}
		}
		return p
	})
}

const epochsTag = 0

// appendTasks writes a list for each role, and the active tasks' epochs unless since is nil.
func appendTasks(dst []byte, tasks task.Assignment, since map[task.ID]int32) []byte {
	for _, role := range task.Roles {
		dst = appendArray(dst, tasks.List(role), func(dst []byte, run kmsg.TaskIDs) []byte {
			var tags kmsg.Tags
			if role == task.Active && since != nil {
				tags.Set(epochsTag, appendArray(nil, run.Partitions, func(dst []byte, partition int32) []byte {
					return kbin.AppendInt32(dst, since[task.ID{Subtopology: run.SubtopologyID, Partition: partition}])
				}))
			}
			return appendTags(appendArray(kbin.AppendCompactString(dst, run.SubtopologyID), run.Partitions, kbin.AppendInt32), tags)
		})
	}
	return dst
}

// tasks reads what appendTasks writes, and adds the epochs to since.
func (r *reader) tasks(since map[task.ID]int32) task.Assignment {
	readRun := func(r *reader) kmsg.TaskIDs {
		run := kmsg.TaskIDs{SubtopologyID: r.CompactString(), Partitions: readArray(r, (*reader).Int32)}
		r.end(func(tag uint32, field *reader) {
			if tag != epochsTag {
				return
			}
			epochs := readArray(field, (*reader).Int32)
			for i := range min(len(epochs), len(run.Partitions)) {
				since[task.ID{Subtopology: run.SubtopologyID, Partition: run.Partitions[i]}] = epochs[i]
			}
		})
		return run
	}
	return task.FromLists(readArray(r, readRun), readArray(r, readRun), readArray(r, readRun))
}
