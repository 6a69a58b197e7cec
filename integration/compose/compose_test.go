//go:build compose

// Package compose tests the image and the compose files as they are shipped. It
// needs Docker, and the ports 9092, 9094 and 9096.
package compose

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/internal/workload"
)

const topic = "load"

func TestCluster(t *testing.T) {
	p := up(t, "compose.yaml")
	load, admin := startLoad(t, 3, "localhost:9092", "localhost:9094", "localhost:9096")

	if user := p.compose(t, "exec", "-T", "sazava-1", "id", "-u"); user == "0" {
		t.Error("the broker runs as root")
	}
	p.compose(t, "exec", "-T", "sazava-1", "sazava", "health", "--override=node.id=2", "--override=listeners=INTERNAL://sazava-2:9092,HOST://:1,CONTROLLER://:2")
	contains(t, p.compose(t, "port", "sazava-1", "9644"), "127.0.0.1:9644")
	contains(t, p.compose(t, "exec", "-T", "sazava-1", "wget", "-qO-", "http://sazava-2:8081/schemas/types"), "AVRO")
	configs, err := admin.DescribeTopicConfigs(patient(t), topic)
	check(t, err)
	if !slices.ContainsFunc(configs[0].Configs, func(c kadm.Config) bool { return c.Key == "min.insync.replicas" && c.MaybeValue() == "2" }) {
		t.Error("min.insync.replicas is not 2")
	}

	for _, service := range []string{"sazava-1", "sazava-2", "sazava-3"} {
		run(t, nil, "docker", "kill", p.compose(t, "ps", "-q", service))
		check(t, load.AwaitProgress(patient(t)))
		p.compose(t, "up", "--wait")
		awaitInSync(t, admin)
	}

	// A new container with a new volume.
	p.compose(t, "rm", "--stop", "--force", "sazava-2")
	run(t, nil, "docker", "volume", "rm", p.name+"_data-2")
	p.compose(t, "up", "--wait")
	awaitInSync(t, admin)

	p.compose(t, "up", "--wait", "--force-recreate")
	check(t, load.AwaitProgress(patient(t)))
	check(t, load.Verify(patient(t)))
}

func TestExternalEtcd(t *testing.T) {
	const image = "sazava-test-etcd"
	dir := t.TempDir()
	// With the broker's profile, etcd's packages are in the cache already.
	run(t, []string{"CGO_ENABLED=0", "GOOS=linux"}, "go", "build", "-pgo=cmd/sazava/default.pgo", "-o", filepath.Join(dir, "etcd"), "go.etcd.io/etcd/server/v3")
	run(t, nil, "docker", "build", "-t", image, "-f", "integration/compose/testdata/etcd.Dockerfile", dir)
	t.Cleanup(func() { run(t, nil, "docker", "rmi", image) })

	p := up(t, "compose.etcd.yaml", "ETCD_IMAGE="+image)
	load, _ := startLoad(t, 3, "localhost:9092", "localhost:9094", "localhost:9096")
	run(t, nil, "docker", "kill", p.compose(t, "ps", "-q", "sazava-1"))
	check(t, load.AwaitProgress(patient(t)))
	p.compose(t, "up", "--wait", "--force-recreate")
	check(t, load.AwaitProgress(patient(t)))
	check(t, load.Verify(patient(t)))
}

func TestImageWithNoSettings(t *testing.T) {
	container := run(t, nil, "docker", "run", "-d", "-p", "127.0.0.1:9092:9092", "sazava")
	t.Cleanup(func() { run(t, nil, "docker", "rm", "-fv", container) })
	eventually(t, func(context.Context) error {
		if state := run(t, nil, "docker", "inspect", "-f", "{{.State.Health.Status}}", container); state != "healthy" {
			return fmt.Errorf("the container is %s", state)
		}
		return nil
	})
	load, _ := startLoad(t, 1, "localhost:9092")
	check(t, load.Verify(patient(t)))
	run(t, nil, "docker", "stop", "-t", "60", container)
	if status := run(t, nil, "docker", "inspect", "-f", "{{.State.ExitCode}}", container); status != "0" {
		t.Errorf("docker stop ended the broker with status %s", status)
	}
}

// A project is a compose file that runs under a name of its own, so that it shares no volume with the user's.
type project struct {
	name, file string
	env        []string
}

func up(t *testing.T, file string, env ...string) project {
	p := project{uniqueName(), file, env}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.compose(t, "logs", "--tail=100"))
		}
		p.compose(t, "down", "--volumes")
	})
	p.compose(t, "up", "--wait")
	return p
}

func (p project) compose(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, p.env, "docker", append([]string{"compose", "-p", p.name, "-f", p.file}, args...)...)
}

// run runs a command in the repository's root, and returns its output.
func run(t testing.TB, env []string, name string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = "../..", append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, stderr.String())
	}
	return strings.TrimSpace(string(output))
}

// startLoad makes one try at creating the topic: a healthy cluster needs no more.
func startLoad(t *testing.T, replicas int, seeds ...string) (*workload.Load, *kadm.Client) {
	t.Helper()
	client, err := workload.NewClient(seeds)
	check(t, err)
	t.Cleanup(client.Close)
	admin := kadm.NewClient(client)
	created, err := admin.CreateTopic(patient(t), 3, -1, nil, topic)
	check(t, err)
	if int(created.ReplicationFactor) != replicas {
		t.Errorf("a topic gets %d replicas", created.ReplicationFactor)
	}
	load, err := workload.Start(seeds, topic, 3)
	check(t, err)
	t.Cleanup(load.Close)
	check(t, load.AwaitProgress(patient(t)))
	return load, admin
}

func awaitInSync(t *testing.T, admin *kadm.Client) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		topics, err := admin.ListTopics(ctx, topic)
		if err != nil {
			return err
		}
		for partition := range int32(3) {
			if p := topics[topic].Partitions[partition]; len(p.ISR) != 3 {
				return fmt.Errorf("the partition is still %+v", p)
			}
		}
		return nil
	})
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, try func(context.Context) error) {
	t.Helper()
	for ctx := patient(t); ; time.Sleep(50 * time.Millisecond) {
		if err := try(ctx); err == nil || ctx.Err() != nil {
			check(t, err)
			return
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
