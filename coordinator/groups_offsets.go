package coordinator

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/internal/metadata"
)

// CommitOffsets stores offsets. The error is that of every offset whose own Err is nil.
func (c *Coordinator) CommitOffsets(ctx context.Context, commit *group.Commit) error {
	return c.commitOffsets(ctx, commit, nil)
}

// CommitOffsetsInTransaction is CommitOffsets for a TxnOffsetCommit of the given
// version. The offsets take effect when the transaction commits.
func (c *Coordinator) CommitOffsetsInTransaction(ctx context.Context, version int16, transactionalID string, producer txn.Producer, commit *group.Commit) error {
	transaction, err := c.joinOffsetsToTransaction(ctx, commit.Group, transactionalID, producer.ID, producer.Epoch, version)
	if err != nil {
		return err
	}
	return c.commitOffsets(ctx, commit, transaction)
}

func (c *Coordinator) commitOffsets(ctx context.Context, commit *group.Commit, transaction *shard.Transaction) error {
	if err := c.checkCoordinates(metadata.OffsetsTopic, commit.Group); err != nil {
		return err
	}
	err := c.decideGroup(ctx, commit.Group, func(m *group.Machine) error { return m.Commit(commit, transaction) })
	if errors.Is(err, shard.ErrTooLarge) {
		return kerr.InvalidCommitOffsetSize
	}
	return err
}

// FetchOffsets fills in fetch.Offsets, which mean nothing if it fails.
func (c *Coordinator) FetchOffsets(ctx context.Context, fetch *group.Fetch) error {
	err := c.decideGroup(ctx, fetch.Group, func(m *group.Machine) error { return m.Fetch(fetch) })
	if errors.Is(err, kerr.CoordinatorNotAvailable) {
		// Older Java clients give up on that code in this reply.
		return kerr.NotCoordinator
	}
	return err
}

// DeleteOffsets removes offsets. The error is that of the whole request.
func (c *Coordinator) DeleteOffsets(ctx context.Context, id string, offsets []group.Offset) error {
	return c.decideGroup(ctx, id, func(m *group.Machine) error { return m.DeleteOffsets(id, offsets) })
}
