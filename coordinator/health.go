package coordinator

import (
	"context"
	"time"

	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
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
	for _, index := range c.ShareStates.Unloaded() {
		partitions = append(partitions, metadata.TopicPartition{Topic: metadata.ShareStateTopic, Partition: index})
	}
	return partitions
}

// ObserveCounts returns which limit on the number of groups or transactional ids has lately refused one, or "".
func (c *Coordinator) ObserveCounts(now time.Time) string { return c.budget.CountRefusals.Observe(now) }

// OpenTransactions counts those that this broker coordinates, and returns the age of the oldest. It leaves out shards that are not loaded.
func (c *Coordinator) OpenTransactions(ctx context.Context) (count int, oldest time.Duration) {
	_ = c.transactions.Each(ctx, func(m *txn.Machine, now time.Time) shard.Decision {
		open, age := m.Open(now)
		count, oldest = count+open, max(oldest, age)
		return shard.Decision{}
	})
	return count, oldest
}
