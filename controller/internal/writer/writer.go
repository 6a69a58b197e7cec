// Package writer stores all of a broker's changes to partitions: those that
// its replicas and operators ask for and, while it is the controller, its plans.
//
// # Invariants
//
//   - It works in rounds: decide on the newest image, commit, and wait until
//     the image shows the outcome. No write outlives its round, so whatever a
//     request is told is certain.
//   - A write compares the partition, its topic, the cluster's defaults and the
//     registrations that it relies on. The controller's also compare its own.
package writer

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/internal/store"
	"sazava/internal/core/layout"
	"sazava/internal/core/reconcile"
	"sazava/internal/core/transition"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

const (
	// maxRoundWrites bounds how long an election waits behind other work.
	maxRoundWrites = 4096
	// refusedPause is the wait after etcd refuses a round, as when it is full.
	refusedPause = time.Second
)

// A Request asks for a change to one partition.
type Request struct {
	metadata.TopicPartition
	TopicID metadata.TopicID
	Change  transition.Change
	// Done gets the stored state, which is nil if the partition is gone, and why
	// the change was refused. It runs on the writer's goroutine.
	Done func(*metadata.Partition, error)
}

// Config is what a Writer needs.
type Config struct {
	Store *store.Store
	// Settings returns the settings in force in an image.
	Settings func(*metadata.Image) *settings.Server
	// Own returns this process's registration in an image, or nil.
	Own    func(*metadata.Image) *metadata.Broker
	Logger zerolog.Logger
}

// A Writer takes requests from any goroutine.
type Writer struct {
	Config
	submitted wake.Signal
	mu        sync.Mutex
	// queue is bounded by its callers: a replica has one request out, and an
	// operator's come only while etcd answers.
	queue []Request

	office office
}

// New returns a Writer that does nothing until Run.
func New(config Config) *Writer { return &Writer{Config: config, submitted: wake.NewSignal()} }

// Submit never blocks.
func (w *Writer) Submit(requests ...Request) {
	w.mu.Lock()
	w.queue = append(w.queue, requests...)
	w.mu.Unlock()
	w.submitted.Notify()
}

// Run works until ctx ends. Requests that are then unanswered stay so.
func (w *Writer) Run(ctx context.Context) {
	var rebalance <-chan time.Time
	if s := w.Settings(w.Store.Image()); s.AutoLeaderRebalanceEnable {
		ticker := time.NewTicker(s.LeaderImbalanceCheckInterval)
		defer ticker.Stop()
		rebalance = ticker.C
	}
	for ctx.Err() == nil {
		// Taken in this order, the image is no older than any that a request was made on.
		queue := w.takeQueue()
		snapshot := w.Store.Snapshot()
		r := &round{
			image: snapshot.Image, settings: w.Settings(snapshot.Image),
			taken: map[metadata.TopicPartition]bool{}, envs: map[*metadata.Topic]transition.Env{},
		}
		w.govern(r)
		w.serve(r, queue)
		if len(r.txns) > 0 {
			w.commit(ctx, r)
			continue
		}
		select {
		case <-snapshot.Replaced:
		case <-w.submitted:
		case <-rebalance:
			w.office.rebalance = true
		case <-ctx.Done():
		}
	}
}

// A round is the writes that are decided on one image, at most one for each partition.
type round struct {
	image    *metadata.Image
	settings *settings.Server
	taken    map[metadata.TopicPartition]bool
	envs     map[*metadata.Topic]transition.Env
	txns     []store.Txn
	// then[i] learns whether the guards of txns[i] held.
	then []func(held bool)
	// stored gathers the writes that took effect.
	stored []reconcile.Write
}

// env parses each topic's settings once.
func (r *round) env(topic *metadata.Topic) transition.Env {
	if _, ok := r.envs[topic]; !ok {
		r.envs[topic] = transition.NewEnv(r.image, r.settings, topic)
	}
	return r.envs[topic]
}

func (r *round) add(txn store.Txn, then func(held bool)) {
	r.txns, r.then = append(r.txns, txn), append(r.then, then)
}

// addWrite calls then, if it is not nil, with whether write took effect.
func (w *Writer) addWrite(r *round, write reconcile.Write, then func(stored bool), guards ...store.Guard) {
	key := layout.StateKey(write.Topic.Name, write.Index)
	defaults := metadata.ConfigResource{Kind: metadata.ConfigCluster}
	guards = append(guards,
		store.Guard{Key: key, Revision: write.Before.Revision},
		store.Guard{Key: layout.TopicKey(write.Topic.Name), Revision: write.Topic.Revision},
		store.Guard{Key: layout.ConfigKey(defaults), Revision: r.image.Configs(defaults).Revision},
	)
	for _, b := range write.Relies {
		guards = append(guards, store.Guard{Key: layout.BrokerKey(b.ID), Revision: b.Revision})
	}
	r.taken[metadata.TopicPartition{Topic: write.Topic.Name, Partition: write.Index}] = true
	r.add(store.Txn{Guards: guards, Ops: []store.Op{{Key: key, Value: layout.State(write.After)}}}, func(stored bool) {
		if !stored {
			// The guards may have failed because an earlier copy of this write got through.
			_, now := find(w.Store.Image(), write.Topic.ID, write.Index)
			stored = now != nil && transition.Equal(now, write.After)
		}
		if stored {
			r.stored = append(r.stored, write)
		}
		if then != nil {
			then(stored)
		}
	})
}

func (w *Writer) takeQueue() []Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	queue := w.queue
	w.queue = nil
	return queue
}

func (w *Writer) serve(r *round, queue []Request) {
	for _, request := range queue {
		if r.taken[request.TopicPartition] || len(r.txns) >= maxRoundWrites {
			w.Submit(request)
		} else {
			w.decide(r, request)
		}
	}
}

func (w *Writer) decide(r *round, request Request) {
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
	w.addWrite(r, reconcile.Write{Topic: topic, Index: request.Partition, Step: step}, func(stored bool) {
		if !stored {
			w.Submit(request)
			return
		}
		_, now := find(w.Store.Image(), request.TopicID, request.Partition)
		request.Done(now, nil)
	})
}

// commit sends the same transactions until etcd answers them all, since only
// an answer rules out that they take effect later.
func (w *Writer) commit(ctx context.Context, r *round) {
	held, err := w.Store.CommitEach(ctx, r.txns)
	for ; err != nil; held, err = w.Store.CommitEach(ctx, r.txns) {
		if ctx.Err() == nil {
			w.Logger.Error().Err(err).Msg("etcd refuses changes to partitions, so no leader can fail over")
		}
		if !store.Sleep(ctx, refusedPause) {
			return
		}
	}
	for i, then := range r.then {
		then(held[i])
	}
	w.report(r.stored)
}

func find(image *metadata.Image, id metadata.TopicID, index int32) (*metadata.Topic, *metadata.Partition) {
	topic := image.TopicByID(id)
	if topic == nil || index < 0 || int(index) >= len(topic.Partitions) {
		return nil, nil
	}
	return topic, topic.Partitions[index]
}
