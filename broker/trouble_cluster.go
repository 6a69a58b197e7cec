package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/trouble"
)

func (b *Broker) observeNoController(time.Time) string {
	return detailIf(b.controller.Latest().ControllerID() == metadata.NoController, "no broker is registered")
}

func (b *Broker) observeBrokersDown(time.Time) string {
	image := b.image()
	var down []string
	for _, known := range image.KnownBrokers() {
		if !image.Broker(known.ID).IsReady() {
			down = append(down, fmt.Sprint("broker ", known.ID))
		}
	}
	return someOf(down)
}

func (b *Broker) isLedByTheDead(_ *metadata.Topic, p *metadata.Partition) bool {
	return p.Leader != metadata.NoLeader && b.image().Broker(p.Leader) == nil
}

// isUnderReplicated leaves each partition to its leader, and takes no notice of replicas that are being added.
func (b *Broker) isUnderReplicated(_ *metadata.Topic, p *metadata.Partition) bool {
	return p.Leader == b.static.NodeID && len(p.ISR) < len(p.Replicas)-len(p.Adding)
}

func (b *Broker) isUnderMinISR(topic *metadata.Topic, p *metadata.Partition) bool {
	return b.isUnderReplicated(topic, p) && len(p.ISR) < p.MinISR(b.settings().Topic(topic.Configs).MinInSyncReplicas, b.image().Level())
}

func (b *Broker) hasFailedHere(_ *metadata.Topic, p *metadata.Partition) bool {
	return slices.Contains(p.Offline, b.static.NodeID)
}

func (b *Broker) observeFailedDirs(time.Time) string { return strings.Join(b.store.FailedDirs(), "; ") }

func (b *Broker) observeUnloadedCoordinators(time.Time) string {
	var names []string
	for _, partition := range b.coordinator.Unloaded() {
		names = append(names, partition.String())
	}
	return someOf(names)
}

// ensureInternalTopic creates a coordinators' topic, and notes why if it cannot.
func (b *Broker) ensureInternalTopic(ctx context.Context, name string) error {
	err := b.controller.EnsureTopics(ctx, []string{name})[0]
	if err != nil {
		b.uncreated(name).Note(time.Now(), name+": "+err.Error())
	}
	return err
}

func (b *Broker) uncreated(topic string) *trouble.Event {
	if topic == metadata.OffsetsTopic {
		return &b.monitor.offsetsUncreated
	}
	return &b.monitor.transactionsUncreated
}

func (b *Broker) observeUncreatedTopics(now time.Time) (detail string) {
	for _, name := range []string{metadata.OffsetsTopic, metadata.TransactionsTopic} {
		if b.image().Topic(name) == nil {
			detail = cmp.Or(detail, b.uncreated(name).Observe(now))
		}
	}
	return detail
}

func (b *Broker) observeFullPorts(now time.Time) string {
	details := []string{b.monitor.httpFull.Observe(now)}
	if etcd := b.monitor.etcd.Load(); etcd != nil {
		details = append(details, etcd.PortFull().Observe(now))
	}
	return strings.Join(slices.DeleteFunc(details, func(detail string) bool { return detail == "" }), "; ")
}

// stallAfter is far longer than a busy disk takes for one write or sync.
const stallAfter = 10 * time.Second

func (b *Broker) observeStalledDisks(now time.Time) string {
	return someOf(b.replicas.Stalled(now.Add(-stallAfter)))
}

func (b *Broker) observeCountLimits(now time.Time) string {
	partitions := 0
	for topic := range b.image().Topics() {
		partitions += len(topic.Partitions)
	}
	policy := b.authorizer.policy.Load()
	return cmp.Or(
		detailIf(partitions >= metadata.MaxPartitions, fmt.Sprintf("the cluster has %d partitions", partitions)),
		detailIf(policy != nil && policy.Len() >= aclsMax, fmt.Sprintf("the cluster has %d ACLs", aclsMax)),
		b.coordinator.ObserveCounts(now))
}
