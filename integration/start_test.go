package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sazava/integration/internal/cluster"
)

func awaitLog(t *testing.T, n *cluster.Node, text string) {
	t.Helper()
	eventually(t, func(context.Context) error {
		if !strings.Contains(n.Log(), text) {
			return fmt.Errorf("node %d has not logged %q", n.ID, text)
		}
		return nil
	})
}

// refuses checks that a start fails with all those words, and changes no log.
func refuses(t *testing.T, n *cluster.Node, words ...string) {
	t.Helper()
	logs, said := storedFiles(t, n.DataDir()), len(n.Log())
	check(t, n.Start())
	if exit, ok := errors.AsType[*exec.ExitError](n.Wait(patient(t))); !ok || exit.ExitCode() != 1 {
		t.Fatalf("the start that should mention %q did not end with status 1", words)
	}
	_, message, _ := strings.Cut(n.Log()[said:], "sazava: ")
	for _, word := range words {
		if !strings.Contains(message, word) {
			t.Errorf("the refusal %q lacks %q", message, word)
		}
	}
	if after := storedFiles(t, n.DataDir()); len(logs) > 0 && !maps.Equal(logs, after) {
		t.Errorf("the refusal %q changed the log directory", message)
	}
}

// storedFiles returns the contents of a log directory, without etcd's files and the lock.
func storedFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == "__metadata":
			return fs.SkipDir
		case !entry.IsDir() && entry.Name() != ".lock":
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
	}
	return files
}

// stoppedWithData returns a cluster whose first node has stopped with records in its log.
func stoppedWithData(t *testing.T, config cluster.Config) *site {
	t.Helper()
	s := run(t, config)
	s.load(t, [][]int32{{1}}).Close()
	check(t, s.Node(1).Stop(patient(t)))
	return s
}

func TestBadStarts(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*testing.T, *cluster.Node) (words []string){
		"a bad value": func(t *testing.T, n *cluster.Node) []string {
			check(t, n.Set("num.partitions=many"))
			return []string{"num.partitions", "many"}
		},
		"a bad variable": func(_ *testing.T, n *cluster.Node) []string {
			n.Env = []string{"KAFKA_LOG_RETENTION_MS=week"}
			return []string{"log.retention.ms", "week"}
		},
		"no settings file": func(t *testing.T, n *cluster.Node) []string {
			check(t, os.Remove(n.SettingsFile()))
			return []string{n.SettingsFile()}
		},
		"a taken port": func(t *testing.T, n *cluster.Node) []string {
			return []string{take(t, n.Address), "listeners"}
		},
		"a taken controller port": func(t *testing.T, n *cluster.Node) []string {
			return []string{take(t, n.ControllerAddress), "listeners"}
		},
		"a directory that cannot be made": func(t *testing.T, n *cluster.Node) []string {
			check(t, n.Set("log.dirs="+n.SettingsFile()+"/data"))
			return []string{n.SettingsFile(), "log.dirs"}
		},
		"Kafka's directory from the time of ZooKeeper": func(t *testing.T, n *cluster.Node) []string {
			check(t, os.Mkdir(n.DataDir(), 0o755))
			meta := "version=0\ncluster.id=4L6g3nShT-eMCtK--X86sw\nbroker.id=1\n"
			check(t, os.WriteFile(filepath.Join(n.DataDir(), "meta.properties"), []byte(meta), 0o644))
			return []string{n.DataDir(), "ZooKeeper"}
		},
		"another node's directory": func(t *testing.T, n *cluster.Node) []string {
			check(t, os.Rename(stoppedWithData(t, cluster.Config{}).Node(1).DataDir(), n.DataDir()))
			check(t, n.Set("node.id=2", "controller.quorum.voters=2@"+n.ControllerAddress))
			return []string{n.DataDir(), "node.id"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := cluster.Prepare(t, cluster.Config{}).Node(1)
			refuses(t, n, spoil(t, n)...)
		})
	}
}

func take(t *testing.T, address string) string {
	listener, err := net.Listen("tcp", address)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return address
}

func TestDirectoryInUseIsRefused(t *testing.T) {
	t.Parallel()
	first := run(t, cluster.Config{})
	load := first.load(t, [][]int32{{1}})
	second := cluster.Prepare(t, cluster.Config{Settings: []string{"log.dirs=" + first.Node(1).DataDir()}})
	refuses(t, second.Node(1), first.Node(1).DataDir(), "in use")
	first.verify(t, load)
}

func TestDuplicateNodeIDIsRefused(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{Brokers: 2, Controllers: 1}))
	check(t, s.Node(3).Start())
	check(t, s.Node(1).Start())
	check(t, s.AwaitReady(patient(t)))
	load := s.load(t, [][]int32{{1}})
	check(t, s.Node(2).Set("node.id=1"))
	refuses(t, s.Node(2), "node.id")
	s.verify(t, load)
}

func TestAnotherClustersDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	theirs := stoppedWithData(t, cluster.Config{Controllers: 1})
	ours := stoppedWithData(t, cluster.Config{Controllers: 1})
	check(t, ours.Node(1).Wipe())
	check(t, os.Rename(theirs.Node(1).DataDir(), ours.Node(1).DataDir()))
	refuses(t, ours.Node(1), "cluster")
}

func TestEmptiedEtcdIsRefused(t *testing.T) {
	t.Parallel()
	// With the cluster's id given, only the store's own id tells the two apart.
	s := stoppedWithData(t, cluster.Config{ExternalEtcd: true, Settings: []string{"cluster.id=4L6g3nShT-eMCtK--X86sw"}})
	check(t, s.Etcd.Kill())
	check(t, s.Etcd.Wipe())
	check(t, s.Etcd.Start())
	refuses(t, s.Node(1), "emptied")
}

func TestEtcdEmptiedUnderARunningBroker(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{ExternalEtcd: true, Settings: []string{"log.segment.delete.delay.ms=0"}})
	s.load(t, [][]int32{{1}}).Close()
	before := string(s.storedLog(t, 1, 0))
	check(t, s.Etcd.Kill())
	check(t, s.Etcd.Wipe())
	check(t, s.Etcd.Start())
	if _, ok := errors.AsType[*exec.ExitError](s.Node(1).Wait(patient(t))); !ok {
		t.Error("the broker did not fail")
	}
	if !strings.HasPrefix(string(s.storedLog(t, 1, 0)), before) {
		t.Error("records were removed")
	}
}

func TestTheStoredVotersOutweighAShorterList(t *testing.T) {
	t.Parallel()
	s := stoppedWithData(t, cluster.Config{Brokers: 3})
	check(t, s.Node(1).Set("controller.quorum.voters=1@"+s.Node(1).ControllerAddress))
	s.heal(t)
	s.awaitVoters(t, s.Nodes...)
}

func TestUntidySettingsAndACleanStop(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{}))
	n := s.Node(1)
	untidy := "\uFEFFlisteners = PLAINTEXT://" + n.Address + " \r\n\r\n  log.dirs=" + n.DataDir() + "\t\r\nnode.id=1\r\nhttp.listener = off\r\ndelete.topic.enable=TRUE\r\n"
	check(t, os.WriteFile(n.SettingsFile(), []byte(untidy), 0o644))
	s.heal(t)
	load := s.load(t, [][]int32{{1}, {1}})
	check(t, n.Stop(patient(t)))

	var ready int
	for line := range strings.Lines(n.Log()) {
		var entry struct{ Level, Message string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Level != "info" {
			t.Errorf("logged %s", line)
		}
		if strings.Contains(strings.ToLower(entry.Message), "ready") && strings.Contains(line, n.Address) {
			ready++
		}
	}
	if ready != 1 {
		t.Errorf("%d lines say where the broker is ready", ready)
	}
	s.heal(t)
	s.verify(t, load)
}

func TestStopWhileWaitingForTheCluster(t *testing.T) {
	t.Parallel()
	c := cluster.Prepare(t, cluster.Config{Brokers: 3})
	check(t, c.Node(2).Start())
	awaitLog(t, c.Node(2), c.Node(3).ControllerAddress)
	check(t, c.Node(2).Stop(patient(t)))
}

func TestHealthIsGreenOnlyWhileServing(t *testing.T) {
	t.Parallel()
	c := cluster.Prepare(t, cluster.Config{Brokers: 1, Controllers: 2})
	binary, err := cluster.Binary()
	check(t, err)
	health := func(n *cluster.Node) error {
		return exec.CommandContext(t.Context(), binary, "health", n.SettingsFile()).Run()
	}
	isRed := func(when string, nodes ...*cluster.Node) {
		t.Helper()
		for _, n := range nodes {
			if health(n) == nil {
				t.Errorf("node %d is healthy %s", n.ID, when)
			}
		}
	}
	isRed("before its start", c.Nodes...)
	for _, n := range c.Nodes[:2] {
		check(t, n.Start())
		awaitLog(t, n, "waiting")
	}
	isRed("with no quorum", c.Nodes[:2]...)
	check(t, c.Start(patient(t)))
	for _, n := range c.Nodes {
		eventually(t, func(context.Context) error { return health(n) })
	}
}
