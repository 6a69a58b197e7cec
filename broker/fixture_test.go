package broker

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/etcdnode"
	"sazava/internal/extension"
	"sazava/internal/settings"
)

// A fixture is a folder with a log directory, the etcd keys that go with it, and what a broker said they hold.
const (
	fixturesFolder  = "testdata/formats"
	fixtureData     = "data"
	fixtureKeys     = "etcd.json"
	fixtureContents = "contents.txt"
	// From format 2 on it also has that directory as a power cut would have left it, and the object store.
	fixtureCrashed = "crashed"
	fixtureBucket  = "bucket"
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
		"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1", "share.coordinator.state.topic.num.partitions=1",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
	}, more...)
}

// fixtureRegistry serves the schemas with no login.
var fixtureRegistry = []string{anyHTTPPort, "http.console.listener.name=PLAINTEXT"}

func withStoredEtcd(t *testing.T, dir string, use func(*clientv3.Client)) {
	defaults, _, err := settings.FromMap(nil)
	must(t, err)
	node, err := etcdnode.Start(testContext(t), etcdnode.Options{Settings: defaults, Dir: filepath.Join(dir, metadataFolder)})
	must(t, err)
	defer func() { must(t, node.Close()) }()
	use(node.Client())
}

func hasFolder(fixture, name string) bool {
	_, err := os.Stat(filepath.Join(fixture, name))
	return err == nil
}

// serveBucket returns the settings of an object store with a fixture's objects, or none if it has no objects.
func serveBucket(t *testing.T, fixture string) []string {
	if !hasFolder(fixture, fixtureBucket) {
		return nil
	}
	store, overrides := newObjectStore(t)
	bucket := os.DirFS(filepath.Join(fixture, fixtureBucket))
	must(t, fs.WalkDir(bucket, ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(bucket, key)
		store.SetObject(key, content)
		return err
	}))
	return overrides
}

// unpackFixture returns a log directory that holds a fixture's logs and keys.
func unpackFixture(t *testing.T, fixture string, clean bool) string {
	dir, logs := t.TempDir(), fixtureData
	if !clean && hasFolder(fixture, fixtureCrashed) {
		logs = fixtureCrashed
	}
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(fixture, logs))))
	if !clean {
		must(t, os.RemoveAll(filepath.Join(dir, "clean-shutdown")))
	}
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
				dir, tier := unpackFixture(t, filepath.Dir(contents), stop == "clean"), serveBucket(t, filepath.Dir(contents))
				overrides := append(fixtureSettings(dir, tier...), fixtureRegistry...)
				if stop == "unclean" {
					overrides = append(overrides, "transactional.id.expiration.ms=1")
				}
				b := startBroker(t, overrides...)
				if clean := b.store.Identity().CleanStop; clean != (stop == "clean") {
					t.Errorf("the stop counts as clean: %t", clean)
				}
				wantContents(t, b, filepath.Dir(contents))
				record := &kgo.Record{Topic: "plain"}
				must(t, newClient(t, b).ProduceSync(testContext(t), record).FirstErr())
				must(t, b.Close())
				b = startBroker(t, append(fixtureSettings(dir, tier...), "listeners=SASL_PLAINTEXT://127.0.0.1:0", "sasl.enabled.mechanisms=SCRAM-SHA-256")...)
				alice := newClient(t, b, kgo.SASL(scram.Auth{User: "alice", Pass: fixturePassword}.AsSha256Mechanism()))
				must(t, alice.Ping(testContext(t)))
			})
		}
	}
}

// A lone node whose metadata is gone restores the backup that it kept.
func TestEveryStoredBackupRestoresWhole(t *testing.T) {
	kept, err := filepath.Glob(filepath.Join(fixturesFolder, "*", fixtureData, "__metadata_backups"))
	if must(t, err); len(kept) == 0 {
		t.Fatal("no backups")
	}
	for _, backups := range kept {
		fixture, dir := filepath.Dir(filepath.Dir(backups)), t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(filepath.Dir(backups))))
		wantContents(t, startBroker(t, slices.Concat(fixtureSettings(dir), serveBucket(t, fixture), fixtureRegistry)...), fixture)
	}
}

// A topic's own cluster describes it anew at each start, so only another reads the description that was stored.
func TestEveryStoredBucketRestoresInANewCluster(t *testing.T) {
	buckets, err := filepath.Glob(filepath.Join(fixturesFolder, "*", fixtureBucket))
	if must(t, err); len(buckets) == 0 {
		t.Fatal("no buckets")
	}
	for _, bucket := range buckets {
		b := startBroker(t, serveBucket(t, filepath.Dir(bucket))...)
		answer, err := extension.Ask(testContext(t), newClient(t, b), extension.Question{Restore: &extension.Restore{Topic: "tiered"}})
		if must(t, err); !slices.Equal(answer.Restored.Partitions, []extension.Span{{Start: 3, End: 12}}) {
			t.Fatalf("%s: restored %+v", bucket, answer.Restored)
		}
		if got := readCommitted(t, b, "tiered", 2); !slices.Equal(got, []string{"true", "true"}) {
			t.Errorf("%s: the committed values are %q", bucket, got)
		}
	}
}

func wantContents(t *testing.T, b *Broker, fixture string) {
	t.Helper()
	want, err := os.ReadFile(filepath.Join(fixture, fixtureContents))
	must(t, err)
	if got := inventory(t, b) + deliveries(t, b); got != string(want) {
		t.Errorf("the broker holds\n%s\nwant\n%s", got, want)
	}
}
