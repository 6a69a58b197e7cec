package broker

import (
	"crypto/tls"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/security/certtest"
)

func TestAKeyStoreChangesOnEveryPortThatUsesIt(t *testing.T) {
	t.Parallel()
	authority, voter := certtest.NewAuthority(), reservedAddress(t)
	b := startBroker(t, append(storesOf(t, "listener.name.ssl.", authority.Issue("old"), certtest.PEM), anyHTTPPort,
		"listeners=SSL://"+reservedAddress(t)+",CONTROLLER://"+voter, "controller.quorum.voters=1@"+voter, "listener.name.ssl.ssl.client.auth=required")...)
	own := authority.Issue("admin").ClientTLS()
	client := newClient(t, b, kgo.DialTLSConfig(own))
	change := func(id *certtest.Identity, store string) int16 {
		keys := slices.DeleteFunc(storesOf(t, "listener.name.ssl.", id, certtest.PEM), func(s string) bool {
			return strings.Contains(s, "ssl.truststore.") != (store == "trust")
		})
		resp, err := changeRequest(changing(brokerTarget("1"), keys...)).RequestWith(testContext(t), client)
		must(t, err)
		return resp.Resources[0].ErrorCode
	}
	stranger := certtest.NewAuthority().Issue("stranger")
	wantCode(t, change(stranger, "key"), kerr.InvalidConfig)
	wantCode(t, change(stranger, "trust"), kerr.InvalidConfig)

	wantCode(t, change(authority.Issue("new"), "key"), nil)
	for _, address := range []string{b.Addr(), b.HTTPAddr(), voter} {
		eventually(t, "the new certificate at "+address, func() bool {
			conn, err := tls.Dial("tcp", address, own)
			must(t, err)
			defer conn.Close()
			return conn.ConnectionState().PeerCertificates[0].Subject.CommonName == "new"
		})
	}
}

func TestACordonThatOutlivesItsDirectoryHoldsNoChangeUp(t *testing.T) {
	t.Parallel()
	kept, retired := t.TempDir(), t.TempDir()
	b := startBroker(t, "log.dirs="+kept+","+retired)
	changeConfigs(t, b, brokerTarget("1"), "cordoned.log.dirs="+retired)
	must(t, b.Close())
	b = startBroker(t, "log.dirs="+kept)
	changeConfigs(t, b, brokerTarget("1"), "num.replica.fetchers=2")
	changeConfigs(t, b, brokerTarget(""), "auto.balance.enable=true")
	slip := changing(brokerTarget("1"), "cordoned.log.dirs="+filepath.Join(kept, "slip"))
	wantCode(t, request(t, b, changeRequest(slip)).Resources[0].ErrorCode, kerr.InvalidConfig)
}
