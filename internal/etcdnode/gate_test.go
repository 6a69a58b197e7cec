package etcdnode

import (
	"context"
	"crypto/tls"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"sazava/controller/keys"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/security/certtest"
	"sazava/internal/security/oauth/oauthtest"
	"sazava/internal/security/sasl"
)

const anonymousNodes = "allow User:ANONYMOUS cluster_action cluster"

// with adds settings, given as key=value.
func (s *site) with(pairs ...string) *site {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		s.settings[key] = value
	}
	return s
}

// withSCRAM has brokers log in to one another, and leaves the controller listener PLAINTEXT.
func (s *site) withSCRAM(user string) *site {
	return s.with("security.inter.broker.protocol=SASL_PLAINTEXT", "sasl.enabled.mechanisms=SCRAM-SHA-256", "connection.failed.authentication.delay.ms=0",
		"sasl.inter.broker.username="+user, "sasl.inter.broker.password=secret of "+user)
}

func (s *site) withStores(t *testing.T, id *certtest.Identity) *site {
	stores, err := id.Settings(t.TempDir(), certtest.PEM)
	check(t, err)
	maps.Copy(s.settings, stores)
	return s
}

func (s *site) storeLevel(t *testing.T, level metadata.Level) {
	s.put(t, "/sazava"+keys.ClusterKey, keys.Cluster{ClusterID: "cluster", StoreID: "store", Level: level}.Value())
}

func (s *site) storeUser(t *testing.T, user, password string) {
	credential, err := sasl.Hash(sasl.ScramSHA256).FromPassword(password)
	check(t, err)
	s.put(t, "/sazava"+keys.EntryKey(metadata.CredentialEntries, user), keys.Configs(map[string]string{sasl.ScramSHA256: credential.Encode()}))
}

func (s *site) storeACL(t *testing.T, declared string) (key string) {
	bindings, err := acl.ParseDeclared(declared)
	check(t, err)
	key = "/sazava" + keys.EntryKey(metadata.ACLEntries, declared)
	s.put(t, key, keys.Configs(bindings[0].Values()))
	return key
}

// etcdctl connects as that tool does.
func (s *site) etcdctl(ctx context.Context, user, password string, secure *tls.Config) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Context: ctx, Endpoints: []string{s.address()}, Username: user, Password: password, TLS: secure, Logger: zap.NewNop()})
}

func (s *site) read(ctx context.Context, user, password string, secure *tls.Config) error {
	client, err := s.etcdctl(ctx, user, password, secure)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Get(ctx, "key")
	return err
}

func (s *site) admits(t *testing.T, user, password string, secure *tls.Config) {
	t.Helper()
	eventually(t, "etcdctl reads as "+user, func(ctx context.Context) bool { return s.read(ctx, user, password, secure) == nil })
}

func (s *site) turnsAway(t *testing.T, user, password string, secure *tls.Config, cause string) {
	t.Helper()
	eventually(t, "etcdctl is told "+cause, func(ctx context.Context) bool {
		err := s.read(ctx, user, password, secure)
		return err != nil && strings.Contains(err.Error(), cause)
	})
}

// isShut tries etcd's API, its HTTP routes and Raft's with no proof.
func (s *site) isShut(t *testing.T, cause string) {
	t.Helper()
	s.turnsAway(t, "", "", nil, cause)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, route := range []string{
		"GET /members", "GET /version", "POST /raft", "POST /raft/snapshot", "GET /raft/probing", "POST /leases", "POST /leases/internal",
		"POST /members/promote/1", "GET /members/hashkv", "GET /downgrade/enabled", "POST " + authenticatePath,
	} {
		method, path, _ := strings.Cut(route, " ")
		eventually(t, route+" is refused", func(ctx context.Context) bool {
			request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address()+path, nil)
			check(t, err)
			response, err := client.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusUnauthorized
		})
	}
	if s.refusals.event.Observe(time.Now()) == "" || !strings.Contains(s.log.String(), refusedCaller) {
		t.Error("the refusals were silent")
	}
}

// neverStarts returns once the node's log gives cause.
func (s *site) neverStarts(t *testing.T, cause string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.try(ctx, t) }()
	s.awaitLog(t, cause)
	if cancel(); <-ended == nil {
		t.Fatal("it started")
	}
}

func brokerOn(t *testing.T, voter *site, protocol string) *site {
	return newBrokerOf(t, voter).with("listeners=" + protocol + "://127.0.0.1:0")
}

func TestThePortAsksForTheBrokersLogin(t *testing.T) {
	t.Parallel()
	voters := newVoters(t, 3, votersKey)
	for _, voter := range voters {
		voter.withSCRAM("node").with("authorizer.class.name="+standardAuthorizer, "super.users=User:admin")
	}
	first, broker := voters[0], brokerOn(t, voters[0], "SASL_PLAINTEXT")
	start(t, append(voters, broker)...)
	broker.put(t, "key", "value")
	broker.awaitWhole(t)
	lease, err := first.Client().Grant(t.Context(), 60)
	check(t, err)
	for _, voter := range voters { // two of them ask the leader
		_, err := voter.Client().KeepAliveOnce(t.Context(), lease.ID)
		check(t, err)
		check(t, CheckVoter(t.Context(), voter.Node.settings, voter.address()))
		if exposed := voter.Exposure(); exposed != "" {
			t.Error(exposed)
		}
	}
	first.isShut(t, "asks for a login")
	stream, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + first.address() + "/raft/stream/message/1")
	check(t, err)
	if stream.Body.Close(); stream.StatusCode != http.StatusUnauthorized {
		t.Errorf("Raft's stream answers %s", stream.Status)
	}

	first.storeUser(t, "admin", "pw")
	first.storeUser(t, "alice", "pw")
	first.admits(t, "admin", "pw", nil)
	first.turnsAway(t, "admin", "wrong", nil, "authentication failed")
	first.turnsAway(t, "alice", "pw", nil, "lacks ClusterAction")
	backup, err := first.etcdctl(t.Context(), "admin", "pw", nil)
	check(t, err)
	defer backup.Close()
	snapshot, err := backup.SnapshotWithVersion(t.Context())
	check(t, err)
	_, err = io.Copy(io.Discard, snapshot.Snapshot)
	check(t, err)
	brokerOn(t, first, "SASL_PLAINTEXT").with("sasl.inter.broker.password=wrong").neverStarts(t, "invalid credentials")
}

func TestVotersWithUsersOfTheirOwnGetBackIn(t *testing.T) {
	t.Parallel()
	voters := newVoters(t, 3, votersKey)
	for i, voter := range voters {
		voter.withSCRAM(strconv.Itoa(i)).with("sasl.scram.users=0=secret of 0,1=secret of 1,2=secret of 2")
	}
	start(t, voters...)
	for i := range voters {
		voters[0].storeUser(t, strconv.Itoa(i), "secret of "+strconv.Itoa(i))
	}
	voters[0].put(t, "key", "value")

	// With no data and no list of users, it must borrow the others' to let them in.
	last := voters[2]
	check(t, last.Close())
	last.dir = t.TempDir()
	start(t, last.with("sasl.scram.users="))
	last.has(t, "key", "value")
	last.awaitWhole(t)
	if refused := last.refusals.event.Observe(time.Now()); refused != "" {
		t.Error(refused)
	}
}

func TestAVoterFarBehindBorrowsTheACLThatLetsTheLeaderIn(t *testing.T) {
	t.Parallel()
	voters := newVoters(t, 3, votersKey)
	start(t, voters...)
	first, last := voters[0], voters[2]
	check(t, last.Close())
	first.storeACL(t, anonymousNodes)
	// After this many writes it can catch up only by a snapshot, which the leader must post to it.
	var writers sync.WaitGroup
	for range 50 {
		writers.Go(func() {
			for range 45 {
				if _, err := first.Client().Put(t.Context(), "key", "value"); err != nil {
					t.Log(err)
				}
			}
		})
	}
	writers.Wait()
	start(t, last.with("authorizer.class.name="+standardAuthorizer))
	last.has(t, "key", "value")
}

func TestAChangedPasswordEndsAccessButNeverAVotersOwn(t *testing.T) {
	t.Parallel()
	voter := newVoters(t, 1, votersKey)[0].withSCRAM("node").with("sasl.scram.users=alice=declared")
	start(t, voter)
	voter.admits(t, "alice", "declared", nil)
	voter.storeUser(t, "node", "changed")
	voter.storeUser(t, "alice", "stored")
	voter.turnsAway(t, "alice", "declared", nil, "authentication failed")
	voter.admits(t, "node", "changed", nil)
	voter.admits(t, "node", "secret of node", nil)

	held, err := voter.etcdctl(t.Context(), "alice", "stored", nil)
	check(t, err)
	defer held.Close()
	_, err = held.Get(t.Context(), "key")
	check(t, err)
	voter.storeUser(t, "alice", "another")
	eventually(t, "the old connection is refused", func(ctx context.Context) bool {
		_, err := held.Get(ctx, "key")
		return err != nil && ctx.Err() == nil
	})
}

func TestSASLOnTheControllerListener(t *testing.T) {
	t.Parallel()
	authority, voters := certtest.NewAuthority(), newVoters(t, 3, votersKey)
	const jaas = `listener.name.controller.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="voter" password="pw"`
	for _, voter := range voters {
		voter.with("listener.security.protocol.map=CONTROLLER:SASL_SSL", "sasl.mechanism.controller.protocol=PLAIN")
	}
	broker := newBrokerOf(t, voters[0]).with(jaas+";", "ssl.truststore.certificates="+string(authority.ChainPEM()))
	for _, voter := range voters {
		voter.withStores(t, authority.Issue("node")).with("listener.name.controller.sasl.enabled.mechanisms=PLAIN", jaas+` user_voter="pw";`)
	}
	start(t, append(voters, broker)...)
	broker.put(t, "key", "value")
	check(t, CheckVoter(t.Context(), voters[0].Node.settings, voters[0].address()))
	voters[0].turnsAway(t, "", "", authority.Issue("node").ClientTLS(), "asks for a login")
	voters[0].admits(t, "voter", "pw", authority.ClientTLS())

	check(t, voters[0].Close())
	voters[0].with("sasl.mechanism.controller.protocol=SCRAM-SHA-512").refused(t, "sasl.mechanism.controller.protocol")
}

func TestThePortAsksForTheBrokersCertificate(t *testing.T) {
	t.Parallel()
	authority, voters := certtest.NewAuthority(), newVoters(t, 3, votersKey)
	for _, voter := range voters {
		voter.withStores(t, authority.Issue("node")).with("security.inter.broker.protocol=SSL", "ssl.client.auth=required",
			"authorizer.class.name="+standardAuthorizer, "super.users=User:CN=admin")
	}
	first, broker := voters[0], brokerOn(t, voters[0], "SSL")
	start(t, append(voters, broker)...)
	broker.put(t, "key", "value")
	first.isShut(t, "asks for a login")
	first.admits(t, "", "", authority.Issue("admin").ClientTLS())
	first.turnsAway(t, "", "", authority.Issue("alice").ClientTLS(), "lacks ClusterAction")
	brokerOn(t, first, "SSL").withStores(t, certtest.NewAuthority().Issue("node")).neverStarts(t, "unknown authority")
}

func TestPasswordsStayInsideTheBrokersTLS(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority()
	voter := newVoters(t, 1, votersKey)[0].withSCRAM("node").withStores(t, authority.Issue("node")).
		with("security.inter.broker.protocol=SASL_SSL", "sasl.enabled.mechanisms=PLAIN", "sasl.plain.users=node=secret of node")
	broker := brokerOn(t, voter, "SASL_SSL")
	start(t, voter, broker)
	voter.turnsAway(t, "node", "secret of node", nil, "only over TLS")
	voter.admits(t, "node", "secret of node", authority.ClientTLS())
	if _, err := chooseLogin(broker.link.prover.logins, terms{Mechanisms: []string{sasl.Plain}}, false); err == nil {
		t.Fatal("a broker would send its password to a port that offers no TLS")
	}
}

func TestNodesLogInWithTokens(t *testing.T) {
	t.Parallel()
	issuer := oauthtest.Start(t)
	voter := newVoters(t, 1, votersKey)[0].with(issuer.Settings()...).with("security.inter.broker.protocol=SASL_PLAINTEXT",
		"sasl.enabled.mechanisms=OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url="+issuer.URL+"/token",
		"sasl.oauthbearer.client.credentials.client.id=broker", "sasl.oauthbearer.client.credentials.client.secret="+oauthtest.ClientSecret)
	start(t, voter, brokerOn(t, voter, "SASL_PLAINTEXT"))
	voter.admits(t, "any", issuer.Token("alice", nil), nil)
	voter.turnsAway(t, "any", "forged", nil, "authentication failed")
}

func TestAnonymousNeedsClusterAction(t *testing.T) {
	t.Parallel()
	voter := newVoters(t, 1, votersKey)[0].with("authorizer.class.name=" + standardAuthorizer)
	start(t, voter)
	voter.isShut(t, "User:ANONYMOUS from 127.0.0.1 lacks ClusterAction")
	newBrokerOf(t, voter).neverStarts(t, "lacks ClusterAction")
	key := voter.storeACL(t, anonymousNodes)
	broker := newBrokerOf(t, voter)
	start(t, broker)
	_, err := voter.Client().Delete(t.Context(), key)
	check(t, err)
	broker.awaitLog(t, "lacks ClusterAction")
}

func TestDeclaredACLsLetANewClusterForm(t *testing.T) {
	t.Parallel()
	voters := newVoters(t, 3, votersKey)
	for _, voter := range voters {
		voter.with("authorizer.class.name="+standardAuthorizer, "create.acls="+anonymousNodes)
	}
	start(t, voters...)
}

func TestACertificateNeedsClusterActionWhereThereAreNoSuperUsers(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority()
	voter := newVoters(t, 1, votersKey)[0].secure(t, authority.Issue("node"), certtest.PEM).with("authorizer.class.name=" + standardAuthorizer)
	start(t, voter, newBrokerOf(t, voter))
	voter.turnsAway(t, "", "", authority.Issue("alice").ClientTLS(), "lacks ClusterAction")
}

// Voters with no security settings stand in for those of Level1, which neither greet nor answer a greeting.
func TestThePortShutsWhenTheLevelRisesAndStaysShut(t *testing.T) {
	t.Parallel()
	voters := newVoters(t, 3, votersKey)
	start(t, voters...)
	first := voters[0]
	first.storeLevel(t, metadata.Level1)
	check(t, first.Close())
	first.with("authorizer.class.name="+standardAuthorizer).refused(t, "refuses the voter itself")
	for _, voter := range voters {
		check(t, voter.Close())
		start(t, voter.withSCRAM("node"))
		voter.put(t, "key", "value")
		voter.admits(t, "", "", nil)
		if voter.Exposure() == "" {
			t.Error("an open port is no trouble")
		}
	}
	held, err := net.Dial("tcp", first.address())
	check(t, err)
	defer held.Close()
	_, err = io.WriteString(held, "GET /version HTTP/1.1\r\nHost: voter\r\n\r\n")
	check(t, err)
	_, err = held.Read(make([]byte, 1))
	check(t, err)

	first.storeLevel(t, metadata.Level2)
	check(t, held.SetDeadline(time.Now().Add(patience)))
	_, err = io.Copy(io.Discard, held)
	check(t, err)
	for _, voter := range voters {
		voter.isShut(t, "asks for a login")
	}

	// The store may lag behind the directory, as it does until the log has been replayed.
	check(t, first.RecordLevel(metadata.Level2))
	first.storeLevel(t, metadata.Level1)
	check(t, first.Close())
	start(t, first)
	first.isShut(t, "asks for a login")
}

func TestABrokerKeepsItsWayInWhileBrokersMoveToASecuredListener(t *testing.T) {
	t.Parallel()
	moved := newVoters(t, 1, votersKey)[0].withSCRAM("node")
	waiting := newBrokerOf(t, moved).with("security.inter.broker.protocol=PLAINTEXT", "listeners=PLAINTEXT://127.0.0.1:0,SASL_PLAINTEXT://127.0.0.1:0")
	start(t, moved, waiting)
}

func TestABrokerReportsAVoterThatAsksForNothing(t *testing.T) {
	t.Parallel()
	voter := newVoters(t, 1, votersKey)[0]
	broker := brokerOn(t, voter, "SASL_PLAINTEXT").withSCRAM("node")
	if start(t, voter, broker); !strings.Contains(broker.Exposure(), voter.address()) {
		t.Fatalf("got %q", broker.Exposure())
	}
}

func TestABadGreetingIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	voter := newVoters(t, 1, votersKey)[0].withSCRAM("node")
	start(t, voter)
	for _, rest := range []string{"\xff\xff\xff\xff", "\x00\x00\x00\x01{", "\x00\x00\x00\x02{}", "HTTP"} {
		conn, err := net.Dial("tcp", voter.address())
		check(t, err)
		_, err = io.WriteString(conn, greeting+rest)
		check(t, err)
		answer, err := io.ReadAll(conn)
		if conn.Close(); err != nil || strings.Contains(string(answer), "admitted") {
			t.Errorf("%q got %q, %v", rest, answer, err)
		}
	}
}

func TestAVoterThatJoinsRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 2, votersKey)
	start(t, v[0].withSCRAM("node"), v[1].withSCRAM("node"))
	for _, s := range v {
		if strings.Contains(s.log.String(), refusedCaller) {
			t.Error("a voter took the other for a stranger")
		}
	}
}
