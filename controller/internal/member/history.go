package member

import (
	"slices"

	"sazava/internal/core/transition"
	"sazava/internal/metadata"
	"sazava/internal/options"
)

// A history is what a process knows of its own past, and decides how it registers.
type history struct {
	options.Registration
	wasRegistered, wasReady bool
}

func (h *history) observe(image *metadata.Image, id int32, process string) {
	if b := image.Broker(id); b != nil && b.Process == process {
		h.wasRegistered = true
	}
	if known := image.KnownBroker(id); known != nil && known.Process == process {
		h.wasRegistered, h.wasReady = true, true
	}
}

// displaced reports whether another process has been this broker since this one was.
func (h *history) displaced(image *metadata.Image, id int32, process string) bool {
	holder, known := image.Broker(id), image.KnownBroker(id)
	return h.wasRegistered && holder != nil && holder.Process != process ||
		h.wasReady && known != nil && known.Process != process
}

func (h *history) registration(image *metadata.Image, id int32, process string, stopping bool) *metadata.Broker {
	b := &metadata.Broker{
		ID: id, State: metadata.Ready, Rack: h.Rack, Endpoints: h.Endpoints, Directory: h.DirectoryID, Process: process,
	}
	if h.wasReady {
		if stopping {
			b.State = metadata.Stopping
		}
		return b
	}
	loss := h.loss(image, id)
	if loss != metadata.LostNothing && anyPartition(image, func(p *metadata.Partition) bool { return transition.Mentions(p, id) }) {
		b.State, b.Loss = metadata.Joining, loss
	}
	return b
}

func (h *history) loss(image *metadata.Image, id int32) metadata.Loss {
	switch known := image.KnownBroker(id); {
	case known == nil || known.Directory != h.DirectoryID:
		return metadata.LostAll
	case !h.CleanStop,
		// The directory is a copy from before the broker last ran.
		h.HighestBrokerEpoch < known.Since,
		// Only joining brings offline replicas back.
		anyPartition(image, func(p *metadata.Partition) bool { return slices.Contains(p.Offline, id) }):
		return metadata.LostTail
	}
	return metadata.LostNothing
}

// Relieved reports whether a stopping broker has handed over all that it can.
func Relieved(image *metadata.Image, id int32) bool {
	return !anyPartition(image, func(p *metadata.Partition) bool { return transition.AwaitsHandover(p, image, id) })
}

func anyPartition(image *metadata.Image, match func(*metadata.Partition) bool) bool {
	for topic := range image.Topics() {
		if slices.ContainsFunc(topic.Partitions, match) {
			return true
		}
	}
	return false
}

// Displaced reports whether an image, later than one in which this process was
// ready, shows that the broker's partitions are now another process's.
func (m *Member) Displaced(image *metadata.Image) bool {
	ready := history{wasRegistered: true, wasReady: true}
	return ready.displaced(image, m.id, m.process)
}
