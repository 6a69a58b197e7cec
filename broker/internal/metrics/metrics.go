package metrics

import (
	"context"
	"iter"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"sazava/coordinator/group"
	"sazava/coordinator/share"
	"sazava/internal/etcdnode"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/registry"
	"sazava/replication/partition"
	"sazava/storage"
	"sazava/storage/journal"
	"sazava/storage/tier"
)

const (
	concurrentScrapesMax = 4
	// other labels the sum of what has no series of its own. No topic can have that name.
	other = "(other)"
)

// Options configure Metrics.
type Options struct {
	NodeID int32
	// Names lets topics and groups be named in labels.
	Names bool
	Ready func(context.Context) error
	// Troubles yields every condition's name, and whether it holds.
	Troubles iter.Seq2[string, bool]
	// Certificates yields when each of the node's certificates ends, by listener.
	Certificates iter.Seq2[string, time.Time]
	// Etcd returns nil until the node has it.
	Etcd func() *etcdnode.Node
}

// Broker is what a scrape asks of a broker that serves.
type Broker struct {
	Image    func() *metadata.Image
	Settings func() *settings.Server
	Dirs     func() []storage.DirInfo
	// TakeTraffic yields what each replica has carried since the last call.
	TakeTraffic func(yield func(topic string, traffic partition.Traffic))
	// Damage returns how many damaged stretches of logs were mended, and how many set aside.
	Damage                func() (mended, setAside int64)
	Journal               func() journal.Stats
	Cleaner               func() storage.CleanerStats
	FailedLogins, Denials func() int64
	Registry              *registry.Registry // nil if it is switched off
	FollowerLags          func() map[int32]int64
	// Tier is nil without an object store.
	Tier   *tier.Tier
	Tiered iter.Seq[*tier.Replica]
	// Transactions returns how many are open, and the age of the oldest.
	Transactions func(context.Context) (int, time.Duration)
	// Groups returns those that this broker coordinates.
	Groups func(context.Context) ([]group.Summary, error)
	Shares func() share.Stats
	// Watermarks returns the high watermarks that a leader gives before ctx ends.
	Watermarks func(ctx context.Context, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64
}

// Metrics is one node's figures. A nil *Metrics counts nothing.
type Metrics struct {
	options Options
	broker  atomic.Pointer[Broker]

	requests requests
	refusals refusals
	changes  changes
	topics   topics
	groups   groups
}

// New returns the metrics of a node that does not serve yet.
func New(options Options) *Metrics { return &Metrics{options: options} }

// Watch adds the figures of a broker that has begun to serve.
func (m *Metrics) Watch(b Broker) {
	if m != nil {
		m.broker.Store(&b)
	}
}

// Handler serves scrapes.
func (m *Metrics) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector(m.collect))
	// A gzip or zstd writer takes more memory than a scrape saves.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: concurrentScrapesMax, DisableCompression: true})
}

// scrapePatience bounds a scrape's wait for coordinators and other brokers.
const scrapePatience = 2 * time.Second

func (m *Metrics) collect(out sink) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	out.gauge("ready", "1 while the node is a working member of its cluster.").set(oneIf(m.options.Ready(ctx) == nil))
	troubles := out.gauge("trouble", "1 while the node is in that trouble.", "condition")
	for name, holds := range m.options.Troubles {
		troubles.set(oneIf(holds), name)
	}
	m.collectNode(out)
	b := m.broker.Load()
	if b == nil {
		return
	}
	image, dirs := b.Image(), b.Dirs()
	m.requests.collect(out)
	m.refusals.collect(out, b)
	m.changes.collect(out)
	collectWork(ctx, out, b)
	collectShares(out, b.Shares())
	collectCluster(out, image, b.Settings(), m.options.NodeID)
	collectDirs(out, dirs)
	mended, setAside := b.Damage()
	damage := out.counter("log_damage_total", "Damaged stretches of logs that were mended from a sound copy, or set aside for lack of one.", "outcome")
	damage.set(mended, "mended")
	damage.set(setAside, "set_aside")
	collectJournal(out, b.Journal())
	if b.Registry != nil {
		collectRegistry(out, b.Registry.Stats())
	}
	collectTier(out, b, m.options.Names)
	m.topics.collect(out, b, image, dirs, m.options.Names)
	m.groups.collect(ctx, out, b, m.options.Names)
}

// A collector declares its metrics as it collects them.
type collector func(sink)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

type sink chan<- prometheus.Metric

// A family is the series of one metric.
type family struct {
	out  sink
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func describe(name, help string, labels []string) *prometheus.Desc {
	return prometheus.NewDesc("sazava_"+name, help, labels, nil)
}

func (s sink) gauge(name, help string, labels ...string) family {
	return family{s, describe(name, help, labels), prometheus.GaugeValue}
}

func (s sink) counter(name, help string, labels ...string) family {
	return family{s, describe(name, help, labels), prometheus.CounterValue}
}

func (f family) set(value int64, labels ...string) { f.setFloat(float64(value), labels...) }

func (f family) setFloat(value float64, labels ...string) {
	for i, label := range labels {
		labels[i] = strings.ToValidUTF8(label, "?") // or the library panics
	}
	f.out <- prometheus.MustNewConstMetric(f.desc, f.kind, value, labels...)
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func collectDirs(out sink, dirs []storage.DirInfo) {
	failed := out.gauge("log_dir_failed", "1 if the log directory has failed.", "dir")
	capacity := out.gauge("log_dir_capacity_bytes", "Size of the log directory's file system.", "dir")
	free := out.gauge("log_dir_free_bytes", "Usable space on the log directory's file system.", "dir")
	for _, dir := range dirs {
		failed.set(oneIf(dir.Err != nil), dir.Path)
		if dir.Err == nil {
			capacity.set(dir.TotalBytes, dir.Path)
			free.set(dir.UsableBytes, dir.Path)
		}
	}
}
