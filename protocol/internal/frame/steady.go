package frame

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// What a connection keeps for its next request: the items of each array, and of all.
const steadyItemsMax, steadyKeptMax = freeItemsMax, 512

// steady decodes the Produce and Fetch of a client or follower in its stride into the
// memory of the last one, where kmsg would allocate for each topic. It declines all
// else: other tags, old versions, long arrays, and anything malformed.
type steady struct {
	produce       kmsg.ProduceRequest
	transactionID string
	fetch         kmsg.FetchRequest
	kept          int
}

// decode returns nil if it declines. Only a Produce's records point into body.
func (s *steady) decode(key kmsg.Key, version int16, body []byte) kmsg.Request {
	switch r := (fields{Reader: kbin.Reader{Src: body}}); {
	case key == kmsg.Produce && version >= 3 && version <= 13 && s.decodeProduce(&r, version):
		return &s.produce
	case key == kmsg.Fetch && version >= 12 && version <= 18 && s.decodeFetch(&r, version):
		return &s.fetch
	}
	return nil
}

// forget drops the pointers into the last frame, so that an idle connection pins no buffer.
func (s *steady) forget() {
	for i := range s.produce.Topics {
		clear(s.produce.Topics[i].Partitions)
	}
}

func (s *steady) decodeProduce(r *fields, version int16) bool {
	req := &s.produce
	req.Version, req.TransactionID, r.flexible = version, nil, version >= 9
	if length := r.textLength(); length != -1 {
		r.text(&s.transactionID, length)
		req.TransactionID = &s.transactionID
	}
	req.Acks, req.TimeoutMillis = r.Int16(), r.Int32()
	req.Topics = resized(s, r, req.Topics)
	for i := range req.Topics {
		topic := &req.Topics[i]
		r.topic(&topic.Topic, &topic.TopicID, version)
		topic.Partitions = resized(s, r, topic.Partitions)
		for j := range topic.Partitions {
			topic.Partitions[j] = kmsg.ProduceRequestTopicPartition{Partition: r.Int32(), Records: r.Span(r.length())}
			r.noTags()
		}
		r.noTags()
	}
	r.noTags()
	return r.Ok()
}

func (s *steady) decodeFetch(r *fields, version int16) bool {
	req := &s.fetch
	req.Default()
	req.Version, r.flexible = version, true
	if version <= 14 {
		req.ReplicaID = r.Int32()
	}
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = r.Int32(), r.Int32(), r.Int32()
	req.IsolationLevel, req.SessionID, req.SessionEpoch = r.Int8(), r.Int32(), r.Int32()
	req.Topics = resized(s, r, req.Topics)
	for i := range req.Topics {
		topic := &req.Topics[i]
		r.topic(&topic.Topic, &topic.TopicID, version)
		topic.Partitions = resized(s, r, topic.Partitions)
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			p.Default()
			p.Partition, p.CurrentLeaderEpoch, p.FetchOffset = r.Int32(), r.Int32(), r.Int64()
			p.LastFetchedEpoch, p.LogStartOffset, p.PartitionMaxBytes = r.Int32(), r.Int64(), r.Int32()
			r.noTags()
		}
		r.noTags()
	}
	forgotten := r.count()
	r.text(&req.Rack, r.textLength())
	if tags := r.Uvarint(); tags > 0 {
		// A follower names itself in a tag: its id, its broker epoch, and no tags of its own.
		const withReplicaState, replicaStateTag, replicaStateBytes = 15, 1, 4 + 8 + 1
		if tags > 1 || version < withReplicaState || r.Uvarint() != replicaStateTag || r.Uvarint() != replicaStateBytes {
			return false
		}
		req.ReplicaState.ID, req.ReplicaState.Epoch = r.Int32(), r.Int64()
		r.noTags()
	}
	return r.Ok() && forgotten == 0
}

// resized keeps the items beyond the length, for their arrays and names.
func resized[Item any](s *steady, r *fields, items []Item) []Item {
	length := r.count()
	if more := length - cap(items); more > 0 {
		if s.kept+more > steadyKeptMax {
			r.decline()
			return items[:0]
		}
		s.kept += more
		items = append(make([]Item, 0, length), items[:cap(items)]...)
	}
	return items[:length]
}

// fields reads in both of the protocol's encodings.
type fields struct {
	kbin.Reader
	flexible bool
}

func (r *fields) decline() { r.Span(-1) }

func (r *fields) length() int {
	if r.flexible {
		return int(r.Uvarint()) - 1
	}
	return int(r.Int32())
}

func (r *fields) textLength() int {
	if r.flexible {
		return r.length()
	}
	return int(r.Int16())
}

func (r *fields) count() int {
	count := r.length()
	if count < 0 || count > steadyItemsMax {
		r.decline()
		return 0
	}
	return count
}

// text allocates only if the text has changed.
func (r *fields) text(into *string, length int) {
	const lengthMax = 255
	if length > lengthMax {
		r.decline()
	} else if text := r.Span(length); string(text) != *into {
		*into = string(text)
	}
}

func (r *fields) topic(name *string, id *[16]byte, version int16) {
	if version >= 13 {
		*name, *id = "", r.Uuid()
		return
	}
	*id = [16]byte{}
	r.text(name, r.textLength())
}

func (r *fields) noTags() {
	if r.flexible && r.Uvarint() != 0 {
		r.decline()
	}
}
