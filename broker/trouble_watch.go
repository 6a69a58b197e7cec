package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/trouble"
)

// partitionsNamedMax bounds the examples in the particulars of a condition.
const partitionsNamedMax = 3

// An observer is the Observe of a trouble.Condition.
type observer = func(now time.Time) string

// watchTroubles starts early, so that a node that cannot join its cluster says so.
func (b *Broker) watchTroubles() {
	b.monitor.board = trouble.NewBoard(b.troubles(), b.log)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.monitor.board.Run(ctx) })
	b.monitor.stopBoard = func() {
		cancel()
		running.Wait()
	}
	b.onClose(b.monitor.stopBoard)
}

// onNode observes only between the end of Start and the beginning of Close.
func (b *Broker) onNode(observe observer) observer {
	return func(now time.Time) string {
		if !b.monitor.serving.Load() {
			return ""
		}
		return observe(now)
	}
}

// onBroker is onNode for what a node that is only a controller does not have.
func (b *Broker) onBroker(observe observer) observer {
	return b.onNode(func(now time.Time) string {
		if !b.static.IsBroker {
			return ""
		}
		return observe(now)
	})
}

func (b *Broker) observeUnready(time.Time) string {
	switch {
	case !b.monitor.serving.Load():
		return "it is still starting"
	case b.static.IsBroker && !b.image().Broker(b.static.NodeID).IsReady():
		return "it has lost its registration"
	}
	return ""
}

// observePartitions counts and names the partitions that match. It looks at each image once.
func (b *Broker) observePartitions(matches func(*metadata.Topic, *metadata.Partition) bool) observer {
	var seen *metadata.Image
	var detail string
	return func(time.Time) string {
		if image := b.image(); image != seen {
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

// publicTroubles returns a line for each trouble, for callers who have not logged in.
func (b *Broker) publicTroubles() (lines []string) {
	for _, report := range b.monitor.board.Reports() {
		if !b.namesInMetrics() {
			report.Detail = ""
		}
		lines = append(lines, report.String())
	}
	return lines
}
