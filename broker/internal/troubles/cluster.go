package troubles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sazava/internal/metadata"
)

func (n *Node) observeNoController(time.Time) string {
	return detailIf(n.Parts.Controller.Latest().ControllerID() == metadata.NoController, "no broker is registered")
}

func (n *Node) observeBrokersDown(time.Time) string {
	image := n.image()
	var down []string
	for _, known := range image.KnownBrokers() {
		if !image.Broker(known.ID).IsReady() {
			down = append(down, fmt.Sprint("broker ", known.ID))
		}
	}
	return someOf(down)
}

func (n *Node) isLedByTheDead(_ *metadata.Topic, p *metadata.Partition) bool {
	return p.Leader != metadata.NoLeader && n.image().Broker(p.Leader) == nil
}

// isUnderReplicated leaves each partition to its leader, and takes no notice of replicas that are being added.
func (n *Node) isUnderReplicated(_ *metadata.Topic, p *metadata.Partition) bool {
	return p.Leader == n.Static.NodeID && len(p.ISR) < len(p.Replicas)-len(p.Adding)
}

func (n *Node) isUnderMinISR(topic *metadata.Topic, p *metadata.Partition) bool {
	return n.isUnderReplicated(topic, p) && len(p.ISR) < p.MinISR(n.Parts.Settings().Topic(topic.Configs).MinInSyncReplicas, n.image().Level())
}

func (n *Node) hasFailedHere(_ *metadata.Topic, p *metadata.Partition) bool {
	return slices.Contains(p.Offline, n.Static.NodeID)
}

func (n *Node) observeFailedDirs(time.Time) string {
	return strings.Join(n.Parts.Store.FailedDirs(), "; ")
}

func (n *Node) observeUnloadedCoordinators(time.Time) string {
	var names []string
	for _, partition := range n.Parts.Coordinator.Unloaded() {
		names = append(names, partition.String())
	}
	return someOf(names)
}

func (n *Node) observeFullPorts(now time.Time) string {
	details := []string{n.HTTPFull.Observe(now)}
	if etcd := n.Etcd.Load(); etcd != nil {
		details = append(details, etcd.PortFull().Observe(now))
	}
	return strings.Join(slices.DeleteFunc(details, func(detail string) bool { return detail == "" }), "; ")
}

// stallAfter is far longer than a busy disk takes for one write or sync.
const stallAfter = 10 * time.Second

func (n *Node) observeStalledDisks(now time.Time) string {
	return someOf(n.Parts.Replicas.Stalled(now.Add(-stallAfter)))
}

func (n *Node) observeCountLimits(now time.Time) string {
	partitions := 0
	for topic := range n.image().Topics() {
		partitions += len(topic.Partitions)
	}
	return cmp.Or(
		detailIf(partitions >= metadata.MaxPartitions, fmt.Sprintf("the cluster has %d partitions", partitions)),
		n.Parts.Authorizer.ObserveLimit(),
		n.Parts.Coordinator.ObserveCounts(now))
}

func (n *Node) observeMemory(now time.Time) string {
	return cmp.Or(n.Parts.Coordinator.ObserveMemory(now), n.Server.ObserveMemory(now))
}

// NoteUncreated records why an internal topic could not be created.
func (n *Node) NoteUncreated(name string, cause error) {
	for i, topic := range metadata.InternalTopics {
		if topic.Name == name {
			n.uncreated[i].Note(time.Now(), name+": "+cause.Error())
		}
	}
}

func (n *Node) observeUncreatedTopics(now time.Time) (detail string) {
	for i, topic := range metadata.InternalTopics {
		if n.image().Topic(topic.Name) == nil {
			detail = cmp.Or(detail, n.uncreated[i].Observe(now))
		}
	}
	return detail
}
