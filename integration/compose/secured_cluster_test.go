//go:build compose

package compose

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/internal/security/keystore"
)

func TestSecuredCluster(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "secrets")
	run(t, []string{"SECRETS=" + dir}, "docker/make-secrets.sh")
	up(t, "compose.secure.yaml", "SECRETS="+dir)

	users, err := os.ReadFile(filepath.Join(dir, "users.env"))
	check(t, err)
	_, password, _ := strings.Cut(strings.TrimSpace(string(users)), "admin=")
	stores, err := keystore.Config{TruststoreLocation: filepath.Join(dir, "authority.pem")}.Load()
	check(t, err)
	encrypted := kgo.Dialer(stores.Dialer(true))
	servesHost(t, "localhost:9092", encrypted, kgo.SASL(scram.Auth{User: "admin", Pass: password}.AsSha512Mechanism()))

	client, err := kgo.NewClient(kgo.SeedBrokers("localhost:9094"), encrypted, kgo.SASL(scram.Auth{User: "admin", Pass: "wrong"}.AsSha512Mechanism()))
	check(t, err)
	defer client.Close()
	if err := client.Ping(patient(t)); !errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Errorf("with a wrong password: got %v", err)
	}
}
