package record

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// NotValidated stands for a topology whose topics are not in order.
const NotValidated = -1

// A Group counts the changes that call for a new assignment, and says what the last one was made from.
type Group struct {
	Epoch int32
	// TopicsHash sums up the topology's topics as they were in this epoch.
	TopicsHash int64
	// Validated is the epoch of the topology if its topics were in order, and otherwise NotValidated.
	Validated int32
	// Settings are those that bear on the assignment.
	Settings map[string]string
	// EmptiedAt is when the last member left, in Unix milliseconds. It is 0 while there are members, and in Kafka's records.
	EmptiedAt int64
}

const (
	validatedTag = 0
	settingsTag  = 1
	// emptiedTag is far above the tags that Kafka assigns, and its readers pass over it.
	emptiedTag = 10_000
)

// Encode returns the value's bytes.
func (g Group) Encode() []byte {
	var tags kmsg.Tags
	if g.Validated != NotValidated {
		tags.Set(validatedTag, kbin.AppendInt32(nil, g.Validated))
	}
	if g.Settings != nil {
		tags.Set(settingsTag, appendPairs(nil, g.Settings))
	}
	if g.EmptiedAt != 0 {
		tags.Set(emptiedTag, kbin.AppendInt64(nil, g.EmptiedAt))
	}
	return appendTags(kbin.AppendInt64(kbin.AppendInt32(newValue(), g.Epoch), g.TopicsHash), tags)
}

// ReadGroup decodes the value of KindGroup.
func ReadGroup(src []byte) (Group, error) {
	return readValue(src, func(r *reader) Group {
		g := Group{Epoch: r.Int32(), TopicsHash: r.Int64(), Validated: NotValidated}
		r.end(func(tag uint32, field *reader) {
			switch tag {
			case validatedTag:
				g.Validated = field.Int32()
			case settingsTag:
				g.Settings = field.pairs()
			case emptiedTag:
				g.EmptiedAt = field.Int64()
			}
		})
		return g
	})
}
