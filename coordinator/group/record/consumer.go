package record

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A GroupEpoch counts the changes that call for a new assignment of a consumer group.
type GroupEpoch struct {
	Epoch int32
	// TopicsHash sums up the subscribed topics as they were in this epoch.
	TopicsHash int64
}

// Encode returns the value's bytes.
func (e GroupEpoch) Encode() []byte { return encodeEpoch(e.Epoch, e.TopicsHash) }

// ReadGroupEpoch decodes the value of KindGroupEpoch.
func ReadGroupEpoch(src []byte) (e GroupEpoch, err error) {
	err = readEpoch(src, &e.Epoch, &e.TopicsHash)
	return e, err
}

// A TargetEpoch is the group epoch that the members' targets were computed for.
type TargetEpoch struct {
	Epoch int32
	// ComputedAt is in Unix milliseconds, or 0 if no assignor has run.
	ComputedAt int64
}

// Encode returns the value's bytes.
func (e TargetEpoch) Encode() []byte { return encodeEpoch(e.Epoch, e.ComputedAt) }

// ReadTargetEpoch decodes the value of KindTargetEpoch.
func ReadTargetEpoch(src []byte) (e TargetEpoch, err error) {
	err = readEpoch(src, &e.Epoch, &e.ComputedAt)
	return e, err
}

func encodeEpoch(epoch int32, tagged int64) []byte {
	return appendTag(kbin.AppendInt32(newValue(), epoch), kbin.AppendInt64(nil, tagged))
}

func readEpoch(src []byte, epoch *int32, tagged *int64) error {
	return readValue(src, func(r *kbin.Reader) error {
		*epoch = r.Int32()
		return readTag(r, func(field *kbin.Reader) { *tagged = field.Int64() })
	})
}

// A Member is what a member of a consumer group has said of itself. An empty string is absent.
type Member struct {
	InstanceID, RackID     string
	ClientID, ClientHost   string
	Topics                 []string
	Regex                  string
	RebalanceTimeoutMillis int32
	Assignor               string
	// Principal is kept beside a Regex while ACLs are on, under principalTag.
	Principal string
	// Classic is nil unless the member speaks the classic protocol.
	Classic *ClassicMember
}

// A ClassicMember is what else a JoinGroup says.
type ClassicMember struct {
	SessionTimeoutMillis int32
	Protocols            []kmsg.JoinGroupRequestProtocol
}

// Encode returns the value's bytes.
func (m Member) Encode() []byte {
	dst := appendOptional(appendOptional(newValue(), m.InstanceID), m.RackID)
	dst = kbin.AppendCompactString(kbin.AppendCompactString(dst, m.ClientID), m.ClientHost)
	dst = kbin.AppendCompactArrayLen(dst, len(m.Topics))
	for _, topic := range m.Topics {
		dst = kbin.AppendCompactString(dst, topic)
	}
	dst = kbin.AppendCompactString(dst, m.Regex)
	dst = appendOptional(kbin.AppendInt32(dst, m.RebalanceTimeoutMillis), m.Assignor)
	if m.Classic == nil {
		// Left out, the tag would stand for a classic member with no protocols.
		return m.appendTags(dst, []byte{0})
	}
	classic := kbin.AppendInt32([]byte{1}, m.Classic.SessionTimeoutMillis)
	classic = kbin.AppendCompactArrayLen(classic, len(m.Classic.Protocols))
	for _, p := range m.Classic.Protocols {
		classic = appendTag(kbin.AppendCompactBytes(kbin.AppendCompactString(classic, p.Name), p.Metadata), nil)
	}
	return m.appendTags(dst, appendTag(classic, nil))
}

// principalTag is far above the tags that Kafka assigns, and its readers pass over it.
const principalTag = 10_000

func (m Member) appendTags(dst, classic []byte) []byte {
	var tags kmsg.Tags
	tags.Set(0, classic)
	if m.Principal != "" {
		tags.Set(principalTag, []byte(m.Principal))
	}
	return tags.AppendEach(kbin.AppendUvarint(dst, uint32(tags.Len())))
}

// ReadMember decodes the value of KindMember.
func ReadMember(src []byte) (m Member, err error) {
	err = readValue(src, func(r *kbin.Reader) error {
		m.InstanceID, m.RackID = readOptional(r), readOptional(r)
		m.ClientID, m.ClientHost = r.CompactString(), r.CompactString()
		for range r.CompactArrayLen() {
			m.Topics = append(m.Topics, r.CompactString())
		}
		m.Regex, m.RebalanceTimeoutMillis, m.Assignor = readOptional(r), r.Int32(), readOptional(r)
		tags := kmsg.ReadTags(new(*r))
		tags.Each(func(tag uint32, src []byte) {
			if tag == principalTag {
				m.Principal = string(src)
			}
		})
		return readTag(r, func(field *kbin.Reader) { m.Classic = readClassicMember(field) })
	})
	return m, err
}

func readClassicMember(r *kbin.Reader) *ClassicMember {
	if present := r.Uvarint(); present == 0 {
		return nil
	}
	classic := &ClassicMember{SessionTimeoutMillis: r.Int32()}
	for range r.CompactArrayLen() {
		classic.Protocols = append(classic.Protocols, kmsg.JoinGroupRequestProtocol{Name: r.CompactString(), Metadata: bytes.Clone(r.CompactBytes())})
		kmsg.SkipTags(r)
	}
	kmsg.SkipTags(r)
	return classic
}

func appendOptional(dst []byte, s string) []byte {
	if s == "" {
		return kbin.AppendCompactNullableString(dst, nil)
	}
	return kbin.AppendCompactString(dst, s)
}

func readOptional(r *kbin.Reader) string {
	if s := r.CompactNullableString(); s != nil {
		return *s
	}
	return ""
}
