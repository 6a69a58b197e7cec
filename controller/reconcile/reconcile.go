// Package reconcile says what the controller must write, given an image.
//
// # Invariants
//
//   - Nothing here does I/O or reads a clock.
//   - A plan depends on the image alone, so a new controller finishes whatever
//     the last one left.
//   - A joining broker is admitted only in an image in which no partition needs
//     a change on its account.
package reconcile

import (
	"cmp"
	"slices"

	"sazava/controller/internal/topics"
	"sazava/controller/placement"
	"sazava/controller/transition"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// A Write is a change to one partition.
type Write struct {
	Topic *metadata.Topic
	Index int32
	transition.Step
}

// A Plan is the controller's next work. Each part of it is valid alone.
type Plan struct {
	// Writes has elections first.
	Writes []Write
	// Admit holds the joining brokers that may become ready.
	Admit []*metadata.Broker
}

// An Input is what a plan is made from.
type Input struct {
	Image *metadata.Image
	// Settled is nil, or an earlier image that needed no Writes. It only saves work.
	Settled *metadata.Image
	// Settings include the cluster's run-time defaults.
	Settings *settings.Server
	// Rebalance returns leadership to preferred replicas.
	Rebalance bool
}

// Make returns the plan for an image.
func Make(in Input) Plan {
	var elections, others []Write
	for before, topic := range in.Image.ChangedTopics(in.baseline()) {
		if topic == nil {
			continue
		}
		env := transition.NewEnv(in.Image, in.Settings, topic)
		sameRules := before != nil && before.Revision == topic.Revision
		for index, partition := range topic.Partitions {
			if sameRules && before.Partitions[index] == partition {
				continue
			}
			switch write := (Write{topic, int32(index), in.step(topic, index, env)}); {
			case !write.Changed():
			case write.After.Leader != partition.Leader:
				elections = append(elections, write)
			default:
				others = append(others, write)
			}
		}
	}
	// Neighbours then rely on the same registration, which etcd compares once for them all.
	slices.SortStableFunc(elections, func(a, b Write) int { return cmp.Compare(a.After.Leader, b.After.Leader) })
	plan := Plan{Writes: append(elections, others...)}
	for _, b := range in.Image.Brokers() {
		if b.State == metadata.Joining && !slices.ContainsFunc(plan.Writes, func(w Write) bool { return transition.Mentions(w.Before, b.ID) }) {
			plan.Admit = append(plan.Admit, b)
		}
	}
	return plan
}

// baseline returns an image whose unchanged partitions need no second look, or nil.
func (in Input) baseline() *metadata.Image {
	defaults := metadata.ConfigResource{Kind: metadata.ConfigCluster}
	if in.Settled == nil || in.Rebalance || !slices.Equal(in.Settled.Brokers(), in.Image.Brokers()) ||
		in.Settled.Configs(defaults).Revision != in.Image.Configs(defaults).Revision {
		return nil
	}
	return in.Settled
}

func (in Input) step(topic *metadata.Topic, index int, env transition.Env) transition.Step {
	p := topic.Partitions[index]
	// A refused change gives a step that changes nothing, which is all that matters here.
	step, _ := transition.Next(p, env, transition.Repair{Rebalance: in.Rebalance})
	if step.Changed() || len(p.Replicas) >= metadata.WideFactor || p.IsReassigning() || p.Planned != nil ||
		!in.Image.Broker(p.Leader).IsReady() || !topics.Widens(topic.Name, in.Settings) {
		return step
	}
	step, _ = transition.Next(p, env, transition.Reassign{Target: placement.Widen(in.Image, p.Replicas, index, metadata.WideFactor)})
	return step
}
