// Package kafkatools stands in for the scripts in Kafka's bin directory.
//
// # Invariants
//
//   - What a script would parse is as Kafka 4.4 has it: standard output after a
//     success, and the exit status. So are the names of the exceptions.
//   - A flag that is not supported is an error that names it.
//   - Like Kafka's, a tool waits for a broker that is not up yet: compose files rely on it.
package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/cli/client"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

const (
	// kafkaVersion is the release whose tools these match.
	kafkaVersion   = "4.4.0"
	defaultTimeout = time.Minute
	reconnectPause = 250 * time.Millisecond
)

type tool func(ctx context.Context, r *run) error

func tools() map[string]tool {
	return map[string]tool{
		"kafka-broker-api-versions": brokerAPIVersions,
		"kafka-cluster":             cluster,
		"kafka-streams-groups":      streamsGroups,
		"kafka-topics":              topics,
		"kafka-acls":                acls,
		"kafka-configs":             configs,
		"kafka-console-consumer":    consoleConsumer,
		"kafka-console-producer":    consoleProducer,
		"kafka-consumer-groups":     consumerGroups,
		"kafka-get-offsets":         getOffsets,
		"kafka-consumer-perf-test":  consumerPerfTest,
		"kafka-delete-records":      deleteRecords,
		"kafka-dump-log":            dumpLog,
		"kafka-features":            features,
		"kafka-leader-election":     leaderElection,
		"kafka-log-dirs":            logDirs,
		"kafka-metadata-quorum":     metadataQuorum,
		"kafka-producer-perf-test":  producerPerfTest,
		"kafka-reassign-partitions": reassignPartitions,
		"kafka-groups":              allGroups,
		"kafka-share-groups":        shareGroups,
		"kafka-transactions":        transactions,

		"kafka-console-share-consumer": consoleShareConsumer,
	}
}

// Names lists the tools, without ".sh".
func Names() []string { return client.SortedKeys(tools()) }

// A run is one call of a tool.
type run struct {
	*flags
	jaasFile string
	in       io.Reader
	out, err io.Writer
}

// Run runs the tool that one of Names stands for, and returns its exit status.
func Run(ctx context.Context, name string, args, environ []string, in io.Reader, out, errOut io.Writer) int {
	r := &run{flags: newFlags(name, args), jaasFile: settings.JAASFileIn(environ), in: in, out: out, err: errOut}
	err := tools()[name](ctx, r)
	if status, ok := errors.AsType[exitError](err); ok {
		return int(status)
	}
	if err != nil {
		r.warnf("%s\n", exception(err))
		return 1
	}
	return 0
}

// An exitError ends a tool that has said all it has to say.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func (r *run) printf(format string, args ...any) {
	fmt.Fprint(r.out, client.Printable(fmt.Sprintf(format, args...), "\t\n"))
}

func (r *run) warnf(format string, args ...any) {
	fmt.Fprint(r.err, client.Printable(fmt.Sprintf(format, args...), "\t\n"))
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

// connection declares the flags that say how to connect, and returns their reader.
func (r *run) connection() func() (client.Properties, error) {
	servers := r.String("bootstrap-server", "", "the brokers to connect to, as `host:port,...`")
	file := r.String("command-config", "", "a `file` of client properties")
	return func() (client.Properties, error) {
		p := client.Properties{client.JAASFile: r.jaasFile}
		err := p.Read(*file)
		p["bootstrap.servers"] = *servers
		return p, cmp.Or(r.required("bootstrap-server"), err)
	}
}

// connect keeps trying for as long as the Java client would.
func (r *run) connect(ctx context.Context, p client.Properties, patience time.Duration) (*client.Client, error) {
	deadline := time.Now().Add(patience)
	for first := true; ; first = false {
		c, err := client.Connect(ctx, p)
		if !errors.Is(err, client.ErrUnreachable) || time.Now().After(deadline) {
			return c, err
		}
		if first {
			r.warnf("WARN %v; trying again for up to %v\n", err, patience)
		}
		if wake.Sleep(ctx, reconnectPause) != nil {
			return nil, err
		}
	}
}

// admin runs work that must end within default.api.timeout.ms.
func (r *run) admin(ctx context.Context, properties func() (client.Properties, error), work func(context.Context, *client.Client) error) error {
	p, err := properties()
	if err != nil {
		return err
	}
	timeout, err := p.Millis("default.api.timeout.ms", defaultTimeout)
	if err != nil {
		return err
	}
	c, err := r.connect(ctx, p, timeout)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return work(ctx, c)
}

// exception puts the name of the Java exception before a broker's refusal, since scripts look for it.
func exception(err error) string {
	code, ok := errors.AsType[*kerr.Error](err)
	if !ok {
		return err.Error()
	}
	name, irregular := map[*kerr.Error]string{
		kerr.TopicAlreadyExists:    "TopicExists",
		kerr.InvalidConfig:         "InvalidConfiguration",
		kerr.NonEmptyGroup:         "GroupNotEmpty",
		kerr.MessageTooLarge:       "RecordTooLarge",
		kerr.RequestTimedOut:       "Timeout",
		kerr.InvalidTopicException: "InvalidTopic",
		kerr.UnknownServerError:    "UnknownServer",
		kerr.KafkaStorageError:     "KafkaStorage",
	}[code]
	if !irregular {
		name = camelCase(strings.TrimSuffix(code.Message, "_FAILED"))
	}
	return fmt.Sprintf("org.apache.kafka.common.errors.%sException: %v", name, err)
}

func camelCase(upperSnake string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(upperSnake, "_") {
		name.WriteString(word[:1] + strings.ToLower(word[1:]))
	}
	return name.String()
}
