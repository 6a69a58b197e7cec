package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"sazava/brokertest"
	"sazava/internal/cli/client"
)

// A shell runs commands against a cluster.
type shell struct {
	t       *testing.T
	cluster *brokertest.Cluster
	env     map[string]string
}

func newShell(t *testing.T, brokers int, settings ...string) *shell {
	t.Parallel()
	cluster := brokertest.Start(t, brokers, append(settings, "offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1")...)
	return &shell{t, cluster, map[string]string{"SAZAVA_BOOTSTRAP_SERVER": cluster.Addrs()[0]}}
}

// exec splits the line at spaces.
func (s *shell) exec(ctx context.Context, in io.Reader, out io.Writer, line string) error {
	root := &cobra.Command{Use: "sazava", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(Commands(func(name string) string { return s.env[name] })...)
	root.SetArgs(strings.Split(line, " "))
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(io.Discard)
	return root.ExecuteContext(ctx)
}

func (s *shell) try(input, line string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	var out bytes.Buffer
	err := s.exec(ctx, strings.NewReader(input), &out, line)
	return out.String(), err
}

func (s *shell) feed(input, line string) string {
	s.t.Helper()
	out, err := s.try(input, line)
	if err != nil {
		s.t.Fatalf("%s: %v", line, err)
	}
	return out
}

func (s *shell) run(line string) string {
	s.t.Helper()
	return s.feed("", line)
}

func (s *shell) prints(line, want string) {
	s.t.Helper()
	equal(s.t, line, s.run(line), want)
}

// shows looks for whole lines, in which one space stands for many.
func (s *shell) shows(line string, patterns ...string) {
	s.t.Helper()
	out := s.run(line)
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + strings.ReplaceAll(pattern, " ", " +") + "$").MatchString(out) {
			s.t.Errorf("%s: no line %q in\n%s", line, pattern, out)
		}
	}
}

func (s *shell) fails(input, line, cause string) {
	s.t.Helper()
	if _, err := s.try(input, line); err == nil || !strings.Contains(err.Error(), cause) {
		s.t.Errorf("%s: got %v, want an error with %q", line, err, cause)
	}
}

func decode[T any](s *shell, line string) (value T) {
	s.t.Helper()
	succeed(s.t, json.Unmarshal([]byte(s.run(line+" --json")), &value))
	return value
}

func (s *shell) client() *client.Client {
	c, err := client.Connect(s.t.Context(), client.Properties{"bootstrap.servers": s.cluster.Addrs()[0]})
	succeed(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

func (s *shell) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("never happened: %s", what)
		}
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
