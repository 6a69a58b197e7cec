package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/errgroup"

	"sazava/internal/cli/client"
	"sazava/registry/serde"
)

func (a *app) schemaCommand() *cobra.Command {
	return parent("schema", "List, show, register, check and delete schemas",
		a.schemaList(), a.schemaVersions(), a.schemaShow(), a.schemaRegister(), a.schemaCheck(), a.schemaDelete(), a.schemaConfig())
}

type registryWork func(ctx context.Context, s *session, registry *sr.Client, args []string) error

// onRegistry makes a command that needs a broker only if no other registry is named.
func (a *app) onRegistry(do registryWork) func(*cobra.Command, []string) error {
	work := func(ctx context.Context, s *session, args []string) error {
		registry, err := s.properties.Registry(s.Client)
		if err != nil {
			return err
		}
		ctx, cancel := s.limit(ctx)
		defer cancel()
		return explainRegistry(do(ctx, s, registry, args))
	}
	return func(command *cobra.Command, args []string) error {
		p, err := a.properties()
		if err != nil {
			return err
		} else if len(args) > 0 && args[0] == "" {
			return errors.New("the subject is empty")
		} else if p[client.RegistryURL] == "" {
			return a.long(work)(command, args)
		} else if err := work(command.Context(), &session{nil, a.outputOf(command), p, a.timeout}, args); err != nil {
			return printableError{err}
		}
		return nil
	}
}

// explainRegistry drops the made-up address of the cluster's own registry.
func explainRegistry(err error) error {
	if errors.Is(err, serde.ErrNoRegistry) {
		return fmt.Errorf("%w. Name one with --registry", serde.ErrNoRegistry)
	} else if refusal, ok := errors.AsType[*sr.ResponseError](err); ok && refusal.Message == "" {
		return fmt.Errorf("%s answered %d, and not as a schema registry does", refusal.URL, refusal.StatusCode)
	}
	return err
}

func subjectNames(ctx context.Context, c *client.Client) ([]string, error) {
	return serde.OverKafka(c.Client).Subjects(ctx)
}

// A schemaSummary is one version, without its text.
type schemaSummary struct {
	Subject string        `json:"subject"`
	Version int           `json:"version"`
	ID      int           `json:"id"`
	Type    sr.SchemaType `json:"schemaType"`
}

// summarize fetches a version, of which -1 is the latest, for each index.
func summarize(ctx context.Context, s *session, registry *sr.Client, count int, name func(int) (string, int)) error {
	const callsAtOnce = 8
	summaries := make([]schemaSummary, count)
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(callsAtOnce)
	for i := range summaries {
		calls.Go(func() error {
			subject, version := name(i)
			stored, err := registry.SchemaByVersion(ctx, subject, version)
			summaries[i] = schemaSummary{subject, stored.Version, stored.ID, stored.Type}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return list(s, "SUBJECT VERSION ID TYPE", summaries, func(v schemaSummary) []string {
		return []string{v.Subject, number(v.Version), number(v.ID), v.Type.String()}
	})
}

func declareDeleted(command *cobra.Command) func(context.Context) context.Context {
	deleted := command.Flags().Bool("deleted", false, "include what is soft-deleted")
	return func(ctx context.Context) context.Context {
		if *deleted {
			return sr.WithParams(ctx, sr.ShowDeleted)
		}
		return ctx
	}
}

func (a *app) schemaList() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List subjects, each with its latest version", Args: cobra.NoArgs}
	scoped := declareDeleted(command)
	command.RunE = a.onRegistry(func(ctx context.Context, s *session, registry *sr.Client, _ []string) error {
		subjects, err := registry.Subjects(scoped(ctx))
		if err != nil {
			return err
		}
		return summarize(scoped(ctx), s, registry, len(subjects), func(i int) (string, int) { return subjects[i], -1 })
	})
	return command
}

func (a *app) schemaVersions() *cobra.Command {
	command := &cobra.Command{Use: "versions SUBJECT", Short: "List a subject's versions", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(subjectNames)}
	scoped := declareDeleted(command)
	command.RunE = a.onRegistry(func(ctx context.Context, s *session, registry *sr.Client, args []string) error {
		versions, err := registry.SubjectVersions(scoped(ctx), args[0])
		if err != nil {
			return err
		}
		return summarize(scoped(ctx), s, registry, len(versions), func(i int) (string, int) { return args[0], versions[i] })
	})
	return command
}

// A versionFlag is 0 only if it is not given, so a script's empty variable never means all versions.
type versionFlag int

func (v *versionFlag) String() string { return "" }
func (*versionFlag) Type() string     { return "number" }

func (v *versionFlag) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 32)
	if *v = versionFlag(n); err != nil || n < 1 {
		return errors.New("versions and ids count from 1")
	}
	return nil
}

func (a *app) schemaShow() *cobra.Command {
	command := &cobra.Command{
		Use: "show [SUBJECT]", Aliases: []string{"get", "describe"}, Short: "Print a subject's latest schema, or another", Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.complete(subjectNames),
		Example: "  sazava schema show orders-value --version 2 > order.avsc\n  sazava schema show --id 7",
	}
	var version, id versionFlag
	command.Flags().Var(&version, "version", "the version to print")
	command.Flags().Var(&id, "id", "the id of the schema to print")
	command.MarkFlagsMutuallyExclusive("version", "id")
	scoped := declareDeleted(command)
	command.RunE = a.onRegistry(func(ctx context.Context, s *session, registry *sr.Client, args []string) (err error) {
		stored := sr.SubjectSchema{ID: int(id)}
		switch subject := strings.Join(args, ""); {
		case id > 0:
			stored.Schema, err = registry.SchemaByID(sr.WithParams(ctx, sr.Subject(subject)), stored.ID)
		case subject == "":
			err = errors.New("name a subject, or give --id")
		default:
			stored, err = registry.SchemaByVersion(scoped(ctx), subject, int(cmp.Or(version, -1)))
		}
		if err != nil {
			return err
		}
		return show(s, stored, func() { s.printSchema(stored) })
	})
	return command
}

func (s *session) printSchema(stored sr.SubjectSchema) {
	if stored.Subject != "" {
		s.notef("Version %d of %s is %s, and has the id %d.", stored.Version, stored.Subject, stored.Type, stored.ID)
	}
	for _, r := range stored.References {
		s.notef("It has --reference %s=%s@%d", r.Name, r.Subject, r.Version)
	}
	text := strings.TrimSpace(stored.Schema.Schema)
	if indented := new(bytes.Buffer); json.Indent(indented, []byte(text), "", "  ") == nil {
		text = indented.String()
	}
	if isTerminal(s.out) {
		text = client.Printable(text, "\t\n")
	}
	fmt.Fprintln(s.out, text)
}

func subjectPath(root, subject string) string {
	return strings.TrimSuffix(root+"/"+url.PathEscape(subject), "/")
}

func (a *app) schemaDelete() *cobra.Command {
	command := &cobra.Command{
		Use: "delete SUBJECT", Short: "Hide a subject or one version; records can still be read", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(subjectNames),
	}
	var version versionFlag
	command.Flags().Var(&version, "version", "delete only this version")
	permanent, yes := command.Flags().Bool("permanent", false, "remove for good what was deleted before"), declareYes(command)
	command.RunE = a.onRegistry(func(_ context.Context, s *session, registry *sr.Client, args []string) (err error) {
		// The time that a person takes to answer is not the registry's.
		if err := s.confirm(command.Context(), *yes || !*permanent, "records that use those schemas may never be read again"); err != nil {
			return err
		}
		ctx, cancel := s.limit(command.Context())
		defer cancel()
		versions := []int{int(version)}
		if version > 0 {
			err = registry.DeleteSchema(ctx, args[0], int(version), sr.DeleteHow(*permanent))
		} else {
			versions, err = registry.DeleteSubject(ctx, args[0], sr.DeleteHow(*permanent))
		}
		if err != nil {
			return err
		}
		return show(s, map[string][]int{"deleted": versions}, func() { s.sayf("Deleted %s of %s.", plural(len(versions), "version"), args[0]) })
	})
	return command
}

// schemaSettings are in force for a subject, or for all.
type schemaSettings struct {
	Level  string `json:"compatibilityLevel"`
	Policy string `json:"compatibilityPolicy"`
	Mode   string `json:"mode"`
}

func (a *app) schemaConfig() *cobra.Command {
	command := &cobra.Command{
		Use: "config [SUBJECT]", Short: "Show or change the compatibility level and the mode, of a subject or of all", Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.complete(subjectNames),
		Example: "  sazava schema config orders-value --compatibility FULL_TRANSITIVE",
	}
	var wanted schemaSettings
	command.Flags().StringVar(&wanted.Level, "compatibility", "", "the `level`: BACKWARD, FORWARD or FULL, each also with _TRANSITIVE, or NONE")
	command.Flags().StringVar(&wanted.Policy, "policy", "", "STRICT, or LENIENT to let a JSON Schema gain and lose properties")
	command.Flags().StringVar(&wanted.Mode, "mode", "", "READWRITE, READONLY or IMPORT")
	command.RunE = a.onRegistry(func(ctx context.Context, s *session, registry *sr.Client, args []string) error {
		config, mode := subjectPath("/config", strings.Join(args, "")), subjectPath("/mode", strings.Join(args, ""))
		// The mode comes first if it allows the others, and otherwise last. With force, IMPORT deletes nothing.
		changes := [][3]string{{config, "compatibility", wanted.Level}, {config, "compatibilityPolicy", wanted.Policy}, {mode, "mode", wanted.Mode}}
		if !strings.HasPrefix(strings.ToUpper(wanted.Mode), "READONLY") {
			slices.Reverse(changes)
		}
		for _, change := range changes {
			if change[2] == "" {
				continue
			} else if err := registry.Do(sr.WithParams(ctx, sr.Force), http.MethodPut, change[0], map[string]string{change[1]: strings.ToUpper(change[2])}, nil); err != nil {
				return err
			}
		}
		now := schemaSettings{Policy: "STRICT"}
		for _, path := range []string{config, mode} {
			if err := registry.Do(sr.WithParams(ctx, sr.DefaultToGlobal), http.MethodGet, path, nil, &now); err != nil {
				return err
			}
		}
		return show(s, now, func() {
			table(s, "COMPATIBILITY POLICY MODE", []schemaSettings{now}, func(c schemaSettings) []string { return []string{c.Level, c.Policy, c.Mode} })
		})
	})
	return command
}
