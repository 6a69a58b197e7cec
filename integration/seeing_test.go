package integration

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

func awaitLogMatch(t *testing.T, n *cluster.Node, pattern string) {
	t.Helper()
	eventually(t, func(context.Context) error {
		if !regexp.MustCompile(pattern).MatchString(n.Log()) {
			return fmt.Errorf("the log lacks %s", pattern)
		}
		return nil
	})
}

func TestAnOperatorSeesWhatHappensAndNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-hunter2"
	s := siteOf(t, cluster.Prepare(t, cluster.Config{Settings: []string{
		"sasl.scram.users=alice=" + secret, "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
	}}))
	s.serveHTTP(t)
	s.heal(t)
	n := s.Node(1)

	s.do(t, "topic create orders --config retention.ms=5")
	s.do(t, "topic alter orders --config retention.ms=7")
	_, err := s.admin.AlterUserSCRAMs(patient(t), nil, []kadm.UpsertSCRAM{{User: "bob", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: secret}})
	check(t, err)
	s.do(t, "acl allow bob -o read --topic orders")
	s.refuses(t, "topic create orders", "exists")
	check(t, s.newClient(t, kgo.AllowAutoTopicCreation()).ProduceSync(patient(t), &kgo.Record{Topic: "implied"}).FirstErr())
	for _, change := range []string{
		`"topic","name":"orders".*created with 1 partitions`, `"topic","name":"orders".*set retention.ms=7`, `"user","name":"bob".*set a password`,
		`"acl","name":"User:bob".*created`, `"topic","name":"implied".*created on first use`,
	} {
		awaitLogMatch(t, n, `"audit":`+strings.Replace(change, ".*", `,"principal":"User:ANONYMOUS","host":"127.0.0.1".*`, 1))
	}
	metrics, err := page(patient(t), n, "/metrics")
	if check(t, err); !regexp.MustCompile(`errors_total{api="CreateTopics",code="TOPIC_ALREADY_EXISTS"} 1`).MatchString(metrics) {
		t.Errorf("no error is counted in:\n%s", metrics)
	}

	if strings.Contains(n.Log(), `"level":"debug"`) {
		t.Fatal("the log is at debug already")
	}
	s.do(t, manualLine(t, "monitoring.md", "cluster config set"))
	s.awaitOutput(t, "topic create chatty", "Created")
	awaitLogMatch(t, n, `"level":"debug"`)

	file := filepath.Join(t.TempDir(), "bundle.zip")
	s.do(t, "support-bundle "+file+" --http "+n.Setting("http.listener"))
	bundle, err := zip.OpenReader(file)
	check(t, err)
	defer bundle.Close()
	texts := []string{n.Log()}
	for _, entry := range bundle.File {
		content, err := fs.ReadFile(bundle, entry.Name)
		if check(t, err); (len(content) == 0) != (entry.Name == "errors.txt") {
			t.Errorf("%s holds %q", entry.Name, content)
		}
		texts = append(texts, string(content))
	}
	if all := strings.Join(texts, ""); strings.Contains(all, secret) || !strings.Contains(all, `"sasl.scram.users": "[hidden]"`) {
		t.Error("the log or the bundle shows a password, or the bundle lacks the settings")
	}
}

func TestCheckChangesNothing(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{}))
	line := "serve --check " + s.Node(1).SettingsFile()
	s.do(t, line)
	if _, err := os.Stat(s.Node(1).DataDir()); err == nil {
		t.Error("the check has made the log directory")
	}
	s.heal(t)
	s.do(t, line)
	s.refuses(t, line+" --override num.partitions=many", "num.partitions")
	s.refuses(t, line+" --override node.id=2 --override controller.quorum.voters=2@"+s.Node(1).ControllerAddress, "node 1")
	s.refuses(t, line+" --override listener.security.protocol.map=PLAINTEXT:SSL,CONTROLLER:PLAINTEXT --override ssl.keystore.location=absent.pem", "absent.pem")
}

func TestSystemdIsToldOfTheStartAndTheStop(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{}))
	n := s.Node(1)
	systemd, err := net.ListenPacket("unixgram", filepath.Join(n.Dir, "notify"))
	check(t, err)
	defer systemd.Close()
	hears := func(want string) {
		message := make([]byte, 100)
		check(t, systemd.SetDeadline(time.Now().Add(patience)))
		size, _, err := systemd.ReadFrom(message)
		if check(t, err); string(message[:size]) != want {
			t.Fatalf("systemd heard %q, not %q", message[:size], want)
		}
	}
	n.Env = []string{"NOTIFY_SOCKET=" + systemd.LocalAddr().String()}
	check(t, n.Start())
	hears("READY=1")
	s.do(t, "health "+n.SettingsFile())
	check(t, n.Stop(patient(t)))
	hears("STOPPING=1")
}
