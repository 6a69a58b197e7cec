package broker

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/certtest"
	"sazava/internal/settings"
)

// A visitor calls the console as its page does.
type visitor struct {
	t      *testing.T
	broker *Broker
	cookie *http.Cookie
}

func (v *visitor) call(method, path, body string, change ...func(*http.Request)) (status int, reply []byte) {
	v.t.Helper()
	req, err := http.NewRequestWithContext(testContext(v.t), method, "http://"+v.broker.HTTPAddr()+"/api/"+path, strings.NewReader(body))
	must(v.t, err)
	req.Close = true
	req.Header.Set("X-Sazava-Console", "1")
	if v.cookie != nil {
		req.AddCookie(v.cookie)
	}
	for _, c := range change {
		c(req)
	}
	resp, err := http.DefaultClient.Do(req)
	must(v.t, err)
	defer resp.Body.Close()
	if cookies := resp.Cookies(); len(cookies) > 0 && cookies[0].Value != "" {
		v.cookie = cookies[0]
	}
	reply, err = io.ReadAll(resp.Body)
	must(v.t, err)
	return resp.StatusCode, reply
}

func (v *visitor) want(status int, path string, change ...func(*http.Request)) string {
	v.t.Helper()
	got, reply := v.call(http.MethodGet, path, "", change...)
	if got != status {
		v.t.Fatalf("%s: %d %.300s, want %d", path, got, reply, status)
	}
	return string(reply)
}

func (v *visitor) logIn(user, password string) int {
	v.t.Helper()
	status, _ := v.call(http.MethodPost, "session", fmt.Sprintf(`{"user":%q,"password":%q}`, user, password))
	return status
}

type recordPage struct {
	Records []struct {
		Partition, Offset int
		Marker            string
		Value             struct {
			Text        string
			Binary, Cut bool
		}
	}
	Older, Newer       string
	HasOlder, HasNewer bool
	Gaps               []string
}

func (v *visitor) records(query string) (page recordPage) {
	v.t.Helper()
	must(v.t, json.Unmarshal([]byte(v.want(http.StatusOK, "records?"+query)), &page))
	return page
}

func (p recordPage) values() (values []string) {
	for _, r := range p.Records {
		values = append(values, r.Value.Text)
	}
	return values
}

func TestTheConsolePagesThroughEveryRecordOnce(t *testing.T) {
	t.Parallel()
	b := startBroker(t, anyHTTPPort)
	v := &visitor{t: t, broker: b}
	createTopic(t, b, "t", 4, "retention.ms=-1")
	client := newClient(t, b, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	var all []string
	send := func(count int) {
		var records []*kgo.Record
		for range count {
			i := len(all)
			all = append(all, fmt.Sprint(i))
			records = append(records, &kgo.Record{Topic: "t", Partition: int32(i * i % 5 % 3), Value: []byte(all[i]), Timestamp: time.UnixMilli(int64(1000 + i))})
		}
		must(t, client.ProduceSync(testContext(t), records...).FirstErr())
	}
	same := func(what string, got, want []string) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	send(230)

	page := v.records("topic=t&seek=oldest")
	forwards := page.values()
	for page.HasNewer {
		page = v.records("topic=t&seek=after&at=" + page.Newer)
		forwards = append(forwards, page.values()...)
	}
	same("forwards", forwards, all)
	newest := v.records("topic=t&seek=newest")
	backwards := newest.values()
	for page = newest; page.HasOlder; {
		page = v.records("topic=t&seek=before&at=" + page.Older)
		backwards = append(page.values(), backwards...)
	}
	same("backwards", backwards, all)
	same("by time", v.records("topic=t&seek=time&at=1200").values(), all[200:])
	same("after the last", v.records("topic=t&seek=time&at=9999").values(), nil)
	same("by offset", v.records("topic=t&partition=0&seek=offset&at=44").values(), []string{"220", "225"})

	send(3)
	page = v.records("topic=t&seek=tail&at=" + newest.Newer)
	same("the tail", page.values(), all[230:])
	send(120)
	if page = v.records("topic=t&seek=tail&at=" + page.Newer); len(page.Gaps) > 0 {
		t.Errorf("a tail of 120 has the gaps %q", page.Gaps)
	}
	same("a tail that is behind", page.values(), all[233:])

	for query, status := range map[string]int{
		"seek=sideways": 400, "seek=offset&at=-1": 400, "seek=time&at=noon": 400, "seek=after&at=1.x": 400, "seek=after&at=1.1.1.1.1": 400,
		"seek=newest&partition=4": 404,
	} {
		v.want(status, "records?topic=t&"+query)
	}
}

func TestTheConsoleShowsAnyValueAndChangesNothing(t *testing.T) {
	t.Parallel()
	b := startBroker(t, anyHTTPPort)
	v := &visitor{t: t, broker: b}
	v.want(http.StatusNotFound, "topic?name=absent")
	v.want(http.StatusNotFound, "records?seek=newest&topic=absent")
	v.want(http.StatusNotFound, "group?name=absent")
	v.want(http.StatusOK, "groups")
	v.want(http.StatusNotFound, "reset?group=absent&topic=absent&seek=oldest")
	v.want(http.StatusNotFound, "subject?name=absent")
	for _, page := range []string{"cluster", "subjects", "acls", "transactions", "settings?broker=1"} {
		v.want(http.StatusOK, page)
	}
	for topic := range b.image().Topics() {
		t.Errorf("the console created %s", topic.Name)
	}

	createTopic(t, b, "t", 1)
	huge := bytes.Repeat([]byte("€"), 300_000)
	must(t, newClient(t, b, kgo.DefaultProduceTopic("t"), kgo.ProducerBatchCompression(kgo.ZstdCompression())).ProduceSync(testContext(t),
		kgo.SliceRecord(huge), kgo.SliceRecord([]byte{0, 0xff}), kgo.SliceRecord(nil)).FirstErr())
	got := v.records("topic=t&seek=oldest").Records
	if long := got[0].Value; long.Binary || !long.Cut || long.Text != strings.Repeat("€", 1024/3) {
		t.Errorf("a long text shows as %.50v", long)
	}
	if binary := got[1].Value; !binary.Binary || binary.Text != "00ff" || len(got) != 3 {
		t.Errorf("got %v", got[1:])
	}
	if whole := v.want(http.StatusOK, "bytes?topic=t&partition=0&offset=0"); whole != string(huge) {
		t.Errorf("downloaded %d bytes of %d", len(whole), len(huge))
	}
	v.want(http.StatusNotFound, "bytes?topic=t&partition=0&offset=3")

	v.want(http.StatusForbidden, "cluster", func(r *http.Request) { r.Header.Del("X-Sazava-Console") })
	v.want(http.StatusMisdirectedRequest, "cluster", func(r *http.Request) { r.Host = "rebound.example:9644" })
	v.want(http.StatusOK, "cluster", func(r *http.Request) { r.Host = "LOCALHOST:9644" })
}

func TestTheConsoleShowsMarkersAndCrossesWhatCompactionRemoved(t *testing.T) {
	t.Parallel()
	b, ctx := startBroker(t, anyHTTPPort, "transaction.state.log.num.partitions=1", "log.cleaner.backoff.ms=10"), testContext(t)
	v := &visitor{t: t, broker: b}
	createTopic(t, b, "t", 1)
	client := newClient(t, b, kgo.DefaultProduceTopic("t"), kgo.TransactionalID("x"))
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(ctx, kgo.StringRecord("a")).FirstErr())
		must(t, client.EndTransaction(ctx, end))
	}
	eventually(t, "both markers", func() bool {
		got := v.records("topic=t&seek=oldest").Records
		return len(got) == 4 && got[0].Marker == "" && got[1].Marker == "abort" && got[3].Marker == "commit"
	})

	createTopic(t, b, "c", 1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0")
	client = newClient(t, b, kgo.DefaultProduceTopic("c"))
	records := []*kgo.Record{kgo.KeyStringRecord("once", "first")}
	for range 1000 {
		records = append(records, kgo.KeyStringRecord("again", "later"))
	}
	must(t, client.ProduceSync(ctx, records...).FirstErr())
	eventually(t, "compaction", func() bool {
		must(t, client.ProduceSync(ctx, kgo.KeyStringRecord("again", "later")).FirstErr())
		return v.records("topic=c&seek=oldest").Records[1].Offset > 1000
	})
	if got := v.records("topic=c&seek=before&at=1000"); !slices.Equal(got.values(), []string{"first"}) || got.HasOlder {
		t.Errorf("before the gap: %+v", got)
	}

	// Compaction leaves one record in each hundred.
	records = nil
	for i := range 6000 {
		records = append(records, kgo.KeyStringRecord(fmt.Sprint(i/100), "sparse"))
	}
	must(t, client.ProduceSync(ctx, records...).FirstErr())
	end := records[len(records)-1].Offset + 1
	eventually(t, "a whole page of what is left", func() bool {
		must(t, client.ProduceSync(ctx, kgo.KeyStringRecord("again", "later")).FirstErr())
		got := v.records(fmt.Sprint("topic=c&seek=before&at=", end)).Records
		return len(got) == 50 && int64(got[0].Offset) == end-4901
	})
}

func TestTheConsoleDescribesGroupsOfBothProtocols(t *testing.T) {
	t.Parallel()
	b := startBroker(t, anyHTTPPort, "offsets.topic.num.partitions=1")
	v := &visitor{t: t, broker: b}
	createTopic(t, b, "t", 1)
	must(t, newClient(t, b, kgo.DefaultProduceTopic("t")).ProduceSync(testContext(t), kgo.StringRecord("a"), kgo.StringRecord("b"), kgo.StringRecord("c")).FirstErr())
	for protocol, opts := range map[string][]kgo.Opt{"classic": nil, "consumer": {kgo.ServerSideBalancer()}} {
		name := "a&b #" + protocol
		member := newClient(t, b, append(opts, kgo.ClientID("app"), kgo.ConsumerGroup(name), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit())...)
		must(t, member.CommitRecords(testContext(t), member.PollRecords(testContext(t), 1).Records()...))
		var got struct {
			Protocol   string
			Lag        int
			Members    []struct{ ID, Client string }
			Partitions []struct{ Owner string }
		}
		must(t, json.Unmarshal([]byte(v.want(http.StatusOK, "group?name="+url.QueryEscape(name))), &got))
		if got.Protocol != protocol || got.Lag != 2 || len(got.Members) != 1 || got.Members[0].Client != "app" || got.Partitions[0].Owner != got.Members[0].ID {
			t.Errorf("%s: got %+v", protocol, got)
		}
	}
	if listed := v.want(http.StatusOK, "groups?filter=CLASSIC"); strings.Count(listed, `"lag":2`) != 1 {
		t.Errorf("listed %s", listed)
	}
}

func TestTheConsoleWritesOnlyWhereItShould(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		host, setting string
		logsIn, want  bool
	}{
		"loopback": {host: "127.0.0.1", want: true}, "every address": {host: "::"}, "a login": {host: "::", logsIn: true, want: true},
		"switched on": {host: "10.0.0.1", setting: "true", want: true}, "switched off": {host: "::1", setting: "false", logsIn: true},
	} {
		given := map[string]string{}
		if c.setting != "" {
			given["http.console.write.enable"] = c.setting
		}
		static, _, err := settings.FromMap(given)
		must(t, err)
		if got := (&Broker{static: static}).consoleWrites(&net.TCPAddr{IP: net.ParseIP(c.host), Port: 1}, c.logsIn); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	v := &visitor{t: t, broker: startBroker(t, anyHTTPPort, "http.console.write.enable=false")}
	for _, call := range [][2]string{{"POST", "topic"}, {"PATCH", "topic"}, {"DELETE", "topic"}, {"POST", "record"}, {"POST", "reset"}} {
		if status, reply := v.call(call[0], call[1], `{"name":"t"}`); status != http.StatusForbidden || !bytes.Contains(reply, []byte("http.console.write.enable")) {
			t.Errorf("%s gave %d, %s", call, status, reply)
		}
	}
}

// ownCertificate returns the settings of a certificate for CN=broker.
func ownCertificate(t *testing.T) (overrides []string) {
	stores, err := certtest.NewAuthority().Issue("broker").Settings(t.TempDir(), certtest.PEM)
	must(t, err)
	for key, value := range stores {
		overrides = append(overrides, key+"="+value)
	}
	return overrides
}

func TestTheConsoleSeesWhatItsUserMay(t *testing.T) {
	t.Parallel()
	// The first listener is the brokers', where anyone may do anything.
	b := startBroker(t, append(ownCertificate(t), anyHTTPPort, withAuthorizer, "super.users=User:ANONYMOUS", "offsets.topic.num.partitions=1",
		"listeners=PLAINTEXT://127.0.0.1:0,SASL_SSL://localhost:0", "sasl.enabled.mechanisms=SCRAM-SHA-256,PLAIN",
		"sasl.scram.users=alice=secret", "sasl.plain.users=bob=plain")...)
	ctx, admin := testContext(t), kadm.NewClient(newClient(t, b))
	var offsets kadm.Offsets
	for _, topic := range []string{"open", "listed", "hidden"} {
		createTopic(t, b, topic, 1)
		must(t, newClient(t, b).ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte("hello")}).FirstErr())
		offsets.AddOffset(topic, 0, 0, -1)
	}
	must(t, admin.CommitAllOffsets(ctx, "open", offsets))
	must(t, admin.CommitAllOffsets(ctx, "hidden", offsets))
	for _, acl := range []*kadm.ACLBuilder{
		kadm.NewACLs().Topics("open").Groups("open").Operations(kadm.OpRead), kadm.NewACLs().Topics("listed").Operations(kadm.OpDescribe),
	} {
		_, err := admin.CreateACLs(ctx, acl.Allow("User:alice").ResourcePatternType(kadm.ACLPatternLiteral))
		must(t, err)
	}

	alice, bob := &visitor{t: t, broker: b}, &visitor{t: t, broker: b}
	for _, path := range []string{"session", "cluster", "topic?name=open", "groups", "group?name=open", "records?topic=open&seek=newest", "bytes?topic=open&partition=0&offset=0"} {
		alice.want(http.StatusUnauthorized, path)
	}
	if wrong, right, other := alice.logIn("alice", "guess"), alice.logIn("alice", "secret"), bob.logIn("bob", "plain"); wrong != 401 || right != 200 || other != 200 {
		t.Fatalf("the logins gave %d, %d and %d", wrong, right, other)
	}
	if c := alice.cookie; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %v", c)
	}
	for _, path := range []string{"cluster", "groups", "group?name=open"} {
		if seen := alice.want(http.StatusOK, path); !strings.Contains(seen, `"open"`) || strings.Contains(seen, "hidden") {
			t.Errorf("alice sees %s", seen)
		}
	}
	if seen := bob.want(http.StatusOK, "cluster") + bob.want(http.StatusOK, "groups"); strings.Contains(seen, `"open"`) {
		t.Errorf("bob sees %s", seen)
	}
	if got := alice.records("topic=open&seek=newest").values(); !slices.Equal(got, []string{"hello"}) {
		t.Errorf("alice reads %q", got)
	}
	alice.want(http.StatusForbidden, "records?topic=listed&seek=newest")
	alice.want(http.StatusForbidden, "bytes?topic=listed&partition=0&offset=0")
	alice.want(http.StatusForbidden, "topic?name=hidden")
	alice.want(http.StatusNotFound, "group?name=hidden")
	alice.call(http.MethodDelete, "session", "")
	alice.want(http.StatusUnauthorized, "cluster") // with the old cookie

	if _, text := httpGet(t, b.HTTPAddr(), "/metrics"); strings.Contains(text, "hidden") || !strings.Contains(text, `group="(other)",topic="(other)"} 6`) {
		t.Errorf("/metrics shows %s", text)
	}
}

func TestTheConsoleShowsNoCertificate(t *testing.T) {
	t.Parallel()
	b := startBroker(t, append(ownCertificate(t), anyHTTPPort, withAuthorizer, "super.users=User:CN=broker", "http.console.listener.name=ssl",
		"listeners=SSL://127.0.0.1:0", "advertised.listeners=SSL://localhost:0", "ssl.client.auth=requested", "create.topics=hidden:1:1")...)
	// Any address but the advertised one is dialled as another broker's would be.
	for _, address := range []string{b.Addr(), b.listeners[0].socket.Addr().String()} {
		client := newClient(t, b, kgo.SeedBrokers(address), kgo.Dialer(b.consoleDialer(b.listeners[0])))
		resp, err := kmsg.NewPtrMetadataRequest().RequestWith(testContext(t), client.SeedBrokers()[0])
		if err != nil || len(resp.Topics) > 0 || b.image().Topic("hidden") == nil {
			t.Errorf("%s: %v, %v", address, resp, err)
		}
	}
}

func TestWhichListenerTheConsoleUses(t *testing.T) {
	const two = "sasl.oauthbearer.jwks.endpoint.url=file:///keys.json sasl.oauthbearer.expected.audience=kafka sasl.oauthbearer.expected.issuer=idp " +
		"listeners=PLAINTEXT://:1,"
	for given, want := range map[string]string{
		"listeners=SSL://:1,PLAINTEXT://:2": "PLAINTEXT",
		"listeners=SSL://:1":                "SSL",
		two + "SASL_PLAINTEXT://:2 sasl.enabled.mechanisms=OAUTHBEARER,PLAIN":                               "SASL_PLAINTEXT",
		two + "SASL_PLAINTEXT://:2 sasl.enabled.mechanisms=OAUTHBEARER":                                     "no listener takes a password",
		two + "SSL://:2 ssl.client.auth=required":                                                           "no listener takes a password",
		two + "SSL://:2 ssl.client.auth=required http.console.listener.name=plaintext":                      "PLAINTEXT",
		two + "SSL://:2 ssl.client.auth=required http.console.listener.name=SSL":                            "asks for a certificate",
		two + "SASL_SSL://:2 sasl.enabled.mechanisms=PLAIN listener.name.sasl_ssl.ssl.client.auth=required": "no listener takes a password",
		withAuthorizer:                    "no listener takes a password",
		"http.console.listener.name=typo": "not in listeners",
	} {
		s, _, err := settings.Load(settings.Sources{Overrides: strings.Fields(given)})
		must(t, err)
		if got, err := consoleListener(s); got != want && (err == nil || !strings.Contains(want, " ") || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v, want %q", given, got, err, want)
		}
	}
}
