package metrics

import (
	"slices"
	"sync/atomic"

	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// changes counts what happens to the partitions that this broker leads, so that
// a sum over the brokers counts each change once.
type changes struct {
	// previous belongs to the goroutine that calls Observe.
	previous *metadata.Image

	elections, unclean, shrinks, expands atomic.Int64
}

// Observe counts what changed since the image before. Calls come one at a time.
func (m *Metrics) Observe(image *metadata.Image) {
	if m == nil {
		return
	}
	c := &m.changes
	for before, after := range image.ChangedTopics(c.previous) {
		if before == nil || after == nil || before.ID != after.ID {
			continue
		}
		for i, was := range before.Partitions[:min(len(before.Partitions), len(after.Partitions))] {
			if is := after.Partitions[i]; is != was && is.Leader == m.options.NodeID {
				c.count(was, is)
			}
		}
	}
	c.previous = image
}

func (c *changes) count(was, is *metadata.Partition) {
	if is.Leader != was.Leader {
		c.elections.Add(1)
		c.unclean.Add(oneIf(is.Election != metadata.CleanElection))
	}
	c.shrinks.Add(missingFrom(is.ISR, was.ISR))
	c.expands.Add(missingFrom(was.ISR, is.ISR))
}

// missingFrom counts the wanted brokers that are not in set.
func missingFrom(set, wanted []int32) (missing int64) {
	for _, id := range wanted {
		missing += oneIf(!slices.Contains(set, id))
	}
	return missing
}

func (c *changes) collect(out sink) {
	out.counter("leader_changes_total", "Times that this broker took over the lead of a partition.").set(c.elections.Load())
	out.counter("unclean_leader_changes_total", "Of those, the times that committed records may have been lost.").set(c.unclean.Load())
	out.counter("isr_shrinks_total", "Replicas that left the ISR of a partition that this broker leads.").set(c.shrinks.Load())
	out.counter("isr_expands_total", "Replicas that joined the ISR of a partition that this broker leads.").set(c.expands.Load())
}

func collectCluster(out sink, image *metadata.Image, s *settings.Server, self int32) {
	var ready, topics, replicas, leaders, offline, underReplicated, underMinISR, reassigning int64
	for _, b := range image.Brokers() {
		ready += oneIf(b.IsReady())
	}
	for topic := range image.Topics() {
		topics++
		minISR := s.Topic(topic.Configs).MinInSyncReplicas
		for _, p := range topic.Partitions {
			replicas += oneIf(slices.Contains(p.Replicas, self))
			offline += oneIf(p.Leader == metadata.NoLeader)
			if p.Leader != self {
				continue
			}
			leaders++
			underReplicated += oneIf(len(p.ISR) < p.Factor())
			underMinISR += oneIf(len(p.ISR) < min(p.MinISR(minISR, image.Level()), p.Factor()))
			reassigning += oneIf(p.IsReassigning() || p.Planned != nil)
		}
	}
	out.gauge("controller", "1 on the broker that is the controller.").set(oneIf(image.ControllerID() == self))
	out.gauge("cluster_brokers", "Brokers that are ready.").set(ready)
	out.gauge("cluster_topics", "Topics in the cluster.").set(topics)
	out.gauge("cluster_offline_partitions", "Partitions in the cluster that have no leader.").set(offline)
	out.gauge("replicas", "Replicas on this broker.").set(replicas)
	out.gauge("leaders", "Partitions that this broker leads.").set(leaders)
	out.gauge("under_replicated_partitions", "Of those, the ones with a replica out of sync.").set(underReplicated)
	out.gauge("under_min_isr_partitions", "Of those, the ones that refuse acks=all.").set(underMinISR)
	out.gauge("reassigning_partitions", "Of those, the ones that are being moved.").set(reassigning)
}
