package troubles

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sazava/internal/metadata"
)

// partitionsNamedMax bounds the examples in the particulars of a condition.
const partitionsNamedMax = 3

// An observer is the Observe of a trouble.Condition.
type observer = func(now time.Time) string

// onNode observes only between the end of Start and the beginning of Close.
func (n *Node) onNode(observe observer) observer {
	return func(now time.Time) string {
		if !n.Serving.Load() {
			return ""
		}
		return observe(now)
	}
}

// onBroker is onNode for what a node that is only a controller does not have.
func (n *Node) onBroker(observe observer) observer {
	return n.onNode(func(now time.Time) string {
		if !n.Static.IsBroker {
			return ""
		}
		return observe(now)
	})
}

func (n *Node) observeUnready(time.Time) string {
	switch {
	case !n.Serving.Load():
		return "it is still starting"
	case n.Static.IsBroker && !n.image().Broker(n.Static.NodeID).IsReady():
		return "it has lost its registration"
	}
	return ""
}

// observePartitions counts and names the partitions that match. It looks at each image once.
func (n *Node) observePartitions(matches func(*metadata.Topic, *metadata.Partition) bool) observer {
	var seen *metadata.Image
	var detail string
	return func(time.Time) string {
		if image := n.image(); image != seen {
			seen, detail = image, describePartitions(image, matches)
		}
		return detail
	}
}

func describePartitions(image *metadata.Image, matches func(*metadata.Topic, *metadata.Partition) bool) string {
	var names []string
	for topic := range image.Topics() {
		for i, p := range topic.Partitions {
			if matches(topic, p) {
				names = append(names, fmt.Sprintf("%s-%d", topic.Name, i))
			}
		}
	}
	return someOf(names)
}

// someOf lists the first few names, and counts the rest.
func someOf(names []string) string {
	slices.Sort(names)
	if more := len(names) - partitionsNamedMax; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:partitionsNamedMax], ", "), more)
	}
	return strings.Join(names, ", ")
}

func isOffline(_ *metadata.Topic, p *metadata.Partition) bool { return p.Leader == metadata.NoLeader }
