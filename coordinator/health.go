package coordinator

import (
	"time"

	"sazava/internal/metadata"
)

// Unloaded returns the partitions whose groups or transactions this broker should coordinate, and does not. It never waits.
func (c *Coordinator) Unloaded() (partitions []metadata.TopicPartition) {
	for _, index := range c.groups.Unloaded() {
		partitions = append(partitions, metadata.TopicPartition{Topic: metadata.OffsetsTopic, Partition: index})
	}
	for _, index := range c.transactions.Unloaded() {
		partitions = append(partitions, metadata.TopicPartition{Topic: metadata.TransactionsTopic, Partition: index})
	}
	return partitions
}

// ObserveCounts returns which limit on the number of groups or transactional ids has lately refused one, or "".
func (c *Coordinator) ObserveCounts(now time.Time) string { return c.budget.CountRefusals.Observe(now) }
