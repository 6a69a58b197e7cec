package broker

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/sync/errgroup"

	"sazava/internal/security/jaas"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
)

func TestKerberosBesidePlainIsLeftOut(t *testing.T) {
	t.Parallel()
	b := startBroker(t, "listeners=SASL_PLAINTEXT://127.0.0.1:0", "sasl.enabled.mechanisms=GSSAPI,PLAIN", "sasl.mechanism.inter.broker.protocol=GSSAPI",
		"sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true; "+jaas.Plain+" required user_ann=a;")
	must(t, ping(t, b.Addr(), kgo.SASL(plain.Auth{User: "ann", Pass: "a"}.AsMechanism())))
	if ping(t, b.Addr()) == nil {
		t.Error("a client gets in without a login")
	}
}

func TestASaltedPasswordMayHaveAnyLength(t *testing.T) {
	t.Parallel()
	resp, err := (&kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: "ann", Mechanism: 2, Iterations: 15000, Salt: []byte("salt"), SaltedPassword: []byte("short")},
	}}).RequestWith(testContext(t), newClient(t, startBroker(t)))
	must(t, err)
	if code := resp.Results[0].ErrorCode; code != 0 {
		t.Errorf("the code is %d", code)
	}
}

func TestAControllerCreatesTheUsersItWasFormattedWith(t *testing.T) {
	t.Parallel()
	credential, err := sasl.Hash(sasl.ScramSHA256).FromPassword("secret")
	must(t, err)
	users, err := json.Marshal(settings.Credentials{"ann": {sasl.ScramSHA256: credential}})
	must(t, err)
	voter := reservedAddress(t)
	startBroker(t, "node.id=9", "process.roles=controller", "controller.quorum.voters=9@"+voter, "listeners=CONTROLLER://"+voter, settings.ScramCredentialsKey+"="+string(users))
	b := startBroker(t, "process.roles=broker", "controller.quorum.voters=9@"+voter, "sasl.enabled.mechanisms=SCRAM-SHA-256",
		"listeners=SASL_PLAINTEXT://127.0.0.1:0,PLAINTEXT://127.0.0.1:0")
	must(t, ping(t, b.listeners[0].advertised.Address(), kgo.SASL(scram.Auth{User: "ann", Pass: "secret"}.AsSha256Mechanism())))
}

func TestALoneZooKeeperBrokerAdvertisesWhatItIsTold(t *testing.T) {
	t.Parallel()
	b := startBroker(t, "node.id=1", "zookeeper.connect="+reservedAddress(t))
	altered := request(t, b, &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "advertised.listeners", Value: new("PLAINTEXT://localhost:7")}},
	}}})
	if code := altered.Resources[0].ErrorCode; code != 0 {
		t.Fatalf("the code is %d", code)
	}
	if own := request(t, b, &kmsg.MetadataRequest{}).Brokers[0]; own.Host != "localhost" || own.Port != 7 {
		t.Errorf("clients are sent to %s:%d", own.Host, own.Port)
	}
}

func TestVotersMeetAsTheUsersTheyWereFormattedWith(t *testing.T) {
	t.Parallel()
	all, addresses := settings.Credentials{}, []string{reservedAddress(t), reservedAddress(t)}
	for _, name := range []string{"0", "1"} {
		credential, err := sasl.Hash(sasl.ScramSHA256).FromPassword("secret" + name)
		must(t, err)
		all[name] = map[sasl.Hash]sasl.Credential{sasl.ScramSHA256: credential}
	}
	users, err := json.Marshal(all)
	must(t, err)
	var starts errgroup.Group
	for id, address := range addresses {
		config := Config{Overrides: strings.Split(fmt.Sprintf("node.id=%d|controller.quorum.voters=0@%s,1@%s|listeners=PLAINTEXT://127.0.0.1:0,CONTROLLER://%s|log.dirs=%s|"+
			"listener.security.protocol.map=CONTROLLER:SASL_PLAINTEXT|sasl.enabled.mechanisms=SCRAM-SHA-256|controlled.shutdown.enable=false|"+
			`sasl.inter.broker.username=%[1]d|sasl.inter.broker.password=secret%[1]d|sasl.scram.credentials=%[6]s`, id, addresses[0], addresses[1], address, t.TempDir(), users), "|")}
		starts.Go(func() error {
			b, err := Start(testContext(t), config)
			if err == nil {
				t.Cleanup(func() { b.Close() })
			}
			return err
		})
	}
	must(t, starts.Wait())
}
