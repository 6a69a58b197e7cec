// Package transition holds the one function through which a partition's state
// changes, whoever asks.
//
// # Invariants
//
//   - Nothing here does I/O or reads a clock.
//   - Every member of the ISR and the ELR has every committed record, unless it
//     has crashed and not yet joined again. That rests on leaders holding the
//     high watermark still while the ELR is not empty.
//   - A leader is in the ISR. It comes from outside ISR and ELR only in an
//     election that the state records as such, or as a sole replica.
//   - A replica whose disk is full leads, or is in the ISR, only while no ready
//     member of the ISR has room.
//   - The partition epoch rises with every change, and the leader epoch with
//     every change of leader.
package transition

import (
	"slices"

	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// An Env is what a change needs to know besides the partition.
type Env struct {
	Image *metadata.Image
	// MinISR is the topic's setting, which may exceed its replicas. It is 0 if unset.
	MinISR int32
	// Unclean allows electing a replica that may lack committed records.
	Unclean bool
}

// NewEnv returns the Env of a topic's partitions.
func NewEnv(image *metadata.Image, s *settings.Server, topic *metadata.Topic) Env {
	configs := s.Topic(topic.Configs)
	return Env{image, configs.MinInSyncReplicas, configs.UncleanLeaderElection}
}

// A Change is one of the requests that this package defines.
type Change interface{ apply(*draft) error }

// A Step is the result of a Change.
type Step struct {
	// Before and After are the same pointer if there is nothing to store.
	Before, After *metadata.Partition
	// Relies holds the registrations that must be unchanged when After is stored.
	Relies []*metadata.Broker
}

// Changed reports whether there is something to store.
func (s Step) Changed() bool { return s.Before != s.After }

// Next applies change to a partition. Its errors carry Kafka's codes.
func Next(before *metadata.Partition, env Env, change Change) (Step, error) {
	d := draft{Partition: *before, Env: env}
	if err := change.apply(&d); err != nil {
		return Step{Before: before, After: before}, err
	}
	d.relieveFull()
	if d.fence || d.Leader != before.Leader {
		d.LeaderEpoch++
		d.Reports = nil
	}
	if Equal(&d.Partition, before) {
		return Step{Before: before, After: before}, nil
	}
	d.PartitionEpoch++
	return Step{before, new(d.Partition), d.relies}, nil
}

// Equal reports whether two states would be stored alike.
func Equal(a, b *metadata.Partition) bool {
	return a.Leader == b.Leader && a.LeaderEpoch == b.LeaderEpoch && a.PartitionEpoch == b.PartitionEpoch &&
		slices.Equal(a.Replicas, b.Replicas) && slices.Equal(a.Adding, b.Adding) && slices.Equal(a.Removing, b.Removing) &&
		slices.Equal(a.ISR, b.ISR) && slices.Equal(a.ELR, b.ELR) && slices.Equal(a.LastKnown, b.LastKnown) &&
		slices.Equal(a.Offline, b.Offline) && slices.Equal(a.Full, b.Full) && slices.Equal(a.Reports, b.Reports) &&
		a.AllMustReport == b.AllMustReport && a.Election == b.Election && a.SoleEpoch == b.SoleEpoch &&
		slices.Equal(a.Planned, b.Planned) && a.MoveBatch == b.MoveBatch && a.MoveRate == b.MoveRate
}

// A draft shares its slices with published images, so it only ever replaces them.
type draft struct {
	metadata.Partition
	Env
	relies []*metadata.Broker
	// fence starts a new leader epoch even if the leader stays.
	fence bool
}

func (d *draft) relyOn(id int32) {
	if b := d.Image.Broker(id); !slices.Contains(d.relies, b) {
		d.relies = append(d.relies, b)
	}
}

// usable reports whether a replica may take the lead or join the ISR.
func (d *draft) usable(id int32) bool {
	return d.Image.Broker(id).IsReady() && !slices.Contains(d.Offline, id)
}

func (d *draft) minISR() int { return d.Partition.MinISR(d.Env.MinISR, d.Image.Level()) }

func (d *draft) belowMin() bool { return len(d.ISR) < d.minISR() }

// setISR keeps those who leave a short ISR eligible, since nothing more commits without them.
func (d *draft) setISR(isr []int32) {
	old := d.ISR
	d.ISR = isr
	if !slices.Contains(isr, d.Leader) {
		d.Leader = metadata.NoLeader
	}
	if !d.belowMin() {
		d.ELR, d.LastKnown, d.AllMustReport = nil, nil, false
		return
	}
	d.ELR = without(union(d.ELR, old), isr...)
	d.LastKnown = without(d.LastKnown, isr...)
}

// distrust takes a replica that may have lost records out of ISR and ELR.
func (d *draft) distrust(id int32, loss metadata.Loss) {
	d.setISR(without(d.ISR, id))
	if slices.Contains(d.ELR, id) {
		d.ELR = without(d.ELR, id)
		d.LastKnown = union(d.LastKnown, []int32{id})
	}
	if loss == metadata.LostAll && slices.Contains(d.LastKnown, id) {
		d.AllMustReport = true
	}
}

func without(ids []int32, drop ...int32) []int32 {
	return except(ids, func(id int32) bool { return slices.Contains(drop, id) })
}

// except allocates only if it drops something.
func except(ids []int32, drop func(int32) bool) []int32 {
	if !slices.ContainsFunc(ids, drop) {
		return ids
	}
	return slices.DeleteFunc(slices.Clone(ids), drop)
}

func union(ids, more []int32) []int32 {
	for _, id := range more {
		if !slices.Contains(ids, id) {
			ids = append(slices.Clip(ids), id)
		}
	}
	return ids
}
