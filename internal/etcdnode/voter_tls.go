package etcdnode

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"go.etcd.io/etcd/client/pkg/v3/transport"

	"sazava/internal/security/keystore"
	"sazava/internal/wake"
)

// Raft's dialer takes a key only from a file, so a running voter keeps these beside its data.
const (
	raftKeyFile     = "raft-key.pem"
	raftTrustedFile = "raft-trusted.pem"
)

// secure has the port shake hands as the gate asks, or else take only those whom the trust store vouches for.
func (n *Node) secure(listener net.Listener) net.Listener {
	if n.gate != nil {
		return gatedListener{listener, n.gate}
	}
	if n.link.tls == nil {
		return listener
	}
	return tls.NewListener(listener, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := n.link.tls.Server()
		config.NextProtos, config.VerifyConnection = []string{http2, http1}, n.admit
		return config, nil
	}})
}

// admit keeps out a client whose certificate has the same authority as the
// nodes': the port would let it past every ACL.
func (n *Node) admit(state tls.ConnectionState) error {
	if !n.settings.Authorizer || len(n.settings.SuperUsers) == 0 {
		return nil
	}
	principal, err := n.link.tls.Principal(state)
	if err == nil && !slices.Contains(n.settings.SuperUsers, principal) {
		return fmt.Errorf("the controller listener takes only super.users, and %q is not one", principal)
	}
	return err
}

// checkOwnCertificate says at once why the others would turn this node away.
func (n *Node) checkOwnCertificate() error {
	if n.link.tls == nil || len(n.settings.Voters) == 0 || n.settings.ControllerSecurity().UsesSASL {
		return nil
	}
	leaf := n.link.tls.Stores().Certificate.Leaf
	if usages := leaf.ExtKeyUsage; len(usages) > 0 && !slices.Contains(usages, x509.ExtKeyUsageClientAuth) && !slices.Contains(usages, x509.ExtKeyUsageAny) {
		return errors.New("the controller listener's certificate needs the extended key usage clientAuth, since nodes show it to one another")
	}
	return n.admit(tls.ConnectionState{PeerCertificates: []*x509.Certificate{leaf}})
}

// checkOwnName is needed because Raft's dialer always checks the host, and never by the common name.
func (n *Node) checkOwnName(self string) error {
	host, _, err := net.SplitHostPort(self)
	if err != nil || n.link.tls == nil {
		return err
	}
	if err := n.link.tls.Stores().Certificate.Leaf.VerifyHostname(host); err != nil {
		return fmt.Errorf("the controller listener's certificate needs this voter's host, %q, as a subject alternative name: %w", host, err)
	}
	return nil
}

// lendCertificate keeps the files for Raft current until Close.
func (n *Node) lendCertificate() error {
	if n.link.tls == nil {
		return nil
	}
	key, trusted := filepath.Join(n.directory.path, raftKeyFile), filepath.Join(n.directory.path, raftTrustedFile)
	n.raftTLS = transport.TLSInfo{CertFile: key, KeyFile: key, TrustedCAFile: trusted}
	n.onClose(func() { _, _ = os.Remove(key), os.Remove(trusted) }) // the next start replaces what is left
	lent := n.link.tls.Stores()
	if lent.Roots == nil {
		n.raftTLS.TrustedCAFile = "" // the system's authorities
	}
	if err := writeStores(lent, n.raftTLS); err != nil {
		return err
	}
	n.background(func(ctx context.Context) {
		for ctx.Err() == nil {
			if current := n.link.tls.Stores(); current != lent {
				if err := writeStores(current, n.raftTLS); err != nil {
					n.log.Warn().Err(err).Msg("cannot give Raft the new certificate")
				} else {
					lent = current
				}
			}
			_ = wake.Sleep(ctx, checkEvery)
		}
	})
	return nil
}

func writeStores(stores *keystore.Stores, files transport.TLSInfo) error {
	der, err := x509.MarshalPKCS8PrivateKey(stores.Certificate.PrivateKey)
	if err != nil {
		return err
	}
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	for _, certificate := range stores.Certificate.Certificate {
		key = append(key, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
	}
	if files.TrustedCAFile == "" {
		return replaceFile(files.KeyFile, key)
	}
	var trusted []byte
	for _, certificate := range stores.Trusted {
		trusted = append(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return errors.Join(replaceFile(files.KeyFile, key), replaceFile(files.TrustedCAFile, trusted))
}

func replaceFile(path string, data []byte) error {
	if err := os.WriteFile(path+".tmp", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}
