package members

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
	"sazava/internal/metadata"
)

// The numbers that the keys of a share group's records start with, each with the type of its value.
const (
	kindMember      record.Kind = 10 // description
	kindGroup       record.Kind = 11 // groupEpoch
	kindTargetEpoch record.Kind = 12 // record.TargetEpoch
	kindTarget      record.Kind = 13 // as record.EncodeTarget gives it
	kindProgress    record.Kind = 14 // progress
	kindStates      record.Kind = 15 // states
)

func isOfMember(kind record.Kind) bool {
	return kind == kindMember || kind == kindTarget || kind == kindProgress
}

// write queues one of the group's records. A nil value is a tombstone.
func (g *shareGroup) write(m *group.Machine, kind record.Kind, member string, value []byte) {
	key := kbin.AppendString(kbin.AppendInt16(nil, int16(kind)), g.id)
	if isOfMember(kind) {
		key = kbin.AppendString(key, member)
	}
	m.Write(shard.Record{Key: key, Value: value})
}

// Every value starts with its version, 0, and ends with its tags, of which none is written.
func newValue() []byte { return make([]byte, 2, 64) }

func readValue(src []byte, read func(*kbin.Reader)) error {
	r := kbin.Reader{Src: src}
	if version := r.Int16(); version != 0 {
		return fmt.Errorf("record of version %d, and the newest known is 0", version)
	}
	read(&r)
	kmsg.SkipTags(&r)
	return r.Complete()
}

// A description is what a member has said of itself.
type description struct {
	rackID, clientID, clientHost string
	topics                       []string
}

func (d description) equal(other description) bool {
	return d.rackID == other.rackID && d.clientID == other.clientID && d.clientHost == other.clientHost && slices.Equal(d.topics, other.topics)
}

func (d description) encode() []byte {
	dst := kbin.AppendCompactNullableString(newValue(), nullable(d.rackID))
	dst = kbin.AppendCompactString(kbin.AppendCompactString(dst, d.clientID), d.clientHost)
	dst = kbin.AppendCompactArrayLen(dst, len(d.topics))
	for _, topic := range d.topics {
		dst = kbin.AppendCompactString(dst, topic)
	}
	return append(dst, 0)
}

func (d *description) read(r *kbin.Reader) {
	*d = description{rackID: textOf(r.CompactNullableString()), clientID: r.CompactString(), clientHost: r.CompactString()}
	for range r.CompactArrayLen() {
		d.topics = append(d.topics, r.CompactString())
	}
	d.topics = sortedNames(d.topics)
}

// A groupEpoch counts the changes that call for a new assignment.
type groupEpoch struct {
	number int32
	// topicsHash sums up the partitions that could be assigned in this epoch.
	topicsHash int64
}

func (e groupEpoch) encode() []byte {
	return append(kbin.AppendInt64(kbin.AppendInt32(newValue(), e.number), e.topicsHash), 0)
}

func (e *groupEpoch) read(r *kbin.Reader) { *e = groupEpoch{r.Int32(), r.Int64()} }

// progress is what a member has been told.
type progress struct {
	epoch, previousEpoch int32
	assigned             assignor.Set
}

func (p progress) encode() []byte {
	const stable = 0
	dst := kbin.AppendInt8(kbin.AppendInt32(kbin.AppendInt32(newValue(), p.epoch), p.previousEpoch), stable)
	return append(appendSet(dst, p.assigned, nil), 0)
}

func (p *progress) read(r *kbin.Reader) {
	p.epoch, p.previousEpoch = r.Int32(), r.Int32()
	r.Int8()
	p.assigned = readSet(r, false)
}

// states says which partitions have a delivery state in __share_group_state.
type states struct {
	initializing, initialized assignor.Set
	deleting                  []metadata.TopicID
}

// encode takes states of which the image has every topic.
func (s states) encode(image *metadata.Image) []byte {
	dst := appendSet(appendSet(newValue(), s.initializing, image), s.initialized, image)
	dst = kbin.AppendCompactArrayLen(dst, len(s.deleting))
	for _, id := range s.deleting {
		dst = append(kbin.AppendCompactString(kbin.AppendUuid(dst, id), image.TopicByID(id).Name), 0)
	}
	return append(dst, 0)
}

func (s *states) read(r *kbin.Reader) {
	*s = states{initializing: readSet(r, true), initialized: readSet(r, true)}
	for range r.CompactArrayLen() {
		s.deleting = append(s.deleting, r.Uuid())
		r.CompactString()
		kmsg.SkipTags(r)
	}
}

// appendSet writes the topics' names too, unless names is nil.
func appendSet(dst []byte, set assignor.Set, names *metadata.Image) []byte {
	var topics int
	var body []byte
	for id, indexes := range set.ByTopic() {
		topics++
		body = kbin.AppendUuid(body, id)
		if names != nil {
			body = kbin.AppendCompactString(body, names.TopicByID(id).Name)
		}
		body = kbin.AppendCompactArrayLen(body, len(indexes))
		for _, index := range indexes {
			body = kbin.AppendInt32(body, index)
		}
		body = append(body, 0)
	}
	return append(kbin.AppendCompactArrayLen(dst, topics), body...)
}

func readSet(r *kbin.Reader, named bool) assignor.Set {
	var partitions []assignor.Partition
	for range r.CompactArrayLen() {
		id := r.Uuid()
		if named {
			r.CompactString()
		}
		for range r.CompactArrayLen() {
			partitions = append(partitions, assignor.Partition{Topic: id, Index: r.Int32()})
		}
		kmsg.SkipTags(r)
	}
	return assignor.NewSet(partitions)
}

func sortedNames(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func textOf(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

func nullable(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
