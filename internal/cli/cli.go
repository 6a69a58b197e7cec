// Package cli holds the commands with which sazava is a Kafka client.
//
// # Invariants
//
//   - Results go to standard output, and all else to standard error.
//   - Records reach a pipe or file unchanged. Nothing from a cluster can steer a terminal.
//   - A flag wins over its SAZAVA_* variable, both over a profile, and all over a properties file.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sazava/internal/cli/client"
)

// Commands returns the commands. They read variables through getenv.
func Commands(getenv func(string) string) []*cobra.Command {
	a := &app{getenv: getenv, connection: pflag.NewFlagSet("", pflag.ContinueOnError)}
	a.declareConnection()
	commands := []*cobra.Command{
		a.topicCommand(), a.groupCommand(), a.produceCommand(), a.consumeCommand(), a.aclCommand(), a.userCommand(), a.clusterCommand(),
		a.metadataCommand(), a.bundleCommand(),
		a.transactionCommand(), a.quotaCommand(), a.schemaCommand(), a.profileCommand(),
	}
	for _, command := range commands {
		command.PersistentFlags().AddFlagSet(a.connection)
		command.PersistentFlags().BoolVar(&a.json, "json", false, "use JSON")
		for _, c := range append([]*cobra.Command{command}, command.Commands()...) {
			c.Args = withUsage(c.Args)
		}
	}
	return commands
}

// withUsage says which arguments a command takes, where cobra only counts them.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if err := check(command, args); err != nil {
			return fmt.Errorf("%w\nusage: %s", err, command.UseLine())
		}
		return nil
	}
}

// An app holds the flags that all commands have.
type app struct {
	getenv     func(string) string
	connection *pflag.FlagSet

	servers, file, profile              string
	pairs                               []string
	tls                                 bool
	authority, cert, key                string
	user, secret, saslName              string
	registry, registryLogin, registryCA string
	timeout                             time.Duration
	json                                bool
}

func (a *app) declareConnection() {
	f := a.connection
	f.StringVarP(&a.servers, "bootstrap-server", "b", "", "brokers, as `host:port,...` (default localhost:9092)")
	f.StringVar(&a.profile, "profile", "", "connect as the saved profile of this `name` says")
	f.StringVar(&a.file, "command-config", "", "a `file` of Kafka client properties")
	f.StringArrayVarP(&a.pairs, "property", "X", nil, "a Kafka client property, as `key=value`")
	f.BoolVar(&a.tls, "tls", false, "use TLS; the other --tls flags imply it")
	f.StringVar(&a.authority, "tls-ca", "", "a `file` with the authorities to trust")
	f.StringVar(&a.cert, "tls-cert", "", "a PEM `file` with this client's certificate")
	f.StringVar(&a.key, "tls-key", "", "a PEM `file` with its key")
	f.StringVar(&a.user, "user", "", "log in with this `name`")
	f.StringVar(&a.secret, "password", "", "the user's `password`; SAZAVA_PASSWORD keeps it out of the process list")
	f.StringVar(&a.saslName, "mechanism", "", "SCRAM-SHA-512 (the default), SCRAM-SHA-256, PLAIN or OAUTHBEARER")
	f.StringVar(&a.registry, "registry", "", "the `URL` of a schema registry (default: the cluster's own)")
	f.StringVar(&a.registryLogin, "registry-login", "", "`user:password` there; SAZAVA_REGISTRY_LOGIN keeps it out of the process list")
	f.StringVar(&a.registryCA, "registry-ca", "", "a PEM `file` with the authorities to trust there")
	f.DurationVar(&a.timeout, "timeout", 30*time.Second, "how long the cluster may take to answer")
}

func (a *app) properties() (client.Properties, error) {
	var err error
	a.connection.VisitAll(func(flag *pflag.Flag) {
		name := "SAZAVA_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := a.getenv(name); value != "" && !flag.Changed && a.connection.Set(flag.Name, value) != nil {
			err = fmt.Errorf("%s=%s is not a valid %s", name, value, flag.Value.Type())
		}
	})
	saved, errProfile := a.applyProfile()
	var pairs []string
	for key, value := range saved {
		pairs = append(pairs, key+"="+value)
	}
	p := client.Properties{"bootstrap.servers": "localhost:9092"}
	if err := cmp.Or(err, errProfile, p.Read(a.file, append(pairs, a.pairs...)...)); err != nil {
		return nil, err
	}
	for key, value := range map[string]string{
		"bootstrap.servers": a.servers, "ssl.truststore.location": a.authority,
		client.Username: a.user, client.Password: a.secret, "sasl.mechanism": a.saslName,
		client.RegistryURL: a.registry, client.RegistryLogin: a.registryLogin, client.RegistryCA: a.registryCA,
	} {
		if value != "" {
			p[key] = value
		}
	}
	if a.cert != "" || a.key != "" {
		// One file may hold both.
		chain, errChain := os.ReadFile(cmp.Or(a.cert, a.key))
		key, errKey := os.ReadFile(cmp.Or(a.key, a.cert))
		p["ssl.keystore.certificate.chain"], p["ssl.keystore.key"], p["ssl.keystore.location"] = string(chain), string(key), ""
		err = cmp.Or(errChain, errKey)
	}
	return p, cmp.Or(err, p.Require(client.Security{TLS: a.tls || a.authority+a.cert+a.key != "", SASL: a.user+a.saslName != ""}))
}

// A session is one command's connection and output.
type session struct {
	*client.Client
	output
	properties client.Properties
	timeout    time.Duration
}

type work func(ctx context.Context, s *session, args []string) error

// long makes a command of work that takes as long as it takes.
func (a *app) long(do work) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		p, err := a.properties()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(command.Context(), a.timeout)
		defer cancel()
		c, err := client.Connect(ctx, p)
		if err == nil {
			defer c.Close()
			err = do(command.Context(), &session{c, a.outputOf(command), p, a.timeout}, args)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("%s did not answer in time: %w", p["bootstrap.servers"], err)
		}
		if err != nil {
			return printableError{err}
		}
		return nil
	}
}

func (a *app) outputOf(command *cobra.Command) output {
	return output{command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr(), a.json}
}

// brief makes a command of work that must end within --timeout.
func (a *app) brief(do work) func(*cobra.Command, []string) error {
	return a.long(func(ctx context.Context, s *session, args []string) error {
		ctx, cancel := s.limit(ctx)
		defer cancel()
		return do(ctx, s, args)
	})
}

func (s *session) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, s.timeout)
}

// parent makes a command that only holds others, and fails on a name that it does not have.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(children...)
	return command
}
