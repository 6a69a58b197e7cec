package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/broker/internal/httpserver"
	"sazava/broker/internal/logins"
	"sazava/internal/descriptors"
	"sazava/internal/metadata"
	"sazava/internal/security"
	"sazava/registry"
)

// schemas is the node's schema registry, and the way to it over HTTP.
type schemas struct {
	// registry is nil if it is switched off.
	registry *registry.Registry
	// door and passwords are nil unless HTTP offers it.
	door      *registry.Door
	passwords *logins.Passwords
	// fallback is the address to try if none is set, and address the one that was bound.
	fallback, address string
}

// RegistryURL returns the address to give clients of the schema registry, or "" if it is not served over HTTP.
func (b *Broker) RegistryURL() string {
	switch {
	case b.schemas.address != "":
		return "http://" + b.schemas.address
	case b.schemas.door != nil && b.HTTPAddr() != "":
		return "http://" + b.HTTPAddr() + httpserver.RegistryPath
	}
	return ""
}

// openRegistryDoor leaves HTTP shut where the console was switched off, unless the registry is asked for.
func (b *Broker) openRegistryDoor(hasTLS bool) error {
	s := b.static
	if !s.SchemaRegistryEnable || !s.HTTPConsole && !s.IsSet("schema.registry.enable") && s.SchemaRegistryListener == "" {
		return nil
	}
	admission, err := b.consoleOptions(hasTLS)
	if err != nil {
		return err
	}
	listener, _ := consoleListener(s) // With an error, nobody is admitted.
	passwords := b.logins.Passwords(listener, b.log)
	b.schemas.passwords, b.schemas.door = passwords, &registry.Door{
		Admit: func(r *http.Request) (string, error) { return admission.AdmitToRegistry(r, passwords.Check) },
		Open: func() (*registry.Registry, error) {
			if !s.IsBroker {
				return nil, errors.New("this node is only a controller: ask a broker")
			} else if err := b.checkServing(); err != nil {
				return nil, err
			}
			return b.schemas.registry, nil
		},
	}
	return nil
}

func (b *Broker) registryAddress() (address string, chosen bool) {
	if !b.static.IsBroker || !b.static.SchemaRegistryEnable {
		return "", false
	} else if b.static.IsSet("schema.registry.listener") {
		return b.static.SchemaRegistryListener, true
	}
	// Whoever has switched HTTP off, or kept it to one interface, gets no second port unasked.
	if host, _, err := net.SplitHostPort(b.static.HTTPListener); b.static.IsSet("http.listener") && (err != nil || host != "" && !net.ParseIP(host).IsUnspecified()) {
		return "", false
	}
	return b.schemas.fallback, false
}

// serveRegistry gives the registry's own port the HTTP port's certificate and limit.
func (b *Broker) serveRegistry(encryption *security.TLS, limit *descriptors.HTTPLimit) error {
	address, chosen := b.registryAddress()
	if address == "" || b.schemas.door == nil {
		return nil
	}
	socket, err := net.Listen("tcp", address)
	if err != nil && chosen {
		return fmt.Errorf("schema.registry.listener: %w: free that address, choose another, or set it to off", err)
	} else if err != nil {
		b.log.Warn().Err(err).Msg("the schema registry is only at /registry on the HTTP port: set schema.registry.listener to a free address, or to off")
		return nil
	}
	b.schemas.address = socket.Addr().String()
	routes := httpserver.Routes{Only: b.schemas.door.Handler(""), Limit: limit}
	if encryption != nil {
		routes.TLS = encryption.Server
	}
	b.runUntilClose(func(ctx context.Context) { httpserver.Serve(ctx, socket, routes, b.log) })
	return nil
}

func (b *Broker) startRegistry() {
	if !b.static.SchemaRegistryEnable {
		return
	}
	b.schemas.registry = registry.New(registry.Options{
		NodeID: b.static.NodeID, Settings: b.settings, Image: b.image, CurrentImage: b.controller.Current, Partition: b.replicas.Partition,
		Peers: b.peers, Access: b.authorizer.ForRegistry, HeapBytes: heapLimit(), Logger: b.log,
		CreateTopic: func(ctx context.Context, topic metadata.NewTopic) error {
			if err := b.controller.CreateTopics(ctx, []metadata.NewTopic{topic}, false)[0].Err; !errors.Is(err, kerr.TopicAlreadyExists) {
				return err
			}
			return nil
		},
		Groups: func(ctx context.Context, protocolType string) (live []string, err error) {
			groups, err := b.coordinator.ListGroups(ctx)
			for _, group := range groups {
				if group.ProtocolType == protocolType && group.GroupState != "Empty" {
					live = append(live, group.Group)
				}
			}
			return live, err
		},
	})
	b.onClose(b.schemas.registry.Close)
}

// failedLogins counts those on Kafka's listeners and over HTTP.
func (b *Broker) failedLogins() int64 {
	count := b.troubles.Server.FailedLogins()
	if b.schemas.passwords != nil {
		count += b.schemas.passwords.Failures.Load()
	}
	return count
}
