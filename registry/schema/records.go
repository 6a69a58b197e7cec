package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// An Encoder turns JSON into what follows a schema's id in a record.
type Encoder func(text []byte) ([]byte, error)

// Encoder takes the name of a Protobuf message, or "" for the first and for the other formats.
func (s Schema) Encoder(message string) (Encoder, error) {
	switch {
	case s.protobuf != nil:
		m, err := s.protobuf.Message(message)
		return func(text []byte) ([]byte, error) {
			payload, err := m.Encode(text)
			return slices.Concat(m.Path, payload), err
		}, err
	case message != "":
		return nil, fmt.Errorf("only a Protobuf schema has messages, and this one is %s", s.Type())
	case s.avro != nil:
		return s.avro.Encode, nil
	}
	return func(text []byte) ([]byte, error) {
		if err := s.json.Check(text); err != nil {
			return nil, err
		}
		return compact(text)
	}, nil
}

// Decode returns JSON on one line. If a header held the schema's id, path is what followed the id there, and otherwise nil.
func (s Schema) Decode(path, payload []byte) ([]byte, error) {
	switch {
	case s.avro != nil:
		return s.avro.Decode(payload)
	case s.json != nil:
		return compact(payload)
	}
	if path != nil && len(path) == 0 {
		path = []byte{0}
	}
	m, payload, err := s.protobuf.MessageAt(slices.Concat(path, payload))
	if err != nil {
		return nil, err
	}
	return m.Decode(payload)
}

func compact(text []byte) ([]byte, error) {
	var out bytes.Buffer
	if err := json.Compact(&out, text); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return out.Bytes(), nil
}
