package api

import (
	"fmt"
	"reflect"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/security"
	"sazava/internal/settings"
)

// checkStores reads the key and trust stores that a broker's run-time settings would change.
func checkStores(current, next *settings.Server) error {
	for _, l := range current.Listeners {
		if err := checkStore(current.Security(l.Name), next.Security(l.Name), true, l.Name == current.InterBrokerListener); err != nil {
			return kafkaerr.New(kerr.InvalidConfig, "listener %s: %w", l.Name, err)
		}
	}
	if err := checkStore(current.ControllerSecurity(), next.ControllerSecurity(), current.IsController, true); err != nil {
		return kafkaerr.New(kerr.InvalidConfig, "the controller listener: %w", err)
	}
	return nil
}

// checkStore takes the present stores to be like the other nodes'. A node that those cut off could not be told to go back.
func checkStore(current, next settings.Security, serves, betweenNodes bool) error {
	if !next.UsesTLS || reflect.DeepEqual(next.TLS.Stores, current.TLS.Stores) {
		return nil
	}
	fresh, err := security.NewTLS(next.TLS, serves, zerolog.Nop())
	if err != nil || !betweenNodes {
		return err
	}
	old, unreadable := current.TLS.Stores.Load()
	// Stores that are gone, or that do not trust themselves, say nothing of the others'.
	if unreadable != nil || old.CheckPeer(old) != nil {
		return nil //nolint:nilerr // see above
	}
	if err := old.CheckPeer(fresh.Stores()); err != nil {
		return fmt.Errorf("the other nodes would refuse the new certificate: first add its authority to every trust store: %w", err)
	}
	if err := fresh.Stores().CheckPeer(old); err != nil {
		return fmt.Errorf("the new trust store would refuse the other nodes: keep their authority until all have new certificates: %w", err)
	}
	return nil
}
