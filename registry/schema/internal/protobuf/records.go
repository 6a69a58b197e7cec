package protobuf

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// A Message is one of a file's messages, with the path of indexes that records name it by.
type Message struct {
	descriptor message
	types      linker.Resolver
	Path       []byte
}

// Message returns the one of a name, with or without its package, or for no name the first.
func (s *Schema) Message(name string) (Message, error) {
	var found protoreflect.Descriptor
	if name == "" && s.file.Messages().Len() > 0 {
		found = s.file.Messages().Get(0)
	} else if found = s.file.FindDescriptorByName(protoreflect.FullName(name)); found == nil {
		found = s.file.FindDescriptorByName(s.file.Package().Append(protoreflect.Name(name)))
	}
	m, ok := found.(message)
	if !ok {
		return Message{}, fmt.Errorf("the schema has no message %q", name)
	}
	var indexes []int
	for level := m; ok; level, ok = level.Parent().(message) {
		indexes = append(indexes, level.Index())
	}
	if slices.Equal(indexes, []int{0}) {
		indexes = nil
	}
	path := binary.AppendVarint(nil, int64(len(indexes)))
	for _, index := range slices.Backward(indexes) {
		path = binary.AppendVarint(path, int64(index))
	}
	return Message{m, linker.ResolverFromFile(s.file), path}, nil
}

// MessageAt reads a path of indexes, and returns the bytes after it.
func (s *Schema) MessageAt(path []byte) (Message, []byte, error) {
	rest := bytes.NewReader(path)
	count, err := binary.ReadVarint(rest)
	if err != nil || count < 0 || count > depthMax {
		return Message{}, nil, errNoPath
	}
	var m message
	for level := s.file.Messages(); m == nil || count > 0; count-- {
		var index int64
		if count > 0 {
			index, err = binary.ReadVarint(rest)
		}
		if err != nil || index < 0 || index >= int64(level.Len()) {
			return Message{}, nil, errNoPath
		}
		if m = level.Get(int(index)); m.IsMapEntry() {
			// No record is a map's entry, so this writer does not count them.
			declared := slices.DeleteFunc(slices.Collect(each(level)), message.IsMapEntry)
			if index >= int64(len(declared)) {
				return Message{}, nil, errNoPath
			}
			m = declared[index]
		}
		level = m.Messages()
	}
	return Message{descriptor: m, types: linker.ResolverFromFile(s.file)}, path[len(path)-rest.Len():], nil
}

var errNoPath = errors.New("the record does not point at a message of its schema")

// Encode takes Protobuf's JSON.
func (m Message) Encode(text []byte) ([]byte, error) {
	value := dynamicpb.NewMessage(m.descriptor)
	if err := (protojson.UnmarshalOptions{Resolver: m.types}).Unmarshal(text, value); err != nil {
		return nil, err
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(value)
}

// Decode returns Protobuf's JSON, with the fields' own names and those that have their default.
func (m Message) Decode(payload []byte) ([]byte, error) {
	if err := m.weigh(payload); err != nil {
		return nil, err
	}
	value := dynamicpb.NewMessage(m.descriptor)
	if err := (proto.UnmarshalOptions{Resolver: m.types, AllowPartial: true}).Unmarshal(payload, value); err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{Resolver: m.types, AllowPartial: true, UseProtoNames: true, EmitDefaultValues: true}.Marshal(value)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer // The library scatters spaces at random.
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}
