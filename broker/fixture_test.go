package broker

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/etcdnode"
	"sazava/internal/settings"
)

// A fixture is a folder with a log directory, the etcd keys that go with it, and what a broker said they hold.
const (
	fixturesFolder  = "testdata/formats"
	fixtureData     = "data"
	fixtureKeys     = "etcd.json"
	fixtureContents = "contents.txt"
	// fixturePassword is that of the user alice.
	fixturePassword = "alice-secret"
)

// A fixtureKey keeps its revision, since broker epochs and producer ids are revisions.
type fixtureKey struct {
	Key      string          `json:"key"`
	Revision int64           `json:"revision"`
	Value    json.RawMessage `json:"value"`
}

// fixtureSettings keep time from changing what a fixture holds.
func fixtureSettings(dir string, more ...string) []string {
	return append([]string{
		"log.dirs=" + dir, "log.retention.ms=-1", "log.cleaner.enable=false",
		"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
	}, more...)
}

func withStoredEtcd(t *testing.T, dir string, use func(*clientv3.Client)) {
	defaults, _, err := settings.FromMap(nil)
	must(t, err)
	node, err := etcdnode.Start(testContext(t), etcdnode.Options{Settings: defaults, Dir: filepath.Join(dir, metadataFolder)})
	must(t, err)
	defer func() { must(t, node.Close()) }()
	use(node.Client())
}

// unpackFixture returns a log directory that holds all of a fixture.
func unpackFixture(t *testing.T, fixture string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(fixture, fixtureData))))
	text, err := os.ReadFile(filepath.Join(fixture, fixtureKeys))
	must(t, err)
	var keys []fixtureKey
	must(t, json.Unmarshal(text, &keys))
	last := slices.MaxFunc(keys, func(a, b fixtureKey) int { return cmp.Compare(a.Revision, b.Revision) }).Revision
	withStoredEtcd(t, dir, func(client *clientv3.Client) {
		empty, err := client.Get(testContext(t), "/filler")
		must(t, err)
		for revision := empty.Header.Revision + 1; revision <= last; revision++ {
			puts := []clientv3.Op{clientv3.OpPut("/filler", "")}
			for _, key := range keys {
				// Founding takes a revision, which the cluster's own key may have had.
				if max(key.Revision, empty.Header.Revision+1) == revision {
					puts = append(puts, clientv3.OpPut(key.Key, string(key.Value)))
				}
			}
			_, err := client.Txn(testContext(t)).Then(puts...).Commit()
			must(t, err)
		}
	})
	return dir
}

func TestEveryStoredFormatOpensWhole(t *testing.T) {
	fixtures, err := filepath.Glob(filepath.Join(fixturesFolder, "*", fixtureContents))
	if must(t, err); len(fixtures) == 0 {
		t.Fatal("no fixtures")
	}
	for _, contents := range fixtures {
		for _, stop := range []string{"clean", "unclean"} {
			t.Run(filepath.Base(filepath.Dir(contents))+" after a stop that was "+stop, func(t *testing.T) {
				t.Parallel()
				dir := unpackFixture(t, filepath.Dir(contents))
				overrides := fixtureSettings(dir)
				if stop == "unclean" {
					overrides = append(overrides, "transactional.id.expiration.ms=1")
					must(t, os.Remove(filepath.Join(dir, "clean-shutdown")))
				}
				b := startBroker(t, overrides...)
				if clean := b.store.Identity().CleanStop; clean != (stop == "clean") {
					t.Errorf("the stop counts as clean: %t", clean)
				}
				want, err := os.ReadFile(contents)
				must(t, err)
				if got := inventory(t, b); got != string(want) {
					t.Errorf("the broker holds\n%s\nwant\n%s", got, want)
				}
				record := &kgo.Record{Topic: "plain"}
				must(t, newClient(t, b).ProduceSync(testContext(t), record).FirstErr())
				must(t, b.Close())
				b = startBroker(t, fixtureSettings(dir, "listeners=SASL_PLAINTEXT://127.0.0.1:0", "sasl.enabled.mechanisms=SCRAM-SHA-256")...)
				alice := newClient(t, b, kgo.SASL(scram.Auth{User: "alice", Pass: fixturePassword}.AsSha256Mechanism()))
				must(t, alice.Ping(testContext(t)))
			})
		}
	}
}
