package records

import "github.com/twmb/franz-go/pkg/kmsg"

// refusalTag is the empty tagged field by which a follower says that it could
// not use what it was last sent from its fetch offset.
const refusalTag = CompactionTag + 1

// IsRefusal reports whether SetRefusal was called on the tags.
func IsRefusal(tags *kmsg.Tags) (found bool) {
	tags.Each(func(tag uint32, _ []byte) { found = found || tag == refusalTag })
	return found
}

// SetRefusal asks the leader to check its own copy.
func SetRefusal(tags *kmsg.Tags) { tags.Set(refusalTag, nil) }
