package etcdnode

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"sazava/internal/security/certtest"
)

const standardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

func (s *site) secure(t *testing.T, id *certtest.Identity, format certtest.Format) *site {
	stores, err := id.Settings(t.TempDir(), format)
	check(t, err)
	maps.Copy(s.settings, stores)
	s.settings["listener.security.protocol.map"] = "CONTROLLER:SSL"
	return s
}

func (s *site) answers(t *testing.T, scheme string, config *tls.Config) bool {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Get(scheme + "://" + s.address() + statusPath)
	if err != nil {
		return false
	}
	check(t, response.Body.Close())
	return response.StatusCode == http.StatusOK
}

func TestVotersWithMutualTLS(t *testing.T) {
	t.Parallel()
	authority, voters := certtest.NewAuthority(), newVoters(t, 3, votersKey)
	for i, format := range []certtest.Format{certtest.PEM, certtest.PKCS12, certtest.JKS} {
		voters[i].secure(t, authority.Issue("node"), format)
		voters[i].settings["authorizer.class.name"], voters[i].settings["super.users"] = standardAuthorizer, "User:CN=node"
	}
	broker := newBrokerOf(t, voters[0])
	start(t, append(voters, broker)...)
	broker.put(t, "key", "value")
	check(t, CheckVoter(t.Context(), voters[0].Node.settings, voters[0].address()))
	_, errOwn := AskLeadership(t.Context(), voters[0].Node.settings, []string{voters[0].address()})
	if _, errPlain := AskLeadership(t.Context(), nil, []string{voters[0].address()}); errOwn != nil || errPlain == nil {
		t.Errorf("asking for the leader gives %v, and without TLS %v", errOwn, errPlain)
	}

	stranger := certtest.NewAuthority().Issue("node").ClientTLS()
	stranger.RootCAs = authority.ClientTLS().RootCAs
	if v := voters[0]; v.answers(t, "http", nil) || v.answers(t, "https", authority.ClientTLS()) || v.answers(t, "https", stranger) {
		t.Fatal("the port answered without a trusted certificate")
	}

	if v := voters[0]; v.answers(t, "https", authority.Issue("client").ClientTLS()) || !v.answers(t, "https", authority.Issue("node").ClientTLS()) {
		t.Fatal("the port must answer super users, and no others")
	}

	renewed := authority.Issue("node")
	check(t, os.WriteFile(voters[0].settings["ssl.keystore.location"], renewed.Keystore(certtest.PEM), 0o600))
	eventually(t, "Raft has the new certificate", func(context.Context) bool {
		key := filepath.Join(voters[0].dir, raftKeyFile)
		lent, err := tls.LoadX509KeyPair(key, key)
		return err == nil && lent.Leaf.Equal(renewed.Chain[0])
	})

	// A voter that lost its data is replaced over TLS too.
	last := voters[2]
	check(t, last.Close())
	if _, err := os.Stat(filepath.Join(last.dir, raftKeyFile)); err == nil {
		t.Error("a stopped voter left its key behind")
	}
	last.settings["listener.security.protocol.map"] = "CONTROLLER:PLAINTEXT"
	last.refused(t, "another protocol")
	last.dir = t.TempDir()
	start(t, last.secure(t, authority.Issue("node"), certtest.PEM))
	last.has(t, "key", "value")
	broker.awaitWhole(t)
}

func TestExternalEtcdWithMutualTLS(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority()
	etcd := newVoters(t, 1, votersKey)[0].secure(t, authority.Issue("etcd"), certtest.PEM)
	start(t, etcd)
	clientOf := func(id *certtest.Identity) *site {
		s := newSite(t, map[string]string{"etcd.endpoints": "https://" + etcd.address()})
		stores, err := id.Settings(t.TempDir(), certtest.PKCS12)
		check(t, err)
		for key, value := range stores {
			s.settings["etcd."+key] = value
		}
		return s
	}
	client := clientOf(authority.Issue("broker"))
	start(t, client)
	client.put(t, "key", "value")

	stranger, ended := clientOf(certtest.NewAuthority().Issue("broker")), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { ended <- stranger.try(ctx, t) }()
	stranger.awaitLog(t, "certificate signed by unknown authority")
	if cancel(); <-ended == nil {
		t.Fatal("it started with an etcd that it does not trust")
	}
}

func TestAVoterSaysWhatItsCertificateLacks(t *testing.T) {
	authority, voter := certtest.NewAuthority(), newVoters(t, 3, votersKey)[0]
	voter.secure(t, authority.IssueAs(&x509.Certificate{DNSNames: []string{"elsewhere"}}), certtest.PEM).refused(t, "subject alternative name")
	voter.secure(t, authority.IssueAs(&x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}), certtest.PEM).refused(t, "clientAuth")
	voter.settings["authorizer.class.name"], voter.settings["super.users"] = standardAuthorizer, "User:CN=node"
	voter.secure(t, authority.Issue("client"), certtest.PEM).refused(t, "super.users")
	delete(voter.settings, "ssl.truststore.location")
	voter.refused(t, "ssl.truststore.location")
}
