package broker

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sr"

	"sazava/internal/extension"
	"sazava/protocol/batch"
	"sazava/registry"
	"sazava/registry/serde"
	"sazava/replication/partition"
)

const intSchema, longSchema = `{"schema":"\"int\""}`, `{"schema":"\"long\""}`

// askRegistry takes "METHOD path body", and fails unless the status and the reply, with a space between, hold all that is wanted.
func askRegistry(t *testing.T, url, call, want string, change ...func(*http.Request)) {
	t.Helper()
	words := strings.SplitN(call+" ", " ", 3)
	req, err := http.NewRequestWithContext(testContext(t), words[0], url+words[1], strings.NewReader(words[2]))
	must(t, err)
	req.Close = true
	for _, c := range change {
		c(req)
	}
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	for part := range strings.SplitSeq(want, "…") {
		if got := fmt.Sprint(resp.StatusCode, " ", string(body)); !strings.Contains(got, part) {
			t.Fatalf("%.100s: got %.500s, want %s", call, got, want)
		}
	}
}

func withHeaders(pairs ...string) func(*http.Request) {
	return func(r *http.Request) {
		for i := 0; i < len(pairs); i += 2 {
			r.Header.Set(pairs[i], pairs[i+1])
		}
	}
}

func TestTheRegistryIsOnBothPortsAndMakesItsTopicAtTheFirstWrite(t *testing.T) {
	t.Parallel()
	b := startBroker(t, anyHTTPPort, "schema.registry.listener=127.0.0.1:0")
	own, shared := b.RegistryURL(), "http://"+b.HTTPAddr()+"/registry"
	askRegistry(t, shared, "GET /subjects", "200 []")
	askRegistry(t, own, "GET /metrics", `404 {"error_code":404,"message":"HTTP 404 Not Found"}`)
	askRegistry(t, own, `POST /subjects/a/versions {"schema":"x"}`, "422 …42201")
	if b.image().Topic("_schemas") != nil {
		t.Fatal("the topic exists before any schema")
	}
	askRegistry(t, shared, "POST /subjects/a%2F..%2F%2Fb/versions "+intSchema, `200 …"id":1,`)
	askRegistry(t, own, "GET /subjects/", `["a/..//b"]`)
	large := fmt.Sprintf(`{"schemaType":"JSON","schema":"{\"title\":\"%s\"}"}`, strings.Repeat("x", 999_000))
	askRegistry(t, shared, "POST /subjects/large/versions "+large, `"id":2,`)
	askRegistry(t, shared, "POST /subjects/large/versions "+strings.ReplaceAll(large, "xxx", "xxxx"), "42209")
	askRegistry(t, own, "POST /subjects/large/versions "+large+large+large, "42209", withHeaders("Expect", "100-continue"))
	askRegistry(t, "http://"+b.HTTPAddr(), "GET /metrics", "sazava_registry_versions 2\n…"+`sazava_registry_requests_total{code="42209"} 2`)

	b = restartBroker(t, b, anyHTTPPort)
	askRegistry(t, b.RegistryURL(), "GET /schemas/ids/1/schema", `200 "int"`)
	askRegistry(t, b.RegistryURL(), "POST /subjects/c/versions "+longSchema, `"id":3,`)

	_, err := kadm.NewClient(newClient(t, b)).DeleteTopic(testContext(t), "_schemas")
	must(t, err)
	askRegistry(t, b.RegistryURL(), "GET /schemas/ids/1", "40403")
	askRegistry(t, b.RegistryURL(), "POST /subjects/d/versions "+longSchema, `"id":1,`)
}

func TestSwitchingOffTheConsoleShutsTheRegistrysDoorUnlessItIsAskedFor(t *testing.T) {
	t.Parallel()
	b := startBroker(t, anyHTTPPort, "http.console.enable=false")
	askRegistry(t, "http://"+b.HTTPAddr(), "GET /registry/subjects", "404 ")
	b = restartBroker(t, b, anyHTTPPort, "http.console.enable=false", "schema.registry.enable=true")
	askRegistry(t, b.RegistryURL(), "GET /subjects", "200 ")
	b = restartBroker(t, b, anyHTTPPort, "schema.registry.enable=false")
	if _, err := serde.OverKafka(newClient(t, b)).Subjects(testContext(t)); !errors.Is(err, serde.ErrNoRegistry) || b.RegistryURL() != "" {
		t.Errorf("got %v at %q", err, b.RegistryURL())
	}
}

func TestAnotherSitesPageCannotCallTheRegistry(t *testing.T) {
	t.Parallel()
	url, register := startBroker(t, anyHTTPPort).RegistryURL(), "POST /subjects/a/versions "+intSchema
	named := func(host string) func(*http.Request) { return func(r *http.Request) { r.Host = host } }
	askRegistry(t, url, register, "403 …40301", withHeaders("Origin", "http://other.example"))
	askRegistry(t, url, "GET /subjects", "403 ", withHeaders("Sec-Fetch-Site", "cross-site"))
	askRegistry(t, url, register, "415 ", withHeaders("Content-Type", "text/plain"))
	askRegistry(t, url, "GET /subjects", "421 …http.allowed.hosts", named("rebound.example"), withHeaders("Accept-Language", "en"))
	askRegistry(t, url, register, "421 ", named("rebound.example"), withHeaders("Origin", "http://rebound.example"))
	askRegistry(t, url, "GET /subjects", "200 []", named("schema-registry:8081"))
	askRegistry(t, url, "GET /subjects", "200 []", withHeaders("Accept-Language", "en", "Sec-Fetch-Site", "none"))
}

func TestTheRegistryTakesTheBrokersUsersAndTheirACLs(t *testing.T) {
	t.Parallel()
	b, ctx := startBroker(t, anyHTTPPort, withAuthorizer, "super.users=User:root", "listeners=SASL_PLAINTEXT://127.0.0.1:0", "inter.broker.listener.name=SASL_PLAINTEXT",
		"sasl.enabled.mechanisms=SCRAM-SHA-256,PLAIN", "sasl.plain.users=root=r,bob=b", "create.acls=allow User:alice write topic orders"), testContext(t)
	as := func(user, password string) func(*http.Request) {
		return func(r *http.Request) { r.SetBasicAuth(user, password) }
	}
	root := newClient(t, b, kgo.SASL(plain.Auth{User: "root", Pass: "r"}.AsMechanism()))
	setPassword := func(password string) {
		altered, err := kadm.NewClient(root).AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: "alice", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: password}})
		must(t, errors.Join(err, altered.Error()))
	}
	setPassword("a")
	url, register := b.RegistryURL(), "POST /subjects/orders-value/versions "+intSchema
	askRegistry(t, url, "GET /schemas/types", `401 {"error_code":401,"message":"Unauthorized"}`)
	askRegistry(t, url, register, "401 ", as("alice", "wrong"))
	askRegistry(t, url, register, "403 …40301", as("bob", "b"))
	askRegistry(t, url, register, "403 …plain HTTP", as("alice", "a"), withHeaders("X-Forwarded-Proto", "http"))
	askRegistry(t, url, register, `"id":1,`, as("alice", "a"))
	askRegistry(t, url, "GET /schemas/ids/1", "403 ", as("bob", "b"))
	setPassword("new")
	askRegistry(t, url, "GET /schemas/ids/1", "401 ", as("alice", "a"))
	askRegistry(t, url, "GET /schemas/ids/1", "200 ", as("alice", "new"))

	// On a Kafka connection a caller has that login's rights, and not even a super user is taken for a broker.
	bob := newClient(t, b, kgo.SASL(plain.Auth{User: "bob", Pass: "b"}.AsMechanism()))
	if _, err := serde.OverKafka(bob).SchemaByID(ctx, 1); err == nil || !strings.Contains(err.Error(), "DESCRIBE") {
		t.Errorf("bob got %v", err)
	}
	_, err := serde.OverKafka(root).SchemaByID(ctx, 1)
	must(t, err)
	if _, err := extension.Ask(ctx, root, extension.Question{RegistryPeer: []byte(`{"rivals":true}`)}); err == nil || !strings.Contains(err.Error(), "registered broker") {
		t.Errorf("got %v", err)
	}
}

func foreignSchema(subject string, version, id int, text string) *kgo.Record {
	return &kgo.Record{
		Topic: "_schemas", Key: fmt.Appendf(nil, `{"keytype":"SCHEMA","subject":%q,"version":%d,"magic":1}`, subject, version),
		Value: fmt.Appendf(nil, `{"subject":%q,"version":%d,"id":%d,"schema":%q,"deleted":false}`, subject, version, id, text),
	}
}

func TestTheRegistryOnlyReadsWhileAnotherRuns(t *testing.T) {
	t.Parallel()
	b, ctx := startBroker(t, anyHTTPPort, "offsets.topic.num.partitions=1"), testContext(t)
	url, other := b.RegistryURL(), newClient(t, b)
	askRegistry(t, url, "POST /subjects/a/versions "+intSchema, `"id":1,`)

	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType, join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = "schema-registry", "sr", 60_000, 60_000
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "v0"}}
	eventually(t, "the other registry's group", func() bool {
		joined, err := join.RequestWith(ctx, other)
		must(t, err)
		join.MemberID = joined.MemberID
		return joined.ErrorCode == 0
	})
	must(t, other.ProduceSync(ctx, foreignSchema("b", 1, 2, `{ "type": "long" }`), &kgo.Record{Topic: "_schemas", Key: []byte("?")}).FirstErr())
	askRegistry(t, url, "POST /subjects/c/versions "+longSchema, "422 …42205…schema-registry")
	askRegistry(t, url, "POST /subjects/b/versions "+longSchema, `"id":2,`)
	askRegistry(t, url, "GET /schemas/ids/2/schema", `200 { "type": "long" }`)
	eventually(t, "both troubles", func() bool {
		lines := strings.Join(b.publicTroubles(), "")
		return strings.Contains(lines, "registry_read_only") && strings.Contains(lines, "registry_bad_record")
	})

	left, err := (&kmsg.LeaveGroupRequest{Group: join.Group, Members: []kmsg.LeaveGroupRequestMember{{MemberID: join.MemberID}}}).RequestWith(ctx, other)
	must(t, errors.Join(err, kerr.ErrorForCode(left.ErrorCode)))
	askRegistry(t, url, "POST /subjects/c/versions "+longSchema, `"id":3,`)
}

func TestTheRegistryDoesNotWriteToATopicThatWouldLoseSchemas(t *testing.T) {
	t.Parallel()
	b := startBroker(t, anyHTTPPort, "create.topics=_schemas:1:1")
	askRegistry(t, b.RegistryURL(), "POST /subjects/a/versions "+intSchema, "500 …50001…cleanup.policy=compact")
	eventually(t, "the trouble", func() bool { return strings.Contains(strings.Join(b.publicTroubles(), ""), "registry_failing") })
	b = restartBroker(t, b, anyHTTPPort, "create.topics=wide:2:1", "schema.registry.topic=wide")
	askRegistry(t, b.RegistryURL(), "GET /subjects", "500 …exactly one")
}

func TestACopyThatMayHaveMissedATombstoneIsReadAgain(t *testing.T) {
	t.Parallel()
	b, ctx := startBroker(t, anyHTTPPort, "log.cleaner.backoff.ms=10"), testContext(t)
	createTopic(t, b, "_schemas", 1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0", "delete.retention.ms=1")
	other, gone := newClient(t, b), foreignSchema("gone", 1, 1, `"int"`)
	must(t, other.ProduceSync(ctx, gone).FirstErr())
	askRegistry(t, b.RegistryURL(), "GET /subjects", `["gone"]`)
	must(t, other.ProduceSync(ctx, &kgo.Record{Topic: "_schemas", Key: gone.Key}).FirstErr())
	eventually(t, "compaction", func() bool {
		must(t, other.ProduceSync(ctx, foreignSchema("kept", 1, 2, `"int"`)).FirstErr())
		reader := newClient(t, b, kgo.ConsumeTopics("_schemas"))
		defer reader.Close()
		return reader.PollRecords(ctx, 1).Records()[0].Offset > 1
	})
	askRegistry(t, b.RegistryURL(), "GET /subjects", `["kept"]`)
}

func TestRecordsAreDecodedByAnIDOrAGUIDInEitherPlace(t *testing.T) {
	t.Parallel()
	client, ctx := serde.OverKafka(newClient(t, startBroker(t))), testContext(t)
	_, err := client.RegisterSchema(ctx, ":.dev:base", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message B { int32 n = 1; }`}, -1, -1)
	must(t, err)
	stored, err := client.CreateSchema(ctx, ":.dev:t-value", sr.Schema{
		Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; import "b"; message A {} message M { B b = 1; }`, References: []sr.SchemaReference{{Name: "b", Subject: "base", Version: 1}},
	})
	must(t, err)
	encode, err := serde.New(client).Encoder(ctx, serde.Choice{Subject: ":.dev:t-value", Message: "M"})
	must(t, err)
	framed, err := encode([]byte(`{"b":{"n":1}}`))
	must(t, err)
	header, err := new(sr.ConfluentHeader).AppendEncodeGUID(nil, stored.GUID, []int{1})
	must(t, err)
	for _, r := range []*kgo.Record{{Value: framed}, {Value: framed[7:], Headers: []kgo.RecordHeader{{Key: "__value_schema_id", Value: header}}}} {
		r.Topic = "t"
		if got, err := serde.New(client).Decode(ctx, r, serde.Value); err != nil || string(got.JSON) != `{"b":{"n":1}}` {
			t.Errorf("%q: got %s, %v", r.Value, got.JSON, err)
		}
	}
	if _, err := serde.New(client).Decode(ctx, kgo.StringRecord("plain text"), serde.Value); !errors.Is(err, serde.ErrUnframed) {
		t.Errorf("got %v", err)
	}
}

// Each call goes to the registry itself, with the log's commit and without HTTP, whose cost would hide a difference.
func BenchmarkRegistry(b *testing.B) {
	text := func(n int) string {
		return fmt.Sprintf(`{"type":"record","name":"R","doc":"%d","fields":[{"name":"id","type":"long"},{"name":"note","type":["null","string"],"default":null}]}`, n)
	}
	for _, versions := range []int{100, 100_000} {
		for _, subjects := range []int{1, versions} {
			b.Run(fmt.Sprintf("versions=%d/subjects=%d", versions, subjects), func(b *testing.B) {
				node, err := Start(b.Context(), Config{Overrides: []string{"listeners=PLAINTEXT://127.0.0.1:0", "log.dirs=" + b.TempDir()}})
				if err != nil {
					b.Fatal(err)
				}
				defer node.Close()
				call := func(b *testing.B, method, target, body string) {
					if status, reply := node.schemas.registry.Serve(b.Context(), registry.Call{Method: method, Target: target, Body: []byte(body)}); status != http.StatusOK {
						b.Fatalf("%s: %s", target, reply)
					}
				}
				call(b, "PUT", "/config", `{"compatibility":"BACKWARD"}`)
				var records []*kgo.Record
				for n := range versions {
					records = append(records, foreignSchema(fmt.Sprint("s", n%subjects), 1+n/subjects, 1+n, text(n)))
				}
				client, err := kgo.NewClient(kgo.SeedBrokers(node.Addr()))
				if err != nil || client.ProduceSync(b.Context(), records...).FirstErr() != nil {
					b.Fatal("the versions were not stored: ", err)
				}
				client.Close()
				call(b, "GET", "/subjects?limit=1", "")
				b.Run("look-up", func(b *testing.B) {
					for n := 0; b.Loop(); n++ {
						call(b, "GET", fmt.Sprint("/schemas/ids/", 1+n*7919%versions), "")
					}
				})
				// Each new version is deleted again, off the clock, so the number stored stays as it is.
				b.Run("registration", func(b *testing.B) {
					for n := 0; b.Loop(); n++ {
						path := fmt.Sprint("/subjects/s", n%subjects, "/versions")
						call(b, "POST", path, fmt.Sprintf(`{"schema":%q}`, text(versions+n)))
						b.StopTimer()
						call(b, "DELETE", path+"/latest", "")
						call(b, "DELETE", path+"/latest?permanent=true", "")
						b.StartTimer()
					}
				})
			})
		}
	}
}

func TestTheImagesRegistryPortIsNoWiderThanItsHTTPPort(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"node.id=1": ":8081", "http.listener=:9644": ":8081", "http.listener=0.0.0.0:1": ":8081",
		"http.listener=off": "", "http.listener=localhost:9644": "", "schema.registry.listener=off": "", "schema.registry.enable=false": "",
	} {
		static, _, err := Config{Overrides: []string{setting}}.load(nil)
		must(t, err)
		if got, _ := (&Broker{static: static, schemas: schemas{fallback: ":8081"}}).registryAddress(); got != want {
			t.Errorf("%s: got %q", setting, got)
		}
	}
}

func TestAnAppendThatNamesItsOffsetFailsBehindARecordThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	b := startBroker(t, "create.topics=t:1:1")
	must(t, newClient(t, b, kgo.DefaultProduceTopic("t")).ProduceSync(testContext(t), kgo.StringRecord("foreign")).FirstErr())
	p, err := b.replicas.Partition("t", 0)
	must(t, err)
	for at, want := range []error{partition.ErrEndMoved, nil} {
		var builder batch.Builder
		builder.Add(time.Now().UnixMilli(), nil, nil)
		_, err := p.Append(partition.Write{Records: builder.Finish(nil), LeaderEpoch: partition.AnyEpoch, Now: time.Now(), At: new(int64(at))})
		if !errors.Is(err, want) {
			t.Errorf("at %d: got %v", at, err)
		}
	}
}
