package record

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

const (
	offsetVersion = 4
	// expiryTag carries a retention that the client chose. Kafka falls back to
	// version 1 for that, and so loses the topic id. Its readers skip the tag.
	expiryTag = 10_000
)

// An Offset is one committed position. Times are Unix milliseconds.
type Offset struct {
	Offset      int64
	LeaderEpoch int32
	Metadata    string
	CommittedAt int64
	// ExpiresAt is 0 where the broker's retention applies.
	ExpiresAt int64
	TopicID   metadata.TopicID
}

// AppendTo appends the value's bytes. It is written out, as kmsg allocates for each tag.
func (o Offset) AppendTo(dst []byte) []byte {
	dst = kbin.AppendInt16(dst, offsetVersion)
	dst = kbin.AppendInt64(dst, o.Offset)
	dst = kbin.AppendInt32(dst, o.LeaderEpoch)
	dst = kbin.AppendCompactString(dst, o.Metadata)
	dst = kbin.AppendInt64(dst, o.CommittedAt)
	if o.ExpiresAt == 0 {
		return appendTag(dst, o.TopicID[:])
	}
	dst = append(append(dst, 2, 0, byte(len(o.TopicID))), o.TopicID[:]...)
	return kbin.AppendInt64(append(kbin.AppendUvarint(dst, expiryTag), 8), o.ExpiresAt)
}

// ReadOffset decodes the value of KindOffset.
func ReadOffset(src []byte) (Offset, error) {
	if err := checkVersion(src, offsetVersion); err != nil {
		return Offset{}, err
	}
	var v kmsg.OffsetCommitValue
	if err := v.ReadFrom(src); err != nil {
		return Offset{}, err
	}
	o := Offset{Offset: v.Offset, LeaderEpoch: v.LeaderEpoch, Metadata: v.Metadata, CommittedAt: v.CommitTimestamp, TopicID: v.TopicID}
	if v.Version < 3 {
		o.LeaderEpoch = -1
	}
	if v.Version == 1 {
		o.ExpiresAt = max(v.ExpireTimestamp, 0)
	}
	v.UnknownTags.Each(func(tag uint32, field []byte) {
		if tag == expiryTag {
			o.ExpiresAt = (&kbin.Reader{Src: field}).Int64()
		}
	})
	return o, nil
}
