package health

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security"
	"sazava/internal/settings"
)

// chooseListener prefers one that asks for nothing to the one that brokers use.
func chooseListener(s *settings.Server) (chosen settings.Listener) {
	for _, listener := range s.Listeners {
		if s.Protocol(listener.Name) == "PLAINTEXT" {
			return listener
		} else if listener.Name == s.InterBrokerListener {
			chosen = listener
		}
	}
	return chosen
}

// ownTLS returns nil for a listener without TLS. It shows the node's own certificate, if the listener takes that.
func ownTLS(s *settings.Server, listener string) (*tls.Config, error) {
	asked := s.Security(listener)
	if !asked.UsesTLS {
		return nil, nil
	}
	own, err := security.NewTLS(asked.TLS, true, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	config := own.Own()
	if stores := own.Stores(); stores.TrustsOwn() {
		config.Certificates = []tls.Certificate{*stores.Certificate}
	}
	return config, nil
}

// checkAlone stops short of a login, which a node that is a whole cluster need
// not have. Its listener answers only once it has joined itself.
func checkAlone(ctx context.Context, s *settings.Server, listener settings.Listener, config *tls.Config) error {
	address := localAddress(listener)
	if config != nil && len(config.Certificates) == 0 && s.Security(listener.Name).TLS.ClientAuth == "required" {
		return seeCertificate(ctx, address, config)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ClientID(ClientID), kgo.DialTLSConfig(config))
	if err != nil {
		return err
	}
	defer client.Close()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = ClientID, "1"
	response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// seeCertificate hangs up once the server has shown its own, before it can log a failed handshake.
func seeCertificate(ctx context.Context, address string, config *tls.Config) error {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer socket.Close()
	seen, verify := false, config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		err := verify(state)
		seen = err == nil
		return errors.Join(err, socket.Close())
	}
	if err := tls.Client(socket, config).HandshakeContext(ctx); !seen {
		return err
	}
	return nil
}
