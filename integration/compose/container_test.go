//go:build compose

package compose

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/testport"
)

const image = "sazava"

// TestMain builds the image, unless SAZAVA_IMAGE_BUILT says that it is current.
func TestMain(m *testing.M) {
	if os.Getenv("SAZAVA_IMAGE_BUILT") == "" {
		if output, err := exec.Command("docker", "compose", "-f", "../../compose.yaml", "build").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "building the image: %v\n%s", err, output)
			os.Exit(1)
		}
	}
	m.Run()
}

func docker(t testing.TB, args ...string) string {
	t.Helper()
	return run(t, nil, "docker", args...)
}

func uniqueName() string { return "sazava-test-" + strings.ToLower(rand.Text()[:8]) }

// A network has no name in common with another test's.
type network string

// newNetwork lets the test run beside others, so its ports must come from freePort.
func newNetwork(t *testing.T) network {
	t.Parallel()
	name := uniqueName()
	docker(t, "network", "create", name)
	t.Cleanup(func() { docker(t, "network", "rm", name) })
	return network(name)
}

// A service is what a compose file says of a container, but for its image.
type service struct {
	name    string
	environ string   // NAME=value, with white space between
	flags   []string // of docker run
	command []string
}

type container string

func (n network) start(t *testing.T, s service) container {
	t.Helper()
	args := append([]string{"--network", string(n), "--network-alias", s.name}, s.flags...)
	for variable := range strings.FieldsSeq(s.environ) {
		args = append(args, "-e", variable)
	}
	return startContainer(t, slices.Concat(args, []string{image}, s.command)...)
}

func startContainer(t testing.TB, args ...string) container {
	t.Helper()
	c := container(docker(t, append([]string{"run", "-d"}, args...)...))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.logs())
		}
		c.remove()
	})
	return c
}

// remove may be called twice.
func (c container) remove() { _ = exec.Command("docker", "rm", "-fv", string(c)).Run() }

func (c container) logs() string {
	output, _ := exec.Command("docker", "logs", string(c)).CombinedOutput()
	return string(output)
}

func (c container) inspect(t testing.TB, format string) string {
	t.Helper()
	return docker(t, "inspect", "-f", format, string(c))
}

func (c container) shell(t *testing.T, script string) string {
	t.Helper()
	return docker(t, "exec", string(c), "sh", "-ec", script)
}

func (c container) awaitHealthy(t testing.TB) {
	t.Helper()
	eventually(t, func(context.Context) error {
		state := c.inspect(t, "{{.State.Status}} {{.State.Health.Status}} {{range .State.Health.Log}}{{.Output}}{{end}}")
		if strings.HasPrefix(state, "exited") {
			t.Fatal("the container has stopped")
		} else if !strings.HasPrefix(state, "running healthy") {
			return fmt.Errorf("the container is %s", state)
		}
		return nil
	})
}

// awaitRefusal returns the last words of a container that must fail.
func (c container) awaitRefusal(t *testing.T) string {
	t.Helper()
	eventually(t, func(context.Context) error {
		if state := c.inspect(t, "{{.State.Status}} {{.State.ExitCode}}"); state != "exited 1" {
			return fmt.Errorf("the container is %s", state)
		}
		return nil
	})
	lines := strings.Split(strings.TrimSpace(c.logs()), "\n")
	return lines[len(lines)-1]
}

// servesContainer sends a record and reads it back from a second container, with Kafka's scripts.
func (n network) servesContainer(t *testing.T, bootstrap string) {
	t.Helper()
	script := `echo "$1" | kafka-console-producer --bootstrap-server "$0" --topic "$1"
		kafka-console-consumer --bootstrap-server "$0" --topic "$1" --from-beginning --max-messages 1 --timeout-ms 30000`
	name := uniqueName()
	if got := docker(t, "run", "--rm", "--no-healthcheck", "--network", string(n), image, "sh", "-ec", script, bootstrap, name); got != name {
		t.Errorf("a container sent %q to %s, and read %q", name, bootstrap, got)
	}
}

// servesHost sends a record to a new topic, reads it back, and returns the topic.
func servesHost(t *testing.T, bootstrap string, options ...kgo.Opt) string {
	t.Helper()
	name := uniqueName()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(bootstrap), kgo.AllowAutoTopicCreation(),
		kgo.MetadataMinAge(50*time.Millisecond), kgo.DefaultProduceTopic(name), kgo.ConsumeTopics(name))...)
	check(t, err)
	defer client.Close()
	check(t, client.ProduceSync(patient(t), kgo.StringRecord(name)).FirstErr())
	fetches := client.PollFetches(patient(t))
	check(t, fetches.Err())
	if records := fetches.Records(); len(records) != 1 || string(records[0].Value) != name {
		t.Errorf("the host sent %q to %s, and read %v", name, bootstrap, records)
	}
	return name
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is missing from:\n%s", want, text)
	}
}

func freePort(t *testing.T) string {
	port, err := testport.Reserve()
	check(t, err)
	t.Cleanup(func() { port.Close() })
	return strconv.Itoa(port.Number)
}

// publish forwards ports of this machine's loopback, each given as outer:inner.
func publish(ports ...string) (flags []string) {
	for _, pair := range ports {
		flags = append(flags, "-p", "127.0.0.1:"+pair)
	}
	return flags
}
