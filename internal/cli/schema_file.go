package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/sr"

	"sazava/internal/cli/client"
)

// A schemaFile is the flags that say how to read one.
type schemaFile struct {
	kind       string
	references []string
	normalize  bool
}

func (f *schemaFile) declare(command *cobra.Command) {
	command.Flags().StringVarP(&f.kind, "type", "t", "", "avro, protobuf or json (default: by the ending .avsc, .proto or .schema.json)")
	command.Flags().StringArrayVarP(&f.references, "reference", "r", nil, "a schema that the file imports, as `name=subject[@version]`")
	command.Flags().BoolVar(&f.normalize, "normalize", false, "ignore the order of keys, fields and imports")
}

// read takes "-" for standard input.
func (f *schemaFile) read(ctx context.Context, s *session, path string) (given sr.Schema, err error) {
	kind := f.kind
	for ending, implied := range map[string]string{".avsc": "avro", ".proto": "protobuf", ".schema.json": "json"} {
		if strings.HasSuffix(strings.ToLower(path), ending) {
			kind = cmp.Or(kind, implied)
		}
	}
	if kind == "" || given.Type.UnmarshalText([]byte(strings.ToUpper(kind))) != nil {
		return given, fmt.Errorf("say what %s holds, with --type avro, protobuf or json", path)
	}
	var text []byte
	if path == "-" {
		text, err = io.ReadAll(client.Unmarked(client.Interruptible(ctx, s.in)))
	} else {
		text, err = client.ReadFile(path)
	}
	if given.Schema = string(text); err != nil {
		return given, err
	} else if !utf8.Valid(text) {
		return given, fmt.Errorf("%s is not in UTF-8: save it in that encoding", path)
	}
	for _, spelt := range f.references {
		name, target, ok := strings.Cut(spelt, "=")
		if !ok || target == "" {
			return given, fmt.Errorf("--reference %q is not of the form name=subject, or name=subject@version", spelt)
		}
		subject, version := splitVersion(target)
		given.References = append(given.References, sr.SchemaReference{Name: name, Subject: subject, Version: cmp.Or(version, -1)})
	}
	return given, nil
}

// splitVersion takes "subject@2" apart. The version is 0 if there is none.
func splitVersion(text string) (string, int) {
	if at := strings.LastIndexByte(text, '@'); at > 0 {
		if version, err := strconv.Atoi(text[at+1:]); err == nil && version > 0 {
			return text[:at], version
		}
	}
	return text, 0
}

func (f *schemaFile) params(ctx context.Context) context.Context {
	if f.normalize {
		return sr.WithParams(ctx, sr.Verbose, sr.Normalize)
	}
	return sr.WithParams(ctx, sr.Verbose)
}

func (a *app) schemaRegister() *cobra.Command {
	command := &cobra.Command{
		Use: "register SUBJECT FILE", Aliases: []string{"create"}, Short: "Add a schema to a subject, unless it is there already", Args: cobra.ExactArgs(2),
		Example: "  sazava schema register orders-value order.avsc\n  sazava schema register orders-value order.proto --reference money.proto=money@1",
	}
	var file schemaFile
	file.declare(command)
	command.RunE = a.onRegistry(func(ctx context.Context, s *session, registry *sr.Client, args []string) error {
		given, err := file.read(ctx, s, args[1])
		if err != nil {
			return err
		}
		stored := schemaSummary{Subject: args[0], Type: given.Type}
		err = registry.Do(file.params(ctx), http.MethodPost, subjectPath("/subjects", args[0])+"/versions", given, &stored)
		if err == nil && stored.Version == 0 { // An older registry gives only the id.
			err = registry.Do(file.params(ctx), http.MethodPost, subjectPath("/subjects", args[0]), given, &stored)
		}
		if err != nil {
			return err
		}
		return show(s, stored, func() {
			s.sayf("It is version %d of %s, and has the id %d.", stored.Version, stored.Subject, stored.ID)
		})
	})
	return command
}

func (a *app) schemaCheck() *cobra.Command {
	command := &cobra.Command{Use: "check SUBJECT FILE", Short: "Say whether a schema could be registered, and fail if not", Args: cobra.ExactArgs(2)}
	var file schemaFile
	var version versionFlag
	file.declare(command)
	command.Flags().Var(&version, "version", "compare it with this version only")
	command.RunE = a.onRegistry(func(ctx context.Context, s *session, registry *sr.Client, args []string) error {
		const allVersions = -2 // to the library
		given, err := file.read(ctx, s, args[1])
		if err != nil {
			return err
		}
		verdict, err := registry.CheckCompatibility(file.params(ctx), args[0], int(cmp.Or(version, allVersions)), given)
		if err != nil {
			return err
		}
		// A misspelt subject would pass anything.
		if _, err := registry.SchemaByVersion(ctx, args[0], -1); err != nil {
			s.notef("Nothing was compared: %v", err)
		}
		err = show(s, verdict, func() {
			for _, message := range verdict.Messages {
				s.sayf("%s", message)
			}
			if verdict.Is {
				s.sayf("It is compatible.")
			}
		})
		if !verdict.Is {
			return errors.New("the schema is not compatible")
		}
		return err
	})
	return command
}
