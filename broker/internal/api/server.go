package api

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sazava/broker/internal/metrics"
	"sazava/controller"
	"sazava/coordinator"
	"sazava/internal/etcdnode"
	"sazava/internal/metadata"
	"sazava/internal/security/quota"
	"sazava/internal/settings"
	"sazava/internal/trouble"
	"sazava/protocol"
	"sazava/protocol/spec"
	"sazava/registry"
	"sazava/replication"
	"sazava/storage"
	"sazava/storage/tier"
)

// Parts are what the handlers call. They stay the caller's to close.
type Parts struct {
	// Static holds the settings given at the start, and Settings returns them with those changed since.
	Static   *settings.Server
	Settings func() *settings.Server

	Store       *storage.Store
	Etcd        *etcdnode.Node
	Controller  *controller.Controller
	Replicas    *replication.Manager
	Coordinator *coordinator.Coordinator
	Authorizer  *Authorizer
	Advertiser  *Advertiser
	// Tier, Registry and Metrics may be nil.
	Tier     *tier.Tier
	Registry *registry.Registry
	Metrics  *metrics.Metrics
	// Troubles returns what is wrong with the node.
	Troubles func() []trouble.Report
	// Posing notes each caller that is refused a request which only brokers may send.
	Posing *trouble.Event
	Logger zerolog.Logger
}

// A Server is the handlers of one broker.
type Server struct {
	Parts
	routes         map[int16]*Route
	ledger         *quota.Ledger
	produceReplies sync.Pool
	doubts         doubts
	// unprovenLog is sampled, since any client can cause its lines.
	unprovenLog zerolog.Logger
	// healthy is set once all that the settings declare exists.
	healthy atomic.Bool
}

// NewServer takes the cluster as it is before the broker joins, and whether the log directories are new.
func NewServer(parts Parts, cluster *metadata.Image, newDirectories bool) *Server {
	s := &Server{
		Parts: parts, routes: map[int16]*Route{}, ledger: newLedger(parts.Static),
		unprovenLog: parts.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Second}),
	}
	for _, r := range s.table() {
		s.routes[r.Key.Int16()] = &r
	}
	s.doubts.begin(cluster, newDirectories)
	return s
}

// APIs returns what is served, by key.
func (s *Server) APIs() map[int16]spec.API {
	apis := make(map[int16]spec.API, len(s.routes))
	for key, r := range s.routes {
		apis[key] = r.API
	}
	return apis
}

// Connect returns the handler of a new connection.
func (s *Server) Connect(call *protocol.Call) protocol.Handler {
	return &connection{server: s, call: call, meter: s.Metrics.Connect(call.Listener)}
}

// Apply takes each image before requests see it, on one goroutine.
func (s *Server) Apply(image *metadata.Image) { s.doubts.apply(image) }

// MarkHealthy lets health checks pass.
func (s *Server) MarkHealthy() { s.healthy.Store(true) }

func (s *Server) image() *metadata.Image { return s.Controller.Image() }
