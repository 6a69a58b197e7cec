package frame

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A FetchReply decodes a leader's usual answer to a follower into the memory of the last one.
type FetchReply struct {
	response kmsg.FetchResponse
	arrays   steady
}

// Decode returns nil if it declines: for an old version, a tag, aborted transactions or a
// long array. The response points into body, and is valid until the next call.
func (f *FetchReply) Decode(version int16, body []byte) *kmsg.FetchResponse {
	if version < 13 || version > 18 {
		return nil
	}
	r, resp := fields{Reader: kbin.Reader{Src: body}, flexible: true}, &f.response
	resp.Version, resp.ThrottleMillis, resp.ErrorCode, resp.SessionID = version, r.Int32(), r.Int16(), r.Int32()
	resp.Topics = resized(&f.arrays, &r, resp.Topics)
	for i := range resp.Topics {
		topic := &resp.Topics[i]
		topic.TopicID = r.Uuid()
		topic.Partitions = resized(&f.arrays, &r, topic.Partitions)
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			p.Default()
			p.Partition, p.ErrorCode = r.Int32(), r.Int16()
			p.HighWatermark, p.LastStableOffset, p.LogStartOffset = r.Int64(), r.Int64(), r.Int64()
			if r.length() != -1 {
				return nil
			}
			p.PreferredReadReplica, p.RecordBatches = r.Int32(), r.Span(r.length())
			r.noTags()
		}
		r.noTags()
	}
	r.noTags()
	if !r.Ok() {
		return nil
	}
	return resp
}

// Forget drops the pointers into the last body.
func (f *FetchReply) Forget() { *f = FetchReply{} }
