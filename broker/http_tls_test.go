package broker

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sazava/internal/security/certtest"
)

func httpsCall(t *testing.T, b *Broker, config *tls.Config, method, path, body string) *http.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(testContext(t), method, "https://"+b.HTTPAddr()+path, strings.NewReader(body))
	must(t, err)
	req.Header.Set("X-Sazava-Console", "1")
	resp, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(req)
	must(t, err)
	must(t, resp.Body.Close())
	return resp
}

func TestTheHTTPPortTakesTLSBesidePlainProbes(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority()
	for name, prefix := range map[string]string{"shared": "", "a listener's": "listener.name.sasl_ssl.", "its own": "http."} {
		given := storesOf(t, prefix, authority.Issue("broker"), certtest.PKCS12)
		if prefix == "http." {
			given = append(ownCertificate(t), given...)
			given = slices.DeleteFunc(given, func(s string) bool { return strings.HasPrefix(s, "http.ssl.truststore") })
		}
		b := startBroker(t, append(given, anyHTTPPort, "listeners=SASL_SSL://localhost:0", "ssl.client.auth=required",
			"sasl.enabled.mechanisms=PLAIN", "sasl.plain.users=alice=secret")...)
		silent, err := net.Dial("tcp", b.HTTPAddr())
		must(t, err)
		for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
			plain, _ := httpGet(t, b.HTTPAddr(), path)
			if encrypted := httpsCall(t, b, authority.ClientTLS(), http.MethodGet, path, "").StatusCode; plain != 200 || encrypted != 200 {
				t.Errorf("%s certificate: %s gave %d, and %d with TLS", name, path, plain, encrypted)
			}
		}
		resp := httpsCall(t, b, authority.ClientTLS(), http.MethodPost, "/api/session", `{"user":"alice","password":"secret"}`)
		if cookies := resp.Cookies(); len(cookies) != 1 || !cookies[0].Secure {
			t.Errorf("%s certificate: the login gave %s and %v", name, resp.Status, cookies)
		}
		must(t, b.Close())
		must(t, silent.Close())
	}
}

func TestOnlyItsOwnBadCertificateStopsTheHTTPPort(t *testing.T) {
	t.Parallel()
	absent := "ssl.keystore.location=" + t.TempDir() + "/absent"
	if status, _ := httpGet(t, startBroker(t, anyHTTPPort, absent).HTTPAddr(), "/readyz"); status != 200 {
		t.Errorf("with a key store that no listener uses, /readyz gave %d", status)
	}
	_, err := Start(testContext(t), Config{Overrides: []string{anyHTTPPort, "http." + absent, "listeners=PLAINTEXT://127.0.0.1:0", "log.dirs=" + t.TempDir()}})
	if err == nil || !strings.Contains(err.Error(), "http.ssl") {
		t.Errorf("got %v", err)
	}
}
