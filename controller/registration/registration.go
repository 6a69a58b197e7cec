// Package registration decides how a process registers as a broker, and leaves.
//
// # Invariants
//
//   - Nothing here does I/O or reads a clock.
//   - A process that may have lost records registers as joining wherever a
//     partition still counts on its logs.
//   - A process that has been ready registers anew as ready: it lost nothing.
package registration

import (
	"slices"

	"sazava/controller/keys"
	"sazava/controller/transition"
	"sazava/internal/metadata"
)

// A History is what a process knows of its own past, and decides how it registers.
type History struct {
	Broker
	ID int32
	// Process is new at every start.
	Process string
	// Cordoned is as its settings say now.
	Cordoned bool

	wasRegistered, wasReady bool
}

// Observe must see an image before Displaced or Register is asked about it.
func (h *History) Observe(image *metadata.Image) {
	if b := image.Broker(h.ID); b != nil && b.Process == h.Process {
		h.wasRegistered = true
	}
	if known := image.KnownBroker(h.ID); known != nil && known.Process == h.Process {
		h.wasRegistered, h.wasReady = true, true
	}
}

// Displaced reports whether another process has been this broker since this one was.
func (h *History) Displaced(image *metadata.Image) bool {
	holder, known := image.Broker(h.ID), image.KnownBroker(h.ID)
	return h.wasRegistered && holder != nil && holder.Process != h.Process ||
		h.wasReady && known != nil && known.Process != h.Process
}

// Register returns the write that registers the process on a lease.
func (h *History) Register(image *metadata.Image, lease int64, stopping bool) keys.Txn {
	b := h.registration(image, stopping)
	known := keys.Guard{Key: keys.KnownKey(h.ID)}
	if k := image.KnownBroker(h.ID); k != nil {
		known.Revision = k.Revision
	}
	txn := keys.Txn{
		Guards: []keys.Guard{{Key: keys.BrokerKey(h.ID)}, known},
		Ops:    []keys.Op{{Key: keys.BrokerKey(h.ID), Value: keys.Broker(b), Lease: lease}},
	}
	if b.State == metadata.Ready {
		txn.Ops = append(txn.Ops, keys.Op{Key: known.Key, Value: keys.Known(b, image.Revision+1)})
	}
	return txn
}

func (h *History) registration(image *metadata.Image, stopping bool) *metadata.Broker {
	b := &metadata.Broker{
		ID: h.ID, State: metadata.Ready, Rack: h.Rack, Endpoints: h.Endpoints, Directory: h.DirectoryID, Process: h.Process,
		Level: metadata.NewestLevel, IgnoresCase: h.IgnoresCase, Version: h.Version, Cordoned: h.Cordoned,
	}
	if h.wasReady {
		if stopping {
			b.State = metadata.Stopping
		}
		return b
	}
	loss := h.loss(image)
	if loss != metadata.LostNothing && anyPartition(image, func(p *metadata.Partition) bool { return transition.Mentions(p, h.ID) }) {
		b.State, b.Loss = metadata.Joining, loss
	}
	return b
}

func (h *History) loss(image *metadata.Image) metadata.Loss {
	switch known := image.KnownBroker(h.ID); {
	case known != nil && known.IsKafkas() && h.HighestBrokerEpoch == metadata.AdoptedEpoch:
		return metadata.LostTail
	case known == nil || known.Directory != h.DirectoryID:
		return metadata.LostAll
	case !h.CleanStop,
		// The directory is a copy from before the broker last ran.
		h.HighestBrokerEpoch < known.Since,
		// Only joining brings offline replicas back.
		anyPartition(image, func(p *metadata.Partition) bool { return slices.Contains(p.Offline, h.ID) }):
		return metadata.LostTail
	}
	return metadata.LostNothing
}

// Superseded reports whether an image, later than one in which a process was
// ready, shows that the broker's partitions are now another process's.
func Superseded(image *metadata.Image, id int32, process string) bool {
	ready := History{ID: id, Process: process, wasRegistered: true, wasReady: true}
	return ready.Displaced(image)
}

// Stop returns the write that marks a registration as stopping.
func Stop(own *metadata.Broker) keys.Txn {
	stopping := *own
	stopping.State = metadata.Stopping
	return keys.Txn{
		Guards: []keys.Guard{{Key: keys.BrokerKey(own.ID), Revision: own.Revision}},
		Ops:    []keys.Op{{Key: keys.BrokerKey(own.ID), Value: keys.Broker(&stopping), Lease: own.Lease}},
	}
}

// Cordon returns the write that says whether a broker takes new replicas.
func Cordon(own *metadata.Broker, cordoned bool) keys.Txn {
	b := *own
	b.Cordoned = cordoned
	return keys.Txn{
		Guards: []keys.Guard{{Key: keys.BrokerKey(b.ID), Revision: b.Revision}},
		Ops:    []keys.Op{{Key: keys.BrokerKey(b.ID), Value: keys.Broker(&b), Lease: b.Lease}},
	}
}

// RestateLevel returns the write that puts back the level, and what came with it, that a controller of
// an older release dropped when it admitted this process.
func RestateLevel(own *metadata.Broker, self Broker) keys.Txn {
	b := *own
	b.Level, b.IgnoresCase, b.Version = metadata.NewestLevel, self.IgnoresCase, self.Version
	return keys.Txn{
		Guards: []keys.Guard{{Key: keys.BrokerKey(b.ID), Revision: b.Revision}},
		Ops: []keys.Op{
			{Key: keys.BrokerKey(b.ID), Value: keys.Broker(&b), Lease: b.Lease},
			{Key: keys.KnownKey(b.ID), Value: keys.Known(&b, b.Epoch)},
		},
	}
}

// Remove returns the write that ends a registration, and no later one of that broker.
func Remove(b *metadata.Broker, guards ...keys.Guard) keys.Txn {
	return keys.Txn{
		Guards: append(guards, Same(b)),
		Ops:    []keys.Op{{Key: keys.BrokerKey(b.ID)}, {Key: keys.SuspicionKey(b.Epoch)}},
	}
}

// Same holds for as long as a registration exists.
func Same(b *metadata.Broker) keys.Guard {
	return keys.Guard{Key: keys.BrokerKey(b.ID), Revision: b.Epoch, Created: true}
}

// Relieved reports whether a stopping broker has handed over all that it can.
func Relieved(image *metadata.Image, id int32) bool {
	return !anyPartition(image, func(p *metadata.Partition) bool { return transition.AwaitsHandover(p, image, id) })
}

// Unrelieved counts the partitions that a stopping broker has yet to hand over.
func Unrelieved(image *metadata.Image, id int32) (count int) {
	for topic := range image.Topics() {
		for _, p := range topic.Partitions {
			if transition.AwaitsHandover(p, image, id) {
				count++
			}
		}
	}
	return count
}

func anyPartition(image *metadata.Image, match func(*metadata.Partition) bool) bool {
	for topic := range image.Topics() {
		if slices.ContainsFunc(topic.Partitions, match) {
			return true
		}
	}
	return false
}

// Broker is what a broker tells the cluster about itself.
type Broker struct {
	Endpoints   []metadata.Endpoint
	Rack        string
	DirectoryID string
	Version     string
	IgnoresCase bool
	// CleanStop promises that the logs hold all that they held when the broker was last ready.
	CleanStop bool
	// HighestBrokerEpoch is the last epoch that Apply recorded in the log directory.
	HighestBrokerEpoch int64
	// Apply is called on one goroutine with ever newer images, possibly skipping
	// some, and never before this process has been ready. While the broker
	// registers anew, brokerEpoch is still that of the lost registration.
	Apply func(image *metadata.Image, brokerEpoch int64)
}
