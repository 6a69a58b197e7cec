package coordinator

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/txn"
	"sazava/internal/metadata"
)

// catchUpTimeout bounds a request's wait for this broker's image. Its client retries.
const catchUpTimeout = 500 * time.Millisecond

// checkClaim returns nil if this broker's image has every partition of a claim,
// in the topic that the claimant means. Markers are routed by that image, so
// one that still showed a deleted namesake would send them to the wrong leader.
func (c *Coordinator) checkClaim(ctx context.Context, claim txn.Claim) []error {
	errs := txn.UnknownPartitions(c.image(), claim)
	if errs != nil {
		ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
		defer cancel()
		// Clients retry UNKNOWN_TOPIC_OR_PARTITION, so a failure here needs no code of its own.
		_, _ = c.options.CurrentImage(ctx)
		errs = txn.UnknownPartitions(c.image(), claim)
	}
	if errs != nil {
		return errs
	}
	if err := c.checkCoordinates(metadata.TransactionsTopic, claim.TransactionalID); err != nil {
		return slices.Repeat([]error{err}, len(claim.Partitions))
	}
	return nil
}

// checkCoordinates follows the look-up of topics that a record will refer to.
// If the image still shows this broker as the coordinator, any successor is
// elected at a later revision. It has then seen those topics too, and one that
// its image lacks has really been deleted.
func (c *Coordinator) checkCoordinates(topic, id string) error {
	// Without the topic the shards refuse by themselves.
	if stored := c.image().Topic(topic); stored != nil {
		if leader, _ := (Directory{stored}).Find(id); leader != c.options.NodeID {
			return kerr.NotCoordinator
		}
	}
	return nil
}
