// Package health asks a running node whether it serves.
//
// # Invariants
//
//   - Only the node's own listeners are dialled, at the addresses they are bound
//     to: an advertised address may not route from inside a container.
//   - A port that is merely open is not healthy.
package health

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/etcdnode"
	"sazava/internal/security"
	"sazava/internal/settings"
)

// ClientID marks the check, which a broker refuses until what it declares exists.
const ClientID = "sazava-health"

// Check returns nil if the broker answers and is part of its cluster, or if a
// node that is only a controller is part of a quorum.
func Check(ctx context.Context, s *settings.Server) error {
	err := check(ctx, s)
	if errors.Is(err, kerr.BrokerNotAvailable) {
		return errors.New("the broker serves, but cannot yet create all of create.topics: its log says why")
	}
	return err
}

func check(ctx context.Context, s *settings.Server) error {
	if !s.IsBroker {
		return etcdnode.CheckVoter(ctx, s, localAddress(*s.ControllerListener))
	}
	listener := chooseListener(s)
	address := localAddress(listener)
	encryption, err := ownTLS(s, listener.Name)
	if err != nil {
		return err
	}
	asked := s.Security(listener.Name)
	if (asked.UsesTLS || asked.UsesSASL) && security.MayBeAlone(s) {
		if err := checkAlone(ctx, s, listener, encryption); err != nil {
			return fmt.Errorf("no broker answers at %q: %w", address, err)
		}
		return nil
	}
	opts := []kgo.Opt{kgo.SeedBrokers(address), kgo.ClientID(ClientID), kgo.DialTLSConfig(encryption)}
	if asked.UsesSASL {
		login, err := security.PeerLogin(s)
		if err != nil {
			return err
		}
		opts = append(opts, kgo.SASL(login))
	}
	return checkMember(ctx, s, address, opts)
}

func checkMember(ctx context.Context, s *settings.Server, address string, opts []kgo.Opt) error {
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return err
	}
	defer client.Close()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // none, where nil is all
	response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		return fmt.Errorf("no broker answers at %q: %w", address, err)
	}
	if !slices.ContainsFunc(response.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == s.NodeID || s.GeneratesID() }) {
		return fmt.Errorf("the broker at %q does not list node %d in its cluster", address, s.NodeID)
	}
	return nil
}

func localAddress(listener settings.Listener) string {
	if listener.Host == "" {
		listener.Host = "127.0.0.1"
	}
	return listener.Address()
}
