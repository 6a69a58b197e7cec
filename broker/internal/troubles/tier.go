package troubles

import (
	"time"

	"sazava/internal/metadata"
	"sazava/internal/trouble"
	"sazava/storage/tier"
)

func (n *Node) tierConditions() []trouble.Condition {
	return []trouble.Condition{{
		Name: "tier_failing", Severity: trouble.Warning,
		Meaning: "The object store fails, or a segment cannot be copied to it. Writes go on, and what is not copied stays on disk until that is full.",
		Remedy:  "Mend the store, the way to it, or the `rsm.config.storage` settings. `sazava_tier_pending_bytes` shows what waits.",
		Observe: n.onTier(observeTierFailures),
	}, {
		Name: "tier_object_bad", Severity: trouble.Critical,
		Meaning: "An object is missing from the store or damaged, and readers stop at its records.",
		Remedy:  "Put it back from the bucket's versions or a backup, or delete the records up to its end. Let no rule of the bucket expire objects.",
		Observe: n.onTier(func(t *tier.Tier, now time.Time) string { return t.BadObjects.Observe(now) }),
	}, {
		Name: "tier_not_set_up", Severity: trouble.Critical, After: 3 * time.Second,
		Meaning: "The broker has replicas of tiered topics, but no object store. It can neither read their older records nor free its disk.",
		Remedy:  "Give it the other brokers' `remote.log.storage.system.enable` and `rsm.config` settings.",
		Observe: n.onBroker(n.observeLackingTier()),
	}}
}

func (n *Node) onTier(observe func(*tier.Tier, time.Time) string) observer {
	return n.onBroker(func(now time.Time) string {
		if n.Parts.Tier == nil {
			return ""
		}
		return observe(n.Parts.Tier, now)
	})
}

func observeTierFailures(t *tier.Tier, now time.Time) string {
	if names, cause := t.Failures(); cause != nil {
		return someOf(names) + ": " + cause.Error()
	}
	return t.ReadFailures.Observe(now)
}

// observeLackingTier looks at each replica only if some topic has or had objects, or asks for them.
func (n *Node) observeLackingTier() observer {
	var seen *metadata.Image
	var tiered bool
	return func(time.Time) string {
		if n.Parts.Tier != nil {
			return ""
		}
		if image := n.image(); image != seen {
			seen, tiered = image, false
			for topic := range image.Topics() {
				_, asks := topic.Configs["remote.storage.enable"]
				tiered = tiered || asks
			}
			for range image.Entries(metadata.TierEntries).All() {
				tiered = true
			}
		}
		if !tiered {
			return ""
		}
		return someOf(n.Parts.Replicas.LackingTier())
	}
}
