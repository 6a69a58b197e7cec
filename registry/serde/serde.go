// Package serde turns records into JSON and back, by the schemas in a registry: Sazava's or any other.
//
// # Invariants
//
//   - It is only a client. It sees what its own login may see.
//   - A bounded number of schemas are kept, each for a while. A failure is remembered briefly, so that a run of bad records is quick.
//
// # Concurrency
//
// A Serde is safe for concurrent use.
package serde

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"sazava/registry/schema"
)

const (
	// The first byte says what names the schema.
	byID, byGUID = 0, 1
	// The cache is emptied when it passes either bound. Texts stand in for what their schemas take.
	schemasMax, textBytesMax = 1000, 4 << 20
	failuresKept             = 5 * time.Second
	// schemasKept is not for ever, since a registry whose topic is made again gives its ids to other schemas.
	schemasKept = 30 * time.Second
)

// A Part is a record's key or its value, by the word that ends its subject.
type Part string

// The parts.
const (
	Key   Part = "key"
	Value Part = "value"
)

// Subject returns the subject that serializers use by default.
func (p Part) Subject(topic string) string { return topic + "-" + string(p) }

// Of returns the part's bytes.
func (p Part) Of(r *kgo.Record) []byte {
	if p == Key {
		return r.Key
	}
	return r.Value
}

// Replace changes the part's bytes, and drops the header that named their schema.
func (p Part) Replace(r *kgo.Record, with []byte) {
	if p == Key {
		r.Key = with
	} else {
		r.Value = with
	}
	r.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h kgo.RecordHeader) bool { return h.Key == p.header() })
}

func (p Part) header() string { return "__" + string(p) + "_schema_id" }

// ErrUnframed is the error of bytes that name no schema.
var ErrUnframed = errors.New("it does not start with a schema's id")

// A Serde holds the schemas that it has fetched.
type Serde struct {
	client *sr.Client

	mu        sync.Mutex
	cache     map[request]fetched
	textBytes int
}

// A request has an id or a GUID. The subject finds an id's context.
type request struct {
	id            int
	guid, subject string
}

type fetched struct {
	schema schema.Schema
	err    error
	at     time.Time
}

// New returns a Serde that has fetched nothing.
func New(client *sr.Client) *Serde { return &Serde{client: client, cache: map[request]fetched{}} }

// Decoded is a key or a value as JSON.
type Decoded struct {
	// JSON is on one line.
	JSON []byte
	Type schema.Type
	// The record gave either an ID or a GUID.
	ID   int
	GUID string
}

// Schema returns the GUID or the id, whichever the record gave.
func (d Decoded) Schema() string { return cmp.Or(d.GUID, strconv.Itoa(d.ID)) }

// Named returns the GUID or the id that a part names, or "", and asks nobody.
func Named(r *kgo.Record, part Part) string {
	if d, _, _, err := unframe(r, part); err == nil {
		return d.Schema()
	}
	return ""
}

// unframe finds the schema in the record's header or, failing that, in the part's first bytes.
func unframe(r *kgo.Record, part Part) (d Decoded, path, payload []byte, err error) {
	payload = part.Of(r)
	frame, inHeader := payload, false
	for _, header := range r.Headers {
		if header.Key == part.header() {
			frame, inHeader = header.Value, true
		}
	}
	switch {
	case payload == nil:
		return d, nil, nil, ErrUnframed
	case len(frame) >= 5 && frame[0] == byID:
		d.ID, frame = int(binary.BigEndian.Uint32(frame[1:])), frame[5:]
	case len(frame) >= 17 && frame[0] == byGUID:
		d.GUID, frame = uuid.UUID(frame[1:17]).String(), frame[17:]
	default:
		return d, nil, nil, ErrUnframed
	}
	if inHeader {
		return d, frame, payload, nil
	}
	return d, nil, frame, nil
}

// Decode sets Type, also beside an error, if it has found the schema.
func (s *Serde) Decode(ctx context.Context, r *kgo.Record, part Part) (Decoded, error) {
	d, path, payload, err := unframe(r, part)
	if err != nil {
		return d, err
	}
	parsed, err := s.schema(ctx, request{d.ID, d.GUID, part.Subject(r.Topic)})
	if err == nil {
		d.Type = parsed.Type()
		d.JSON, err = parsed.Decode(path, payload)
	}
	if err != nil {
		return d, fmt.Errorf("schema %s: %w", d.Schema(), err)
	}
	return d, nil
}

func (s *Serde) schema(ctx context.Context, wanted request) (schema.Schema, error) {
	s.mu.Lock()
	f, ok := s.cache[wanted]
	s.mu.Unlock()
	if age := time.Since(f.at); ok && (age < failuresKept || f.err == nil && age < schemasKept) {
		return f.schema, f.err
	}
	old, had := f, ok && f.err == nil
	path := "/schemas/guids/" + wanted.guid
	if wanted.guid == "" {
		path = "/schemas/ids/" + strconv.Itoa(wanted.id)
	}
	var stored sr.Schema
	size := 0
	if f.err = s.client.Do(sr.WithParams(ctx, sr.Subject(wanted.subject)), http.MethodGet, path, nil, &stored); f.err == nil {
		f.schema, size, f.err = s.parse(ctx, stored, wanted.subject)
	}
	// While the registry is away, the schema at hand serves.
	if refusal, refused := errors.AsType[*sr.ResponseError](f.err); had && f.err != nil && (!refused || refusal.StatusCode >= http.StatusInternalServerError) {
		f, size = old, 0
	}
	if f.at = time.Now(); ctx.Err() == nil || f.err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.textBytes += size; len(s.cache) >= schemasMax || s.textBytes > textBytesMax {
			clear(s.cache)
			s.textBytes = size
		}
		s.cache[wanted] = f
	}
	return f.schema, f.err
}

func sourceOf(stored sr.Schema, subject string) schema.Source {
	source := schema.Source{Type: schema.Type(stored.Type.String()), Text: stored.Schema, Subject: subject}
	for _, r := range stored.References {
		source.References = append(source.References, schema.Reference{Name: r.Name, Subject: r.Subject, Version: int32(r.Version)})
	}
	return source
}

// parse also returns the length of the texts.
func (s *Serde) parse(ctx context.Context, stored sr.Schema, subject string) (schema.Schema, int, error) {
	size := len(stored.Schema)
	parsed, err := schema.Parse(sourceOf(stored, subject), func(r schema.Reference) (schema.Source, error) {
		target, err := s.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), r.Subject, int(r.Version))
		size += len(target.Schema.Schema)
		return sourceOf(target.Schema, r.Subject), err
	})
	return parsed, size, err
}

// A Choice names the schema to encode with.
type Choice struct {
	Subject string
	// Version is 0 for the latest. An ID, unless 0, takes its place.
	Version, ID int
	// Message is one of a Protobuf schema, or "" for its first.
	Message string
}

// Encoder returns a function that turns JSON into a key or a value, with the schema's id before it.
func (s *Serde) Encoder(ctx context.Context, choice Choice) (schema.Encoder, error) {
	if choice.ID == 0 {
		stored, err := s.client.SchemaByVersion(ctx, choice.Subject, cmp.Or(choice.Version, -1))
		if err != nil {
			return nil, err
		}
		choice.ID, choice.Subject = stored.ID, cmp.Or(stored.Subject, choice.Subject)
	}
	parsed, err := s.schema(ctx, request{id: choice.ID, subject: choice.Subject})
	if err != nil {
		return nil, err
	}
	encode, err := parsed.Encoder(choice.Message)
	if err != nil {
		return nil, err
	}
	frame := binary.BigEndian.AppendUint32([]byte{byID}, uint32(choice.ID))
	return func(text []byte) ([]byte, error) {
		payload, err := encode(text)
		if err != nil {
			return nil, fmt.Errorf("it does not fit schema %d: %w", choice.ID, err)
		}
		return slices.Concat(frame, payload), nil
	}, nil
}
