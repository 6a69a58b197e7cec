package reply

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol/records"
)

// spliceBytesMin is the size from which sendfile beats a copy and its saved system calls.
const spliceBytesMin = 32 << 10

// fetchedPartitionBytes is about what a partition of the result takes until it is sent.
const fetchedPartitionBytes = 160

// Fetch sends a Fetch response of version 4 or later, and flushes. It is
// encoded by hand because kmsg needs the records in memory.
func (w *Writer) Fetch(correlationID int32, version int16, f *records.Fetched, leaders []kmsg.FetchResponseBroker) error {
	e := fetchEncoder{version: version, flexible: version >= 12, splices: w.splices}
	start := w.begin(correlationID, e.flexible)
	e.out = *w.buffer
	err := e.response(f, leaders)
	*w.buffer, w.splices = e.out, e.splices
	if err != nil {
		w.reset()
		return err
	}
	w.end(start, e.splicedBytes)
	w.besides = len(f.Partitions) * fetchedPartitionBytes
	return w.Flush()
}

type fetchEncoder struct {
	version      int16
	flexible     bool
	out          []byte
	splices      []splice
	splicedBytes int
}

func (e *fetchEncoder) response(f *records.Fetched, leaders []kmsg.FetchResponseBroker) error {
	e.out = kbin.AppendInt32(e.out, f.ThrottleMillis)
	if e.version >= 7 {
		e.out = kbin.AppendInt16(e.out, kafkaerr.Code(f.Err))
		e.out = kbin.AppendInt32(e.out, f.SessionID)
	}
	topics := 0
	for rest := f.Partitions; len(rest) > 0; rest = rest[firstTopicLen(rest):] {
		topics++
	}
	e.length(topics)
	for rest := f.Partitions; len(rest) > 0; {
		n := firstTopicLen(rest)
		if err := e.topic(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	if e.version >= 16 && len(leaders) > 0 {
		e.leaders(leaders)
	} else {
		e.noTags()
	}
	return nil
}

func firstTopicLen(partitions []records.FetchedPartition) int {
	first, n := &partitions[0], 1
	for n < len(partitions) && partitions[n].TopicID == first.TopicID && partitions[n].Topic == first.Topic {
		n++
	}
	return n
}

func (e *fetchEncoder) topic(partitions []records.FetchedPartition) error {
	switch {
	case e.version >= 13:
		e.out = kbin.AppendUuid(e.out, partitions[0].TopicID)
	case e.flexible:
		e.out = kbin.AppendCompactString(e.out, partitions[0].Topic)
	default:
		e.out = kbin.AppendString(e.out, partitions[0].Topic)
	}
	e.length(len(partitions))
	for i := range partitions {
		if err := e.partition(&partitions[i]); err != nil {
			return err
		}
	}
	e.noTags()
	return nil
}

func (e *fetchEncoder) partition(p *records.FetchedPartition) error {
	e.out = kbin.AppendInt32(e.out, p.Partition)
	e.out = kbin.AppendInt16(e.out, kafkaerr.Code(p.Err))
	e.out = kbin.AppendInt64(e.out, p.HighWatermark)
	e.out = kbin.AppendInt64(e.out, p.LastStableOffset)
	if e.version >= 5 {
		e.out = kbin.AppendInt64(e.out, p.LogStartOffset)
	}
	if p.Aborted == nil {
		e.length(-1)
	} else {
		e.length(len(p.Aborted))
	}
	for _, aborted := range p.Aborted {
		e.out = kbin.AppendInt64(e.out, aborted.ProducerID)
		e.out = kbin.AppendInt64(e.out, aborted.FirstOffset)
		e.noTags()
	}
	if e.version >= 11 {
		e.out = kbin.AppendInt32(e.out, p.PreferredReadReplica)
	}
	if err := e.records(p.Records); err != nil {
		return err
	}
	if e.flexible {
		e.partitionTags(p)
	}
	return nil
}

// records writes no records as an empty run: several clients fail on null.
func (e *fetchEncoder) records(region records.Region) (err error) {
	e.length(region.Size)
	if region.Size >= spliceBytesMin || region.Size > 0 && len(e.out) >= gatherBytesMax {
		if _, ok := region.Descriptor(); ok {
			e.splices = append(e.splices, splice{len(e.out), region})
			e.splicedBytes += region.Size
			return nil
		}
	}
	e.out, err = region.AppendTo(e.out)
	return err
}

func (e *fetchEncoder) partitionTags(p *records.FetchedPartition) {
	count := len(e.out)
	e.out = append(e.out, 0)
	tag := func(number, size uint32) {
		e.out[count]++
		e.out = kbin.AppendUvarint(kbin.AppendUvarint(e.out, number), size)
	}
	if p.DivergingEpoch != -1 || p.DivergingEndOffset != -1 {
		tag(0, 4+8+1)
		e.out = kbin.AppendInt64(kbin.AppendInt32(e.out, p.DivergingEpoch), p.DivergingEndOffset)
		e.noTags()
	}
	if p.LeaderID != -1 || p.LeaderEpoch != -1 {
		tag(1, 4+4+1)
		e.out = kbin.AppendInt32(kbin.AppendInt32(e.out, p.LeaderID), p.LeaderEpoch)
		e.noTags()
	}
	if p.RemovalBound > 0 {
		tag(records.CompactionTag, 8)
		e.out = kbin.AppendInt64(e.out, p.RemovalBound)
	}
	if p.LeaderTime > 0 {
		tag(records.ClockTag, 8)
		e.out = kbin.AppendInt64(e.out, p.LeaderTime)
	}
}

// leaders writes the response's one tag.
func (e *fetchEncoder) leaders(leaders []kmsg.FetchResponseBroker) {
	value := kbin.AppendCompactArrayLen(nil, len(leaders))
	for _, leader := range leaders {
		value = kbin.AppendInt32(value, leader.NodeID)
		value = kbin.AppendCompactString(value, leader.Host)
		value = kbin.AppendInt32(value, leader.Port)
		value = append(kbin.AppendCompactNullableString(value, leader.Rack), 0)
	}
	e.out = append(e.out, 1, 0) // one tag, number 0
	e.out = append(kbin.AppendUvarint(e.out, uint32(len(value))), value...)
}

// length writes the length of an array or of bytes; -1 is null.
func (e *fetchEncoder) length(n int) {
	if e.flexible {
		e.out = kbin.AppendUvarint(e.out, uint32(n+1))
	} else {
		e.out = kbin.AppendInt32(e.out, int32(n))
	}
}

func (e *fetchEncoder) noTags() {
	if e.flexible {
		e.out = append(e.out, 0)
	}
}
