package troubles

import (
	"time"

	"sazava/internal/trouble"
	"sazava/registry"
)

func (n *Node) onRegistry(event func(*registry.Troubles) *trouble.Event) observer {
	return n.onBroker(func(now time.Time) string {
		if n.Parts.Registry == nil {
			return ""
		}
		return event(&n.Parts.Registry.Troubles).Observe(now)
	})
}

func registryFailed(t *registry.Troubles) *trouble.Event    { return &t.Failed }
func registryReadOnly(t *registry.Troubles) *trouble.Event  { return &t.ReadOnly }
func registryBadRecord(t *registry.Troubles) *trouble.Event { return &t.BadRecord }
