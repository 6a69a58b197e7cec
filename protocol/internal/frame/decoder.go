package frame

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/options"
)

const (
	// produceItemsMax bounds the topics, partitions and tags of a Produce, each of which kmsg allocates for.
	produceItemsMax = 200_000
	// keptBytesMax bounds the copy of a request that a connection keeps for the next one.
	keptBytesMax = 4 << 10
)

// A Request is a decoded frame.
type Request struct {
	CorrelationID int32
	// Body is nil for an ApiVersions newer than ours, which gets an answer all the same.
	Body kmsg.Request
}

// A Decoder decodes one connection's frames.
type Decoder struct {
	Versions map[int16]options.VersionRange
	// ClientID is that of the last request.
	ClientID string

	steady steady
	kept   []byte
}

// Decode returns a Request that is valid until the next call. A Produce points
// into frame. Others do not, as they may park for long.
func (d *Decoder) Decode(frame []byte) (Request, error) {
	r := kbin.Reader{Src: frame}
	key, version := kmsg.Key(r.Int16()), r.Int16()
	req := Request{CorrelationID: r.Int32()}

	served, known := d.Versions[key.Int16()]
	switch {
	case !known:
		return req, fmt.Errorf("%w: API key %d (%s) is not served", ErrBad, key, key.Name())
	case key == kmsg.ApiVersions && (version < served.Min || version > served.Max):
		return req, nil
	case version < served.Min || version > served.Max:
		return req, fmt.Errorf("%w: %s v%d is not served, only v%d to v%d", ErrBad, key.Name(), version, served.Min, served.Max)
	}

	if id := r.Span(max(0, int(r.Int16()))); string(id) != d.ClientID {
		d.ClientID = string(id)
	}
	if d.isFlexible(key, version) {
		skipTags(&r)
	}
	if !r.Ok() {
		return req, fmt.Errorf("%w: the header of %s v%d is cut short", ErrBad, key.Name(), version)
	}

	body := r.Src
	if req.Body = d.steady.decode(key, version, body); req.Body != nil {
		return req, nil
	}
	req.Body = key.Request()
	req.Body.SetVersion(version)
	if key != kmsg.Produce {
		body = d.keep(body)
	} else if produceItems(body, version) > produceItemsMax {
		return req, fmt.Errorf("%w: Produce has over %d topics and partitions", ErrBad, produceItemsMax)
	}
	if err := req.Body.ReadFrom(body); err != nil {
		return req, fmt.Errorf("%w: the body of %s v%d is malformed or cut short", ErrBad, key.Name(), version)
	}
	if key != kmsg.Produce && len(body) > otherItemsMax && decodedItems(reflect.ValueOf(req.Body)) > otherItemsMax {
		return req, fmt.Errorf("%w: %s has over %d items", ErrBad, key.Name(), otherItemsMax)
	}
	return req, nil
}

// isFlexible reports whether a request's header has tags.
func (d *Decoder) isFlexible(key kmsg.Key, version int16) bool {
	var req kmsg.Request
	switch key {
	case kmsg.Produce:
		req = &d.steady.produce
	case kmsg.Fetch:
		req = &d.steady.fetch
	default:
		req = key.Request()
	}
	req.SetVersion(version)
	return req.IsFlexible()
}

// Forget drops the last Produce's pointers into its frame, so that an idle connection pins no buffer.
func (d *Decoder) Forget() { d.steady.forget() }

func (d *Decoder) keep(body []byte) []byte {
	if len(body) > keptBytesMax {
		return bytes.Clone(body)
	}
	d.kept = append(d.kept[:0], body...)
	return d.kept
}

func skipTags(r *kbin.Reader) (count int) {
	for left := r.Uvarint(); left > 0 && r.Ok(); left-- {
		r.Uvarint()
		r.Span(int(r.Uvarint()))
		count++
	}
	return count
}

// produceItems counts what decoding a Produce would allocate, and stops once that is too much.
func produceItems(body []byte, version int16) (items int) {
	r := kbin.Reader{Src: body}
	flexible := version >= 9
	length := func(classic func() int) int {
		if flexible {
			return max(0, int(r.Uvarint())-1)
		}
		return max(0, classic())
	}
	short := func() int { return int(r.Int16()) }
	long := func() int { return int(r.Int32()) }
	tags := func() {
		if flexible {
			items += skipTags(&r)
		}
	}

	r.Span(length(short)) // transactional id
	r.Span(2 + 4)         // acks and timeout
	topics := length(long)
	for items += topics; topics > 0 && items <= produceItemsMax && r.Ok(); topics-- {
		if version >= 13 {
			r.Uuid()
		} else {
			r.Span(length(short))
		}
		partitions := length(long)
		for items += partitions; partitions > 0 && items <= produceItemsMax && r.Ok(); partitions-- {
			r.Int32()
			r.Span(length(long))
			tags()
		}
		tags()
	}
	tags()
	return items
}
