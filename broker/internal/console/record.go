package console

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
	"sazava/registry/serde"
)

// An extent is how many bytes of a record's parts, and how many of its headers, are shown. The rest can be downloaded.
type extent struct{ key, value, header, binary, headers int }

// listed is for a row of a page, and opened for one record alone.
func listed() extent { return extent{key: 512, value: 1 << 10, binary: 256} }
func opened() extent {
	return extent{key: 64 << 10, value: 256 << 10, header: 64 << 10, binary: 4 << 10, headers: 5000}
}

const (
	// failuresMax keeps a topic of numbers, which can look like schemas' ids, from asking the registry about each.
	failuresMax = 16
	// headerBytesMax bounds what is shown of all of a record's headers.
	headerBytesMax = 1 << 20
)

type record struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
	Timestamp int64 `json:"timestamp"`
	// Marker is commit or abort for the end of a transaction, which has no key or value to show.
	Marker        string   `json:"marker,omitempty"`
	Transactional bool     `json:"transactional,omitempty"`
	Key           *excerpt `json:"key"`
	Value         *excerpt `json:"value"`
	Headers       []header `json:"headers,omitempty"`
	HeaderCount   int      `json:"headerCount"`
}

type header struct {
	Name  *excerpt `json:"name"`
	Value *excerpt `json:"value"`
}

// An excerpt is the beginning of some bytes. Null bytes have none.
type excerpt struct {
	// Text is hexadecimal if Binary is set.
	Text   string `json:"text"`
	Binary bool   `json:"binary,omitempty"`
	Cut    bool   `json:"cut,omitempty"`
	Size   int    `json:"size"`
	// Schema is set if Text is the JSON that it has made of the bytes, and Undecoded says why one that they name has not.
	Schema    string `json:"schema,omitempty"`
	Undecoded string `json:"undecoded,omitempty"`
}

// A presenter turns one topic's records into what the page shows, for one request.
type presenter struct {
	extent
	decode func(*kmsg.Record, serde.Part) (serde.Decoded, error)
}

var (
	errNotLookedUp = errors.New("it was not looked up, since many before it named schemas that were not found")
	errNoTime      = errors.New("time ran out")
)

func (s *session) presenter(ctx context.Context, topic string, shown extent) *presenter {
	// Keys that are numbers must not cost the values their schemas, so each part has its own count.
	asked, failures := map[[2]string]bool{}, map[serde.Part]int{}
	return &presenter{shown, func(r *kmsg.Record, part serde.Part) (serde.Decoded, error) {
		whole := &kgo.Record{Topic: topic, Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			whole.Headers = append(whole.Headers, kgo.RecordHeader{Key: h.Key, Value: h.Value})
		}
		named := [2]string{string(part), serde.Named(whole, part)}
		switch {
		case named[1] == "" || metadata.IsInternal(topic):
			return serde.Decoded{}, serde.ErrUnframed
		case ctx.Err() != nil:
			return serde.Decoded{}, errNoTime
		case !asked[named] && failures[part] >= failuresMax:
			return serde.Decoded{}, errNotLookedUp
		}
		decoded, err := s.serde.Decode(ctx, whole, part)
		if !asked[named] && decoded.Type == "" {
			failures[part]++
		}
		asked[named] = true
		return decoded, err
	}}
}

// present keeps none of the batch's memory.
func (p *presenter) present(partition int32, in batch.Batch, r *kmsg.Record, timestamp int64) record {
	shown := record{Partition: partition, Offset: in.BaseOffset() + int64(r.OffsetDelta), Timestamp: timestamp}
	if in.IsControl() {
		var key kmsg.ControlRecordKey
		shown.Marker = "abort"
		if key.ReadFrom(r.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeCommit {
			shown.Marker = "commit"
		}
		return shown
	}
	shown.Transactional, shown.HeaderCount = in.IsTransactional(), len(r.Headers)
	shown.Key, shown.Value = p.part(r, serde.Key, r.Key, p.key), p.part(r, serde.Value, r.Value, p.value)
	left := headerBytesMax
	for _, h := range r.Headers[:min(len(r.Headers), p.headers)] {
		limit := min(p.header, max(left, listed().binary))
		left -= min(len(h.Key), limit) + min(len(h.Value), limit)
		shown.Headers = append(shown.Headers, header{p.excerpt([]byte(h.Key), limit), p.excerpt(h.Value, limit)})
	}
	return shown
}

func (p *presenter) part(r *kmsg.Record, part serde.Part, raw []byte, limit int) *excerpt {
	decoded, err := p.decode(r, part)
	if err == nil {
		e := p.excerpt(decoded.JSON, limit)
		e.Size, e.Schema = len(raw), fmt.Sprint(decoded.Type, " ", decoded.Schema())
		return e
	}
	e := p.excerpt(raw, limit)
	if !errors.Is(err, serde.ErrUnframed) {
		e.Undecoded = plainly(err)
	}
	return e
}

func (e extent) excerpt(all []byte, limit int) *excerpt {
	if all == nil {
		return nil
	}
	end := min(len(all), limit)
	for end < len(all) && end > limit-utf8.UTFMax && !utf8.RuneStart(all[end]) {
		end--
	}
	if text := all[:end]; utf8.Valid(text) && !bytes.ContainsFunc(text, isUnprintable) {
		return &excerpt{Text: string(text), Cut: end < len(all), Size: len(all)}
	}
	end = min(end, e.binary)
	return &excerpt{Text: hex.EncodeToString(all[:end]), Binary: true, Cut: end < len(all), Size: len(all)}
}

func isUnprintable(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' }
