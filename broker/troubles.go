package broker

import (
	"time"

	"sazava/internal/trouble"
)

// troubles lists every state in which a node refuses work or cannot fail over.
// A row gives a repeated warning, a series of sazava_trouble, a line in /readyz,
// `sazava health`, `sazava cluster describe` and the console, and, after
// `make docs`, an alert in deploy/ and a row in docs/troubles.md.
//
// Wrap an observer in onBroker or onNode, which call it only while the parts
// that it looks at are running. For something that happens and is over, such as
// a refusal, let its package keep a trouble.Event.
func (b *Broker) troubles() []trouble.Condition {
	return []trouble.Condition{{
		Name: "not_ready", Severity: trouble.Critical, After: 30 * time.Second, Alert: "SazavaNodeDown",
		Meaning: "The node is not a ready member of its cluster, and serves no partition.",
		Remedy:  "Its log says what it waits for.",
		Observe: b.observeUnready,
	}, {
		Name: "partitions_offline", Severity: trouble.Critical, After: 3 * time.Second, Alert: "SazavaPartitionsOffline",
		Meaning: "Partitions have no leader, and can be neither written nor read.",
		Remedy:  "Bring back a broker that holds their replicas.",
		Observe: b.onBroker(b.observePartitions(isOffline)),
	}, {
		Name: "posing_as_broker", Severity: trouble.Warning,
		Meaning: "A caller that has proved no broker's registration was refused a replica's fetch or a commit marker.",
		Remedy:  "Find the program at that address. A tool that reads records must use the replica id -1.",
		Observe: b.authentication.posing.Observe,
	}}
}
