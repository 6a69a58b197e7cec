// Package round turns requests and the controller's plan into guarded writes,
// and their outcomes into answers.
//
// # Invariants
//
//   - Nothing here does I/O or reads a clock.
//   - A write compares the partition, its topic, the cluster's defaults and the
//     registrations that it relies on. The controller's also compare its own.
package round

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/keys"
	"sazava/controller/reconcile"
	"sazava/controller/transition"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// maxWrites bounds how long an election waits behind other work.
const maxWrites = 4096

// A Request asks for a change to one partition.
type Request struct {
	metadata.TopicPartition
	TopicID metadata.TopicID
	Change  transition.Change
	// Done gets the stored state, which is nil if the partition is gone, and why
	// the change was refused.
	Done func(*metadata.Partition, error)
}

// Proposal returns the request that carries a replica's proposal.
func Proposal(p metadata.Proposal, done func(metadata.Outcome)) Request {
	return Request{
		TopicPartition: metadata.TopicPartition{Topic: p.Topic, Partition: p.Partition},
		TopicID:        p.TopicID,
		Change:         transition.Proposed(p),
		Done: func(state *metadata.Partition, err error) {
			done(metadata.Outcome{Accepted: err == nil, State: state})
		},
	}
}

// A Planner makes one broker's rounds, of which one may be open at a time.
type Planner struct{ state controllerState }

// Rebalance has the controller return leadership to preferred replicas.
func (p *Planner) Rebalance() { p.state.rebalance = true }

// Plan answers the requests that need no write, and returns the writes for the
// rest. own is this process's registration in the image, or nil.
func (p *Planner) Plan(image *metadata.Image, s *settings.Server, own *metadata.Broker, queue []Request) *Round {
	r := &Round{image: image, settings: s, taken: map[metadata.TopicPartition]bool{}, envs: map[*metadata.Topic]transition.Env{}}
	p.planWrites(r, own)
	for _, request := range queue {
		if r.taken[request.TopicPartition] || len(r.Txns) >= maxWrites {
			r.Deferred = append(r.Deferred, request)
		} else {
			r.decide(request)
		}
	}
	return r
}

// A Round is the writes that are decided on one image, at most one for each partition.
type Round struct {
	Txns []keys.Txn
	// Deferred holds the requests that must wait for the next round.
	Deferred []Request
	// TookOffice is set in a controller's first round.
	TookOffice bool

	image    *metadata.Image
	settings *settings.Server
	taken    map[metadata.TopicPartition]bool
	envs     map[*metadata.Topic]transition.Env
	// changes[i] is nil unless Txns[i] changes a partition.
	changes []*change
}

// A change has no request if it is the controller's own.
type change struct {
	reconcile.Write
	request *Request
}

// env parses each topic's settings once.
func (r *Round) env(topic *metadata.Topic) transition.Env {
	if _, ok := r.envs[topic]; !ok {
		r.envs[topic] = transition.NewEnv(r.image, r.settings, topic)
	}
	return r.envs[topic]
}

func (r *Round) add(txn keys.Txn, c *change) {
	r.Txns, r.changes = append(r.Txns, txn), append(r.changes, c)
}

func (r *Round) addWrite(write reconcile.Write, request *Request, guards ...keys.Guard) {
	key := keys.StateKey(write.Topic.Name, write.Index)
	defaults := metadata.ConfigResource{Kind: metadata.ConfigCluster}
	guards = append(guards,
		keys.Guard{Key: key, Revision: write.Before.Revision},
		keys.Guard{Key: keys.TopicKey(write.Topic.Name), Revision: write.Topic.Revision},
		keys.Guard{Key: keys.ConfigKey(defaults), Revision: r.image.Configs(defaults).Revision},
	)
	for _, b := range write.Relies {
		guards = append(guards, keys.Guard{Key: keys.BrokerKey(b.ID), Revision: b.Revision})
	}
	r.taken[metadata.TopicPartition{Topic: write.Topic.Name, Partition: write.Index}] = true
	r.add(keys.Txn{Guards: guards, Ops: []keys.Op{{Key: key, Value: keys.State(write.After)}}}, &change{write, request})
}

func (r *Round) decide(request Request) {
	topic, partition := find(r.image, request.TopicID, request.Partition)
	if partition == nil {
		request.Done(nil, kafkaerr.New(kerr.UnknownTopicOrPartition, "partition %.260q does not exist", request.TopicPartition))
		return
	}
	step, err := transition.Next(partition, r.env(topic), request.Change)
	if !step.Changed() {
		request.Done(partition, err)
		return
	}
	r.addWrite(reconcile.Write{Topic: topic, Index: request.Partition, Step: step}, &request)
}

// Finish takes whether the guards of each of Txns held, and an image no older
// than etcd's answers. It answers the requests that were stored, and returns
// the writes that took effect and the requests to decide again.
func (r *Round) Finish(held []bool, image *metadata.Image) (stored []reconcile.Write, again []Request) {
	for i, c := range r.changes {
		if c == nil {
			continue
		}
		_, now := find(image, c.Topic.ID, c.Index)
		// The guards may have failed because an earlier copy of this write got through.
		if held[i] || now != nil && transition.Equal(now, c.After) {
			stored = append(stored, c.Write)
			if c.request != nil {
				c.request.Done(now, nil)
			}
		} else if c.request != nil {
			again = append(again, *c.request)
		}
	}
	return stored, again
}

func find(image *metadata.Image, id metadata.TopicID, index int32) (*metadata.Topic, *metadata.Partition) {
	topic := image.TopicByID(id)
	if topic == nil || index < 0 || int(index) >= len(topic.Partitions) {
		return nil, nil
	}
	return topic, topic.Partitions[index]
}
