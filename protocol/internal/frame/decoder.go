package frame

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/spec"
)

// keptBytesMax bounds the copy of a request that a connection keeps for the next one.
const keptBytesMax = 4 << 10

// A Request is a decoded frame.
type Request struct {
	CorrelationID int32
	// Body is nil for an ApiVersions newer than ours, which gets an answer all the same.
	Body kmsg.Request
	// Items counts the array items and tags. It is 0 for a request in the memory of the last one.
	Items int
}

// A Decoder decodes one connection's frames.
type Decoder struct {
	APIs    map[int16]spec.API
	Buffers *Buffers
	// FromPeer gives the connection the limits and budgets of brokers.
	FromPeer bool
	// ClientID is that of the last request.
	ClientID string

	steady steady
	kept   []byte
	share  share
}

// Decode returns a Request that is valid until the next call. A Produce points
// into frame. Others do not, as they may park for long. It may wait for a
// share of the memory for handling requests, which Release gives back.
func (d *Decoder) Decode(ctx context.Context, frame []byte) (Request, error) {
	d.Release()
	r := kbin.Reader{Src: frame}
	key, version := kmsg.Key(r.Int16()), r.Int16()
	req := Request{CorrelationID: r.Int32()}

	served, known := d.APIs[key.Int16()]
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
		for left := r.Uvarint(); left > 0 && r.Ok(); left-- {
			r.Uvarint()
			r.Span(int(r.Uvarint()))
		}
	}
	if !r.Ok() {
		return req, fmt.Errorf("%w: the header of %s v%d is cut short", ErrBad, key.Name(), version)
	}

	body := r.Src
	req.Body = d.steady.decode(key, version, body)
	if req.Body != nil {
		return req, nil
	}
	req.Body = key.Request()
	req.Body.SetVersion(version)
	var err error
	if req.Items, err = d.payFor(ctx, req.Body, body); err != nil {
		return req, err
	}
	if key != kmsg.Produce {
		body = d.keep(body)
	}
	if err := req.Body.ReadFrom(body); err != nil {
		return req, malformed(req.Body)
	}
	return req, nil
}

func (d *Decoder) payFor(ctx context.Context, blank kmsg.Request, body []byte) (int, error) {
	key, limit := kmsg.Key(blank.Key()), clientItemsMax
	if d.FromPeer {
		limit = peerItemsMax
	}
	items, wellFormed := d.Buffers.layouts.items(blank, body, limit)
	if items > limit {
		return 0, fmt.Errorf("%w: %s has over %d topics, partitions and other items", ErrBad, key.Name(), limit)
	} else if !wellFormed {
		return 0, malformed(blank)
	}
	wanted := d.Buffers.work.shareOf(d.APIs[key.Int16()], items, d.FromPeer)
	if err := wanted.take(ctx); err != nil {
		return 0, err
	}
	d.share = wanted
	return items, nil
}

func malformed(req kmsg.Request) error {
	return fmt.Errorf("%w: the body of %s v%d is malformed or cut short", ErrBad, kmsg.NameForKey(req.Key()), req.GetVersion())
}

// Release gives back the last request's share, if it still has one.
func (d *Decoder) Release() {
	d.share.give()
	d.share = share{}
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
