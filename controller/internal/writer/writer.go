// Package writer stores all of a broker's changes to partitions: those that
// its replicas and operators ask for and, while it is the controller, its plans.
//
// # Invariants
//
//   - It works in rounds: decide on the newest image, commit, and wait until
//     the image shows the outcome. No write outlives its round, so whatever a
//     request is told is certain.
package writer

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sazava/controller/internal/store"
	"sazava/controller/round"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

// refusedPause is the wait after etcd refuses a round, as when it is full.
const refusedPause = time.Second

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
	queue []round.Request

	planner round.Planner
}

// New returns a Writer that does nothing until Run.
func New(config Config) *Writer { return &Writer{Config: config, submitted: wake.NewSignal()} }

// Submit never blocks.
func (w *Writer) Submit(requests ...round.Request) {
	w.mu.Lock()
	w.queue = append(w.queue, requests...)
	w.mu.Unlock()
	w.submitted.Notify()
}

// Run works until ctx ends. Requests that are then unanswered stay so.
func (w *Writer) Run(ctx context.Context) {
	var rebalance <-chan time.Time
	var rebalanced *metadata.Image
	if s := w.Settings(w.Store.Image()); s.AutoLeaderRebalanceEnable {
		ticker := time.NewTicker(s.LeaderImbalanceCheckInterval)
		defer ticker.Stop()
		rebalance = ticker.C
	}
	for ctx.Err() == nil {
		// Taken in this order, the image is no older than any that a request was made on.
		queue := w.takeQueue()
		snapshot := w.Store.Snapshot()
		image := snapshot.Image
		r := w.planner.Plan(image, w.Settings(image), w.Own(image), queue)
		if r.TookOffice && len(image.KnownBrokers()) > 1 {
			w.Logger.Info().Msg("this broker is now the controller")
		}
		if len(r.Deferred) > 0 {
			w.Submit(r.Deferred...)
		}
		if len(r.Txns) > 0 {
			w.commit(ctx, r)
			continue
		}
		select {
		case <-snapshot.Replaced:
		case <-w.submitted:
		case <-rebalance:
			if image != rebalanced { // Each look is one at every partition.
				rebalanced = image
				w.planner.Rebalance()
			}
		case <-ctx.Done():
		}
	}
}

func (w *Writer) takeQueue() []round.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	queue := w.queue
	w.queue = nil
	return queue
}

// commit sends the same transactions until etcd answers them all, since only
// an answer rules out that they take effect later.
func (w *Writer) commit(ctx context.Context, r *round.Round) {
	held, err := w.Store.CommitEach(ctx, r.Txns)
	for ; err != nil; held, err = w.Store.CommitEach(ctx, r.Txns) {
		if ctx.Err() == nil {
			w.Logger.Error().Err(err).Msg("etcd refuses changes to partitions, so no leader can fail over")
		}
		if wake.Sleep(ctx, refusedPause) != nil {
			return
		}
	}
	stored, again := r.Finish(held, w.Store.Image())
	if len(again) > 0 {
		w.Submit(again...)
	}
	w.report(stored)
}
