package controller

import (
	"context"
	"fmt"

	"sazava/controller/keys"
	"sazava/controller/transition"
)

// RestoredAt returns the revision at which the last restore from a backup was
// noticed, or 0. Every broker epoch since is higher.
func (c *Controller) RestoredAt() int64 { return c.store.Snapshot().Restored }

// finishRestore returns once no partition has its state from a backup. Every
// broker does this before it registers, so one that dies midway does no harm.
func (c *Controller) finishRestore(ctx context.Context) error {
	for {
		txns := restoreWrites(c.store.Snapshot().View)
		if len(txns) == 0 {
			return nil
		}
		if _, err := c.store.CommitEach(ctx, txns); err != nil {
			return fmt.Errorf("reset the partitions of the restored metadata: %w", err)
		}
	}
}

func restoreWrites(view keys.View) (txns []keys.Txn) {
	for topic := range view.Image.Topics() {
		for index, p := range topic.Partitions {
			// A topic is written only by a broker that has finished this.
			if max(topic.Revision, p.Revision) > view.Restored {
				continue
			}
			key := keys.StateKey(topic.Name, int32(index))
			step, _ := transition.Next(p, transition.Env{}, transition.Restored{}) // never refused
			txns = append(txns, keys.Txn{
				Guards: []keys.Guard{{Key: key, Revision: p.Revision}, {Key: keys.TopicKey(topic.Name), Revision: topic.Revision}},
				Ops:    []keys.Op{{Key: key, Value: keys.State(step.After)}},
			})
		}
	}
	return txns
}
