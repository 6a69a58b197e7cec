package settings

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestKeysThatProtectNothingOnlyWarn(t *testing.T) {
	const sasl = "listeners=SASL_PLAINTEXT://:1 sasl.enabled.mechanisms=PLAIN"
	for given, want := range map[string]string{
		"security.protocol=SASL_SSL":                              "a client's setting",
		"listener.name.plaintext.sasl.mechanism=PLAIN":            "a client's setting",
		"sasl.kerberos.service.name=kafka":                        "no Kerberos",
		"delegation.token.secret.key=hunter2":                     "delegation tokens",
		"password.encoder.secret=hunter2":                         "cryptography",
		"SSL.Keystore.Password=hunter2":                           "not a setting",
		"client.quota.callback.class=a.B":                         "Java classes",
		"ssl.engine.factory.class=a.B":                            "Java classes",
		"principal.builder.class=a.B":                             "Java classes",
		"listener.name.gone.ssl.client.auth=perhaps":              "names no listener",
		"listener.name.plaintext.gssapi.sasl.jaas.config=hunter2": "names no listener",
		"super.users=admin":                                       "everyone may do everything",
		"allow.everyone.if.no.acl.found=false":                    "everyone may do everything",
		"create.topics=a:1:3":                                     "gets 1",
		sasl + " sasl.login.callback.handler.class=a.B":           "Java classes",
		sasl + " sasl.server.callback.handler.class=a.B":          "Java classes",
		sasl + ",GSSAPI":                                          "does not offer GSSAPI",
		sasl + ",AWS_MSK_IAM":                                     "does not offer AWS_MSK_IAM",
		sasl + ",OAUTHBEARER":                                     "no unsigned tokens",
		sasl + ",OAUTHBEARER sasl.oauthbearer.jwks.endpoint.url=file:/k sasl.oauthbearer.jwt.validator.class=a.B": "does not offer OAUTHBEARER",
		sasl + ",SCRAM-SHA-256 listener.name.sasl_plaintext.scram-sha-256.sasl.server.callback.handler.class=a.B": "does not offer SCRAM-SHA-256",
	} {
		s, warnings, err := FromMap(pairs(given))
		if all := strings.Join(warnings, "\n"); err != nil || !strings.Contains(all, want) || strings.Contains(all, "hunter2") {
			t.Errorf("%s: got %q, %v; want a warning with %q and no secret", given, warnings, err, want)
		} else if strings.HasPrefix(given, sasl) {
			equal(t, given, s.Security("SASL_PLAINTEXT").SASL.Mechanisms, []string{"PLAIN"})
		}
	}
}

func TestValuesThatKafkaTakes(t *testing.T) {
	s := server(t, `node.id=-1 broker.id=4 default.replication.factor=-1 log.segment.bytes=1024 offsets.topic.segment.bytes=1 replica.fetch.wait.max.ms=12000
		connections.max.idle.ms=-5 quota.window.num=99999 log.flush.offset.checkpoint.interval.ms=0 log.cleaner.min.cleanable.ratio=0.25d
		log.message.timestamp.difference.max.ms=7 log.message.timestamp.after.max.ms=9 sasl.mechanism.inter.broker.protocol=GSSAPI
		ssl.enabled.protocols= ssl.keystore.type=BCFKS ssl.endpoint.identification.algorithm=none
		listeners=PLAINTEXT://:1,CONTROLLER://:2 controller.quorum.voters=4@:2,5@CONTROLLER://b:2`)
	equal(t, "voters", s.Voters, []Voter{{4, "localhost", 2}, {5, "b", 2}})
	equal(t, "times", []time.Duration{s.ReplicaLagTimeMax, s.ConnectionsMaxIdle, s.LogFlushOffsetCheckpointInterval}, []time.Duration{kafkaLagTime, -time.Millisecond, time.Millisecond})
	equal(t, "counts", []int32{s.NodeID, int32(s.DefaultReplicationFactor), s.QuotaWindowNum, s.Topic(nil).SegmentBytes}, []int32{4, 0, 3600, 1024})
	equal(t, "ratio", s.Topic(nil).MinCleanableDirtyRatio, 0.25)
	equal(t, "timestamps", []int64{s.Topic(nil).TimestampBeforeMaxMs, s.Topic(nil).TimestampAfterMaxMs}, []int64{7, 9})
	tls := s.Security(plaintext).TLS
	equal(t, "versions", tls.Protocols, []string{"TLSv1.2", "TLSv1.3"})
	equal(t, "host check", tls.CheckHost, true)
	equal(t, "usual lag", server(t, "").ReplicaLagTimeMax, 10*time.Second)
}

func TestTopicSettingsOfKafka3(t *testing.T) {
	s, given := server(t, ""), pairs("segment.bytes=100 message.format.version=2.8 message.downconversion.enable=false message.timestamp.difference.max.ms=5 message.timestamp.after.max.ms=6")
	if err := s.ValidateTopic(given); err != nil {
		t.Fatal(err)
	}
	equal(t, "timestamps", []int64{s.Topic(given).TimestampBeforeMaxMs, s.Topic(given).TimestampAfterMaxMs}, []int64{5, 6})
	isRetired := func(e Entry) bool { return e.Name == "message.format.version" }
	equal(t, "described", []bool{slices.ContainsFunc(s.DescribeTopic(given), isRetired), slices.ContainsFunc(s.DescribeTopic(nil), isRetired)}, []bool{true, false})
}

func TestDoublesAreSpeltAsInJava(t *testing.T) {
	for text, want := range map[string]string{
		"52000000": "5.2E7", "9999999": "9999999.0", "1e7": "1.0E7", "0.001": "0.001", ".00010": "1.0E-4", "0.50": "0.5", "0": "0.0", "5e-1f": "0.5",
		"1.7976931348623157E308": "1.7976931348623157E308", "Infinity": "Infinity",
	} {
		equal(t, text, canonical(kmsg.ConfigTypeDouble, text), want)
	}
}

func TestOnlyALoneZooKeeperBrokerIsReadvertised(t *testing.T) {
	change := func(s *Server, text string) (map[string]string, error) {
		return s.AlterBroker(nil, []Change{{advertisedKey, kmsg.IncrementalAlterConfigOpSet, &text}})
	}
	s := server(t, "zookeeper.connect=localhost")
	stored, err := change(s, "PLAINTEXT://a:7")
	equal(t, "error", err, nil)
	equal(t, "in force", s.WithDynamic(nil, stored).Readvertised(), []Listener{{plaintext, "a", 7}})
	equal(t, "undone", s.WithDynamic(nil, stored).WithDynamic(nil, nil).Readvertised(), nil)
	for _, bad := range []string{"a:7", "OTHER://a:7", "PLAINTEXT://0.0.0.0:7"} {
		if _, err := change(s, bad); err == nil {
			t.Errorf("%s is taken", bad)
		}
	}
	if _, err := change(server(t, ""), "PLAINTEXT://a:7"); err == nil {
		t.Error("a broker without zookeeper.connect takes the change")
	}
}
