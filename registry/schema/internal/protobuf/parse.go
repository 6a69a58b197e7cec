// Package protobuf reads, prints and compares .proto files, and encodes their messages.
//
// # Invariants
//
//   - An import is a reference or is built in. Nothing is read from a disk or a network.
//   - A file is printed from its descriptor, so its text and its base64 form print alike.
//   - Printing keeps each message's index, by which records point at it.
package protobuf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/scanner"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/protoutil"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	// ownName is the name that Confluent's clients expect of the file itself.
	ownName  = "default"
	metaFile = "confluent/meta.proto"
	// depthMax bounds brackets, and the parts of a dotted name.
	depthMax = 64
	// tokensMax bounds the compiler's memory, as does nameBytesMax: each full name repeats those around it.
	tokensMax, nameBytesMax = 200_000, 500
	// fieldsMax bounds a message, on which the compiler takes quadratic time.
	fieldsMax = 5000
)

// A Schema is a compiled file.
type Schema struct {
	file  linker.File
	proto *descriptorpb.FileDescriptorProto
	// impliedMeta is set if the text uses Confluent's options without importing them.
	impliedMeta bool
}

// Parse reads a .proto file or a FileDescriptorProto in base64. The references are by the path that imports them.
func Parse(text string, references map[string]string) (*Schema, error) {
	s := new(Schema)
	compiler := protocompile.Compiler{MaxParallelism: 1, Resolver: protocompile.ResolverFunc(func(path string) (found protocompile.SearchResult, err error) {
		reference, given := references[path]
		switch {
		case path == ownName:
			found, s.impliedMeta, err = load(path, text)
		case given && path != descriptorFile:
			found, _, err = load(path, reference)
		default:
			found, err = builtIn(path)
		}
		return found, err
	})}
	files, err := compiler.Compile(context.Background(), ownName)
	if _, crashed := errors.AsType[protocompile.PanicError](err); crashed {
		return nil, errors.New("it is not a well-formed descriptor")
	} else if err != nil {
		return nil, errors.New(strings.NewReplacer(`could not resolve path "`+ownName+`": `, "", ownName+": ", "", ownName+":", "line ").Replace(err.Error()))
	}
	s.file = files[0]
	// Options that came as bytes get their names from the file's imports.
	s.proto = new(descriptorpb.FileDescriptorProto)
	encoded, err := proto.Marshal(protoutil.ProtoFromFileDescriptor(s.file))
	if err == nil {
		err = proto.UnmarshalOptions{Resolver: linker.ResolverFromFile(s.file), RecursionLimit: 2 * depthMax}.Unmarshal(encoded, s.proto)
	}
	return s, err
}

// IsSerialized reports whether a text is a descriptor in base64. No .proto file is.
func IsSerialized(text string) bool {
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil
}

func load(path, text string) (found protocompile.SearchResult, impliedMeta bool, err error) {
	if encoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		found.Proto, err = decodeDescriptor(path, encoded)
		return found, false, err
	}
	if err := checkDepth(text); err != nil {
		return found, false, err
	}
	handler := reporter.NewHandler(nil)
	syntax, err := parser.Parse(path, strings.NewReader(text), handler)
	if err != nil {
		return found, false, err
	}
	// Java's serializer spells a map as its entry's message, which the compiler takes only from a descriptor.
	spellsEntries := strings.Contains(text, "map_entry")
	parsed, err := parser.ResultFromAST(syntax, false, handler)
	if err == nil {
		err = checkNames(parsed.FileDescriptorProto())
	}
	if err == nil && !spellsEntries {
		parsed, err = parser.ResultFromAST(syntax, true, handler)
	}
	if err != nil {
		return found, false, err
	}
	file := parsed.FileDescriptorProto()
	// Kafka Connect's converter leaves this import out.
	impliedMeta = strings.Contains(text, "(confluent.") && !slices.Contains(file.Dependency, metaFile)
	if impliedMeta {
		file.Dependency = append(file.Dependency, metaFile)
	}
	if spellsEntries || impliedMeta {
		markEntries(file.MessageType)
		return protocompile.SearchResult{Proto: file}, impliedMeta, nil
	}
	return protocompile.SearchResult{ParseResult: parsed}, false, nil
}

func decodeDescriptor(path string, encoded []byte) (*descriptorpb.FileDescriptorProto, error) {
	file := new(descriptorpb.FileDescriptorProto)
	if err := (proto.UnmarshalOptions{RecursionLimit: depthMax}).Unmarshal(encoded, file); err != nil {
		return nil, fmt.Errorf("it is neither a .proto file nor a FileDescriptorProto in base64: %w", err)
	}
	file.Name = &path
	if err := checkNames(file); err != nil {
		return nil, err
	}
	return file, walk.DescriptorProtos(file, func(_ protoreflect.FullName, element proto.Message) error {
		// Python's descriptors leave these out, and the compiler would take them for empty.
		if f, ok := element.(*fieldProto); ok && f.JsonName == nil {
			f.JsonName = new(usualJSONName(f.GetName()))
		}
		return nil
	})
}

func checkNames(file *descriptorpb.FileDescriptorProto) error {
	count := 0
	return walk.DescriptorProtos(file, func(name protoreflect.FullName, element proto.Message) error {
		if m, ok := element.(*messageProto); ok && len(m.Field) > fieldsMax {
			return fmt.Errorf("the message %.100s has more than %d fields", name, fieldsMax)
		}
		if count++; len(name) > nameBytesMax || !name.IsValid() {
			return fmt.Errorf("%.100q is not a name of at most %d bytes", name, nameBytesMax)
		} else if count > tokensMax/4 { // A declaration takes at least as many.
			return errTooManyTokens
		}
		return nil
	})
}

var errTooManyTokens = fmt.Errorf("it has more than %d words and signs", tokensMax)

func markEntries(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		markEntries(message.NestedType)
		if options := message.Options; options != nil {
			options.UninterpretedOption = slices.DeleteFunc(options.UninterpretedOption, func(option *descriptorpb.UninterpretedOption) bool {
				marks := option.Name[0].GetNamePart() == "map_entry"
				if marks && option.GetIdentifierValue() == "true" {
					options.MapEntry = new(true)
				}
				return marks
			})
		}
	}
}

// checkDepth comes before the compiler, which recurses on what is nested.
func checkDepth(text string) error {
	var s scanner.Scanner
	s.Init(strings.NewReader(text))
	s.Mode, s.Error = scanner.ScanIdents|scanner.ScanStrings|scanner.ScanChars|scanner.ScanComments|scanner.SkipComments, func(*scanner.Scanner, string) {}
	depth, dots, tokens := 0, 0, 0
	for token := s.Scan(); token != scanner.EOF; token = s.Scan() {
		switch token {
		case '{', '<', '[':
			depth++
		case '}', '>', ']':
			depth = max(depth-1, 0)
		case '.':
			dots++
		case '=', ';', ',', ':':
			dots = 0
		}
		if tokens++; tokens > tokensMax {
			return errTooManyTokens
		} else if max(depth, dots) > depthMax {
			return fmt.Errorf("line %d is nested deeper than %d levels", s.Line, depthMax)
		}
	}
	return nil
}

// Serialized returns the file's descriptor in base64.
func (s *Schema) Serialized() string {
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(s.proto) // It was decoded from bytes.
	return base64.StdEncoding.EncodeToString(encoded)
}
