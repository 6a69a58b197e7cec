package integration

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/internal/cluster"
	"sazava/internal/security/certtest"
)

// manualLine returns the command of an operator's page that starts with those words, without its
// first word. The pairs replace the page's examples with what the test has.
func manualLine(t *testing.T, page, start string, pairs ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "docs", "operate", page))
	check(t, err)
	found := regexp.MustCompile("(?m)(?:^ *|`)sazava (" + regexp.QuoteMeta(start) + "[^`\n#]*)").FindSubmatch(text)
	if found == nil {
		t.Fatalf("%s has no line `sazava %s`", page, start)
	}
	return strings.NewReplacer(pairs...).Replace(string(found[1]))
}

// operation is manualLine for operations.md, whose topic is the load's.
func operation(t *testing.T, start string, pairs ...string) string {
	t.Helper()
	return manualLine(t, "operations.md", start, append(pairs, "orders", topic)...)
}

// runScript runs the program under the name of one of Kafka's scripts, and returns its standard output.
func runScript(t *testing.T, line string) string {
	t.Helper()
	binary, err := cluster.Binary()
	check(t, err)
	words := strings.Fields(line)
	command := exec.CommandContext(patient(t), binary, words[1:]...)
	var stderr strings.Builder
	command.Args[0], command.Stderr = words[0], &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, stderr.String())
	}
	return string(output)
}

func TestADiskAndThenABrokerAreReplaced(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3, Settings: []string{"log.dirs={dir}/data,{dir}/second", "log.roll.ms=200"}})
	load := s.load(t, [][]int32{{1, 2}, {2, 1}, {1, 2}, {2, 1}})
	n := s.Node(1)
	second := filepath.Join(n.Dir, "second")

	s.refuses(t, "topic move load --to 1,9", "broker 9 does not run")
	s.do(t, operation(t, "topic move"))
	s.awaitOutput(t, "topic describe load", `(?m)^3 +3 +3,1,2 `)
	s.do(t, "topic move load --to 1,2,3")
	s.awaitOn(t, topic, 1, 2, 3)

	// A file in its place fails even for root, whom permissions do not stop.
	check(t, os.Rename(second, second+".failed"))
	check(t, os.WriteFile(second, nil, 0o644))
	s.awaitOutput(t, "cluster disks", regexp.QuoteMeta(second)+" .*KAFKA_STORAGE_ERROR")
	// Only a new segment meets the failure. Five a second would outrun a follower on a busy machine.
	s.do(t, "topic alter load -c segment.ms=3600000")
	check(t, n.Stop(patient(t)))
	check(t, os.Remove(second))
	check(t, os.Mkdir(second, 0o755))
	s.heal(t)
	s.awaitInSync(t, topic)
	flows(t, load)

	check(t, n.Kill())
	check(t, n.Wipe())
	check(t, os.RemoveAll(second))
	s.heal(t)
	s.do(t, operation(t, "cluster may-stop"))
	s.verify(t, load)
}

func TestADiskIsEmptied(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 2, Settings: []string{"log.dirs={dir}/old,{dir}/new"}})
	load := s.load(t, slices.Repeat([][]int32{{1, 2}}, 4))
	dir := s.Node(1).Dir
	wantIn := func(name string, partitions ...int32) {
		t.Helper()
		for _, p := range partitions {
			if folder := s.folder(1, p); filepath.Dir(folder) != filepath.Join(dir, name) {
				t.Errorf("partition %d is in %q", p, folder)
			}
		}
	}
	s.do(t, "cluster disks move load --broker 1 --to "+dir+"/old/")
	s.do(t, operation(t, "cluster disks move orders", "/mnt", dir))
	wantIn("old", 0, 1, 2)
	wantIn("new", 3)
	s.refuses(t, "cluster disks move load --broker 1 --to /absent", "has no log directory")
	s.do(t, operation(t, "cluster config set --broker 1 cordoned", "/mnt", dir))
	s.do(t, operation(t, "cluster disks move --broker", "/mnt", dir))
	wantIn("new", 0, 1, 2, 3)
	s.refuses(t, "cluster disks move load --broker 1 --to "+dir+"/old", "cordoned.log.dirs")
	s.verify(t, load)
}

func TestLoginsAndLimitsAreManagedWithNoJava(t *testing.T) {
	t.Parallel()
	s, authority := siteOf(t, cluster.Prepare(t, cluster.Config{Settings: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS", "sasl.enabled.mechanisms=SCRAM-SHA-512",
	}})), certtest.NewAuthority()
	n := s.Node(1)
	save := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(n.Dir, name), content, 0o600))
		return filepath.Join(n.Dir, name)
	}
	store := func(name string, issuer *certtest.Identity) string {
		own := issuer.Issue("broker", "127.0.0.1")
		return save(name, append(own.KeyPEM(), own.ChainPEM()...))
	}
	secured, err := s.Reserve()
	check(t, err)
	check(t, n.Set("listeners="+n.Setting("listeners")+",SSL://"+secured, "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SASL_SSL",
		"ssl.keystore.location="+store("first.pem", certtest.NewAuthority())))
	s.heal(t)

	s.do(t, manualLine(t, "security.md", "cluster config set", "/etc/kafka/next.p12", store("next.pem", authority)))
	binary, err := cluster.Binary()
	check(t, err)
	words, _, _ := strings.Cut(manualLine(t, "security.md", "user set"), "<")
	set := exec.CommandContext(patient(t), binary, append(strings.Fields(words), "-b", n.Address)...)
	set.Stdin = strings.NewReader("secret\n")
	check(t, set.Run())
	s.do(t, manualLine(t, "authorization.md", "acl allow"))
	s.do(t, "topic create orders-eu hidden")
	s.awaitOutput(t, "topic list --user alice --password secret --tls-ca "+save("ca.pem", authority.ChainPEM())+" -b "+secured, `^TOPIC.*\norders-eu .*\n$`)

	s.do(t, manualLine(t, "authorization.md", "quota set"))
	s.awaitOutput(t, "quota list", `alice .* producer_byte_rate +1048576`)
	s.awaitOutput(t, manualLine(t, "upgrading.md", "cluster describe"), "at level [2-9]")
	s.awaitOutput(t, manualLine(t, "cluster.md", "cluster voters --json"), `"leader"`)
}

func TestAnUncleanElectionEndsTheWait(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 2, Controllers: 1})
	s.create(t, [][]int32{{1, 2}, {1, 2}})
	s.awaitOutput(t, "topic alter load -c min.insync.replicas=1", "Altered")
	s.awaitInSync(t, topic)
	check(t, s.Node(2).Stop(patient(t)))
	s.awaitOutOfSync(t, 2)
	check(t, s.Node(1).Stop(patient(t)))
	check(t, s.Node(2).Start())
	s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return p.Leader < 0 && !slices.Contains(p.OfflineReplicas, 2) })

	line := operation(t, "cluster elect --unclean")
	s.refuses(t, line, "--yes")
	if output := runScript(t, "kafka-leader-election --election-type unclean --topic load --partition 0 --bootstrap-server "+s.Node(2).Address); !strings.Contains(output, "Successfully") {
		t.Errorf("the script says %q", output)
	}
	if output := s.do(t, line+" --yes"); output != "Elected 1 new leader.\n" {
		t.Errorf("the command says %q", output)
	}
	s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return p.Leader == 2 })
}

func TestHealthChecksAskAControllerThatHasNoBrokers(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{Brokers: 1, Controllers: 1}))
	controller := s.Node(2)
	check(t, controller.Start())
	flag := " --bootstrap-controller " + controller.ControllerAddress
	runScript(t, "kafka-features.sh"+flag+" describe")
	eventually(t, func(context.Context) error {
		if output := runScript(t, "kafka-metadata-quorum"+flag+" describe --status"); !regexp.MustCompile(`^LeaderId: +2\nLeaderEpoch: +[1-9]`).MatchString(output) {
			return fmt.Errorf("the status is %q", output)
		}
		return nil
	})
}
