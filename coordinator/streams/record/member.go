package record

import (
	"github.com/twmb/franz-go/pkg/kbin"
)

// A Member is what a stream thread has said of itself. An empty instance or rack is absent.
type Member struct {
	InstanceID, RackID     string
	ClientID, ClientHost   string
	RebalanceTimeoutMillis int32
	TopologyEpoch          int32
	ProcessID              string
	// Endpoint is nil unless the application has set application.server.
	Endpoint *Endpoint
	Tags     map[string]string
}

// An Endpoint is where an application's process answers interactive queries.
type Endpoint struct {
	Host string
	Port uint16
}

// A struct that may be null starts with one of these.
const absent, present = -1, 1

// Encode returns the value's bytes.
func (m Member) Encode() []byte {
	dst := appendOptional(appendOptional(newValue(), m.InstanceID), m.RackID)
	dst = kbin.AppendCompactString(kbin.AppendCompactString(dst, m.ClientID), m.ClientHost)
	dst = kbin.AppendInt32(kbin.AppendInt32(dst, m.RebalanceTimeoutMillis), m.TopologyEpoch)
	dst = kbin.AppendCompactString(dst, m.ProcessID)
	if m.Endpoint == nil {
		dst = kbin.AppendInt8(dst, absent)
	} else {
		dst = kbin.AppendCompactString(kbin.AppendInt8(dst, present), m.Endpoint.Host)
		dst = append(kbin.AppendUint16(dst, m.Endpoint.Port), noTags)
	}
	return append(appendPairs(dst, m.Tags), noTags)
}

// ReadMember decodes the value of KindMember.
func ReadMember(src []byte) (Member, error) {
	return readValue(src, func(r *reader) Member {
		m := Member{
			InstanceID: r.optional(), RackID: r.optional(), ClientID: r.CompactString(), ClientHost: r.CompactString(),
			RebalanceTimeoutMillis: r.Int32(), TopologyEpoch: r.Int32(), ProcessID: r.CompactString(),
		}
		if r.Int8() >= 0 {
			m.Endpoint = &Endpoint{Host: r.CompactString(), Port: r.Uint16()}
			r.skipTags()
		}
		m.Tags = r.pairs()
		r.skipTags()
		return m
	})
}
