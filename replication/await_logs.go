package replication

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/replication/replicaset"
)

// stallTime is how long work on logs may get nowhere before its disk is taken to be stalled.
const stallTime = time.Second

// AwaitLogs waits until this broker has tried to make and delete a topic's logs, as the
// images so far ask. If ctx ends first, that is an error only where the disk is stalled:
// otherwise the topic can be used, since Partition makes a log that is asked for at once.
func (m *Manager) AwaitLogs(ctx context.Context, topic string) error {
	done := m.replicas.Pending(topic).Done
	if done == nil {
		return nil
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}
	if progress := m.replicas.Pending(topic); progress.Done != nil && time.Since(progress.MovedAt) >= stallTime {
		return kafkaerr.New(kerr.RequestTimedOut, "the change to topic %q is stored, but this broker's disk is stalled and has not made the logs yet", topic)
	}
	return nil
}

// AwaitLogsWhileMoving is AwaitLogs that gives up as soon as the disk is stalled.
func (m *Manager) AwaitLogsWhileMoving(ctx context.Context, topic string) {
	awaitWhileMoving(ctx, func() replicaset.Progress { return m.replicas.Pending(topic) })
}

// AwaitAllLogs is AwaitLogsWhileMoving for every topic.
func (m *Manager) AwaitAllLogs(ctx context.Context) {
	for _, topic := range m.replicas.PendingTopics() {
		m.AwaitLogsWhileMoving(ctx, topic)
	}
}

// awaitWhileMoving counts from the last move, and not from the call, so that a
// request for many partitions waits for a stalled disk only once.
func awaitWhileMoving(ctx context.Context, look func() replicaset.Progress) {
	for {
		progress := look()
		left := stallTime - time.Since(progress.MovedAt)
		if progress.Done == nil || left <= 0 {
			return
		}
		select {
		case <-progress.Done:
			return
		case <-ctx.Done():
			return
		case <-time.After(left):
		}
	}
}
