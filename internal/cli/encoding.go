package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/registry/schema"
	"sazava/registry/serde"
)

// An encoding is what produce does to a record's key or to its value.
type encoding struct {
	part            serde.Part
	on              bool
	schema, message string
	encode          schema.Encoder
}

type encodings [2]encoding

func (all *encodings) declare(flags *pflag.FlagSet) {
	for i, part := range []serde.Part{serde.Key, serde.Value} {
		e := &all[i]
		e.part = part
		flags.BoolVar(&e.on, []string{"encode-key", "encode"}[i], false, fmt.Sprintf("each %s is JSON, to encode by the latest schema of %s", part, part.Subject("TOPIC")))
		flags.StringVar(&e.schema, string(part)+"-schema", "", fmt.Sprintf("encode each %s by this `subject[@version]`, or id", part))
		flags.StringVar(&e.message, string(part)+"-message", "", fmt.Sprintf("encode each %s as the Protobuf message of this `name` (default: the first)", part))
	}
}

func (all *encodings) prepare(ctx context.Context, s *session, topic string) error {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	for i := range all {
		e := &all[i]
		if !e.on && e.schema+e.message == "" {
			continue
		}
		registry, err := s.properties.Registry(s.Client)
		if err != nil {
			return err
		}
		choice := serde.Choice{Subject: e.part.Subject(topic), Message: e.message}
		if id, err := strconv.Atoi(e.schema); err == nil && id > 0 {
			choice.ID = id
		} else if e.schema != "" {
			choice.Subject, choice.Version = splitVersion(e.schema)
		}
		if e.encode, err = serde.New(registry).Encoder(ctx, choice); err != nil {
			return fmt.Errorf("the schema of the %ss: %w", e.part, explainRegistry(err))
		}
	}
	return nil
}

func (all *encodings) values() bool { return all[1].encode != nil }

// apply leaves null as it is, which is a tombstone or a record with no key.
func (all *encodings) apply(r *kgo.Record) error {
	for _, e := range all {
		if text := e.part.Of(r); e.encode != nil && text != nil {
			encoded, err := e.encode(bytes.TrimSpace(text))
			if err != nil {
				return fmt.Errorf("the %s %.80q: %w", e.part, text, err)
			}
			e.part.Replace(r, encoded)
		}
	}
	return nil
}

// A decoding is what consume does to keys and values.
type decoding struct{ keys, values bool }

func (d *decoding) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&d.values, "decode", false, "write each value as JSON, by its schema in the registry")
	flags.BoolVar(&d.keys, "decode-key", false, "do the same with each key")
}

type recordFormat = func([]byte, *kgo.Record) ([]byte, error)

// before returns a format that decodes first. What names no schema is written as it is.
func (d *decoding) before(ctx context.Context, s *session, format recordFormat) (recordFormat, error) {
	if !d.keys && !d.values {
		return format, nil
	}
	registry, err := s.properties.Registry(s.Client)
	if err != nil {
		return nil, err
	}
	schemas, noted := serde.New(registry), false
	return func(to []byte, r *kgo.Record) ([]byte, error) {
		ctx, cancel := s.limit(ctx)
		defer cancel()
		for _, part := range []serde.Part{serde.Key, serde.Value} {
			if part == serde.Key && !d.keys || part == serde.Value && !d.values || part.Of(r) == nil {
				continue
			}
			switch decoded, err := schemas.Decode(ctx, r, part); {
			case err == nil:
				part.Replace(r, decoded.JSON)
			case !errors.Is(err, serde.ErrUnframed):
				return nil, fmt.Errorf("the %s: %w", part, explainRegistry(err))
			case !noted:
				noted = true
				s.notef("The %s at offset %d of %s-%d names no schema. It and any others like it are written as they are.", part, r.Offset, r.Topic, r.Partition)
			}
		}
		return format(to, r)
	}, nil
}
