package keystore

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"slices"
	"strings"
)

// Client returns the configuration for a connection to host. Without checkHost,
// which is an empty ssl.endpoint.identification.algorithm, the server's
// certificate must be trusted but may bear any name.
func (s *Stores) Client(host string, checkHost bool) *tls.Config {
	config := &tls.Config{
		ServerName:         host,
		InsecureSkipVerify: true, // verifyServer takes its place
		VerifyConnection: func(state tls.ConnectionState) error {
			return s.verifyServer(state.PeerCertificates, host, checkHost)
		},
	}
	if s.Certificate != nil {
		config.Certificates = []tls.Certificate{*s.Certificate}
	}
	return config
}

// Dialer returns a function for kgo.Dialer. Its caller's context bounds the handshake.
func (s *Stores) Dialer(checkHost bool) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		return (&tls.Dialer{Config: s.Client(host, checkHost)}).DialContext(ctx, network, address)
	}
}

// TrustsOwn reports whether a server with these stores would take their certificate from a client.
func (s *Stores) TrustsOwn() bool {
	chain, err := x509.ParseCertificates(slices.Concat(s.Certificate.Certificate...))
	return err == nil && s.Roots != nil && s.verify(chain, x509.ExtKeyUsageClientAuth) == nil
}

// CheckPeer returns why a client with these stores would not trust a server with the other's certificate, if that has one.
func (s *Stores) CheckPeer(other *Stores) error {
	if other.Certificate == nil {
		return nil
	}
	chain, err := x509.ParseCertificates(slices.Concat(other.Certificate.Certificate...))
	if err != nil {
		return err
	}
	return s.verify(chain, x509.ExtKeyUsageServerAuth)
}

func (s *Stores) verify(chain []*x509.Certificate, usage x509.ExtKeyUsage) error {
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: s.Roots, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{usage}})
	return err
}

func (s *Stores) verifyServer(chain []*x509.Certificate, host string, checkHost bool) error {
	leaf := *chain[0]
	if err := s.verify(chain, x509.ExtKeyUsageServerAuth); err != nil || !checkHost {
		return err
	}
	// Java still takes the common name where there is no other, and many of Kafka's certificates rely on that.
	if name := leaf.Subject.CommonName; len(leaf.DNSNames) == 0 && strings.TrimSpace(name) != "" {
		leaf.DNSNames = []string{name}
	}
	return leaf.VerifyHostname(host)
}
