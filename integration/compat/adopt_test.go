//go:build compat

package compat

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/internal/cluster"
)

// An estate is a cluster that Kafka and Sazava take turns to run.
type estate struct {
	*site
	// owner is the test that the cluster lasts for.
	owner *testing.T
	jars  jarSet
	// secured is the address of a SCRAM listener.
	secured string
}

func TestAdoptionOfKafkasDirectories(t *testing.T) {
	// Combined nodes that stop together would wait for a quorum that has gone.
	together := []string{"controlled.shutdown.enable=false"}
	manyDirs := []string{"log.dirs={dir}/data/a,{dir}/data/b", "metadata.log.dir={dir}/data/metadata"}
	for _, c := range []struct {
		name   string
		jars   jarSet
		layout cluster.Config
	}{
		{"3.9/one node", kafka3Jars, cluster.Config{}},
		{"4.4/one node", kafkaJars, cluster.Config{}},
		{"3.9/three nodes", kafka3Jars, cluster.Config{Brokers: 3, Settings: together}},
		{"4.4/three nodes", kafkaJars, cluster.Config{Brokers: 3, Settings: together}},
		{"4.4/a controller apart and many directories", kafkaJars, cluster.Config{Brokers: 2, Controllers: 1, Settings: manyDirs}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := newEstate(t, c.jars, c.layout)
			e.fill(t)
			e.handOverAndBack(t, "after a clean stop", e.stopAll)
			e.handOverAndBack(t, "after kill -9", e.killAll)
		})
	}
}

func newEstate(t *testing.T, jars jarSet, layout cluster.Config) *estate {
	t.Helper()
	layout.Settings = append([]string{
		"offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=2", "transaction.state.log.min.isr=1",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS;User:admin",
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
		"log.cleaner.backoff.ms=200", "log.cleaner.dedupe.buffer.size=16777216", "log.index.size.max.bytes=65536",
		"log.flush.start.offset.checkpoint.interval.ms=200", "log.initial.task.delay.ms=0",
		"metadata.log.max.record.bytes.between.snapshots=2048", "broker.session.timeout.ms=6000", "broker.heartbeat.interval.ms=500",
		"share.coordinator.state.topic.num.partitions=2", "share.coordinator.state.topic.min.isr=1",
		fmt.Sprint("share.coordinator.state.topic.replication.factor=", max(layout.Brokers, 1)),
		"group.share.max.session.timeout.ms=600000", "group.share.session.timeout.ms=600000",
	}, layout.Settings...)
	e := &estate{owner: t, jars: jars}
	c := cluster.Prepare(t, layout)
	for _, n := range c.Brokers() {
		e.secured = must(c.Reserve())(t)
		succeed(t, n.Set("listeners="+n.Setting("listeners")+",SASL_PLAINTEXT://"+e.secured, "sasl.enabled.mechanisms=SCRAM-SHA-512",
			"listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;"))
	}
	succeed(t, c.Node(1).Set("schema.registry.listener="+must(c.Reserve())(t)))
	for _, n := range c.Nodes {
		java(t, jars, mainClasses["storage"], "format", "--config", n.SettingsFile(), "--cluster-id", "YWRvcHQtdGhpcy1jbHVzdA").run()
	}
	e.site = siteOf(t, c)
	e.startKafka(t)
	return e
}

func (e *estate) startKafka(t *testing.T) {
	t.Helper()
	server := java(t, e.jars, mainClasses["server-start"])
	e.startWith(t, append([]string{server.program}, server.args...)...)
}

func (e *estate) startWith(t *testing.T, serve ...string) {
	t.Helper()
	for _, n := range e.Nodes {
		n.UseServe(serve...)
	}
	e.restart(t)
	e.admin = kadm.NewClient(e.client(e.owner)) // The last one has connections to processes that have gone.
	e.awaitInSync(t)
}

// stopAll stops the brokers together, and then the nodes that are only controllers.
func (e *estate) stopAll(t *testing.T) {
	t.Helper()
	for _, nodes := range [][]*cluster.Node{e.Brokers(), e.Nodes[len(e.Brokers()):]} {
		for _, n := range nodes {
			succeed(t, n.Signal(syscall.SIGTERM))
		}
		for _, n := range nodes {
			_ = n.Wait(patient(t)) // Java ends with the signal's status.
			equal(t, "the node runs on", n.Running(), false)
		}
	}
}

func (e *estate) killAll(t *testing.T) {
	t.Helper()
	for _, n := range e.Nodes {
		e.kill(t, n.ID)
	}
}

func adoptCommand(t *testing.T, n *cluster.Node, flags ...string) *command {
	args := slices.Concat([]string{"adopt"}, flags, []string{n.SettingsFile()})
	return &command{t: t, program: must(cluster.Binary())(t), args: args, shown: args}
}

// handOverAndBack begins and ends with Kafka serving.
func (e *estate) handOverAndBack(t *testing.T, name string, stop func(*testing.T)) {
	passed := t.Run(name, func(t *testing.T) {
		clients := e.startClients(t, strings.ReplaceAll(name, " ", "-"))
		e.awaitInSync(t)
		before, logged := e.view(t), map[int32]int{}
		shows(t, adoptCommand(t, e.Node(1), "--check").run(), "is running", "can be adopted")
		shows(t, adoptCommand(t, e.Node(1)).refused(), "stop Kafka first")
		stop(t)
		left := e.files(t)
		for _, n := range e.Nodes {
			shows(t, adoptCommand(t, n, "--check").run(), "YWRvcHQtdGhpcy1jbHVzdA", "can be adopted")
			logged[n.ID] = len(n.Log())
		}
		sameLines(t, "the files after a check", e.files(t), left)

		serve := []string{must(cluster.Binary())(t), "serve"}
		e.startWith(t, serve...)
		e.sameView(t, before)
		e.logIn(t)
		clients.carryOn(t)
		e.useRegistry(t)
		e.createTopic(t, "younger", 1, 1)
		e.produce(t, "younger", numbers(0, 3))
		after := e.view(t)
		stop(t)
		e.startWith(t, serve...)
		e.sameView(t, after)
		e.stopAll(t)
		for _, n := range e.Nodes {
			for _, line := range lines(n.Log()[logged[n.ID]:]) {
				if strings.Contains(line, "damage") || strings.Contains(line, "cutting") || strings.Contains(line, "lost records") {
					t.Errorf("node %d found fault with Kafka's files: %s", n.ID, line)
				}
			}
		}

		if len(e.Nodes) == 1 {
			shows(t, java(t, e.jars, mainClasses["server-start"], e.Node(1).SettingsFile()).refused(), "node ID not found")
		}
		var said strings.Builder
		for _, n := range e.Nodes {
			said.WriteString(adoptCommand(t, n, "--undo").run())
		}
		shows(t, said.String(), `younger-0: the whole log, which is new here and ends at offset 3$`, clients.topic+`-0: offsets \d+ to \d+$`)
		equal(t, "files that the undo has changed", difference(e.files(t), left), nil)
		e.startKafka(t)
		e.sameView(t, before)
	})
	if !passed {
		t.FailNow()
	}
}

// files has a line for each file and folder of each node.
func (e *estate) files(t *testing.T) string {
	t.Helper()
	var text strings.Builder
	for _, n := range e.Nodes {
		succeed(t, filepath.WalkDir(n.DataDir(), func(path string, entry fs.DirEntry, err error) error {
			var content []byte
			if err == nil && !entry.IsDir() {
				content, err = os.ReadFile(path)
			}
			fmt.Fprintf(&text, "%s %d %.8x\n", path, len(content), sha256.Sum256(content))
			return err
		}))
	}
	return text.String()
}

// difference returns the lines that only one of two texts has.
func difference(got, want string) (only []string) {
	count := map[string]int{}
	for _, line := range lines(got) {
		count[line]++
	}
	for _, line := range lines(want) {
		count[line]--
	}
	for line, n := range count {
		if n != 0 {
			only = append(only, fmt.Sprintf("\n%+d %s", n, line))
		}
	}
	slices.SortFunc(only, func(a, b string) int { return cmp.Compare(a[3:], b[3:]) })
	return only[:min(len(only), 40)]
}
