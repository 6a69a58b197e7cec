package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sazava/adopt"
	"sazava/broker/internal/api"
	"sazava/broker/internal/declared"
	"sazava/broker/internal/logins"
	"sazava/broker/internal/peers"
	"sazava/controller"
	"sazava/controller/keys"
	"sazava/controller/moves"
	"sazava/controller/registration"
	"sazava/coordinator"
	"sazava/internal/etcdnode"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/version"
	"sazava/replication"
	"sazava/storage"
)

// start takes all that can be refused before it writes anything.
func (b *Broker) start(ctx context.Context, variablePrefix string) (err error) {
	began := time.Now()
	if b.logins, err = logins.Load(b.static, func() string { return b.image().StoreID }, b.log); err != nil {
		return err
	}
	if _, err := adopt.Run(ctx, adoptionOptions(b.static, b.log)); err != nil {
		return err
	}
	b.store, err = openStore(b.static, func() *settings.Storage { return &b.settings().Storage }, b.log)
	if err != nil {
		return err
	}
	b.closers = append(b.closers, b.store.Close)
	if err := b.listen(ctx); err != nil {
		return err
	}
	if b.advertiser, err = api.NewAdvertiser(b.static, b.advertised(), variablePrefix, b.log); err != nil {
		return err
	}
	b.watchTroubles()
	if err := b.serveHTTP(); err != nil {
		return err
	}
	if err := checkMetadataPlace(b.static); err != nil {
		return err
	}
	if err := b.openTier(ctx); err != nil {
		return err
	}
	if err := b.startEtcd(ctx); err != nil {
		return err
	}
	if b.static.IsBroker {
		err = b.startBroker(ctx)
	} else {
		err = declared.SeedUsers(ctx, controller.Options{Client: b.etcd.Client(), OrdersProgress: b.etcd.OrdersProgress, Settings: b.static, Logger: b.log})
	}
	if err != nil {
		return err
	}
	b.expireWayBack()
	b.markServing()
	b.announce(time.Since(began))
	return nil
}

func (b *Broker) startEtcd(ctx context.Context) (err error) {
	options := etcdOptions(b.static, b.store.Identity())
	options.Logger, options.Refused = b.log, &b.troubles.RefusedAtController
	if b.directory != nil {
		options.Discover = b.directory.Voters
	}
	if b.etcd, err = etcdnode.Start(ctx, options); err != nil {
		return err
	}
	if b.directory != nil {
		b.directory.Establish()
	}
	b.closers = append(b.closers, b.etcd.Close)
	b.watchFailure(b.etcd.Failed())
	b.troubles.Etcd.Store(b.etcd)
	if b.static.IsController {
		b.runUntilClose(func(ctx context.Context) {
			if err := controller.FollowLevel(ctx, b.etcd.Client(), b.static, b.log, b.recordCluster); err != nil {
				b.fail(err)
			}
		})
	}
	return nil
}

// recordCluster also gives a controller a meta.properties beside its metadata, where Kafka's tool for adding it looks.
func (b *Broker) recordCluster(cluster keys.Cluster) error {
	err := b.etcd.RecordLevel(cluster.Level)
	switch {
	case err != nil, len(b.static.Voters) == 0:
		return err
	case !b.store.Has(b.static.MetadataLogDir):
		return storage.Claim(b.static.MetadataLogDir, b.static.NodeID, cluster.ClusterID, cluster.StoreID)
	case !b.static.IsBroker:
		return b.store.Claim(cluster.ClusterID, cluster.StoreID)
	}
	return nil
}

// checkMetadataPlace keeps a node from founding an empty store because another
// directory has come first in log.dirs.
func checkMetadataPlace(s *settings.Server) error {
	holdsMetadata := func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, metadataFolder))
		return err == nil
	}
	i := slices.IndexFunc(s.LogDirs, holdsMetadata)
	if i < 0 || !s.IsController || len(s.EtcdEndpoints) > 0 || holdsMetadata(s.MetadataLogDir) {
		return nil
	}
	return fmt.Errorf("the metadata is in %[1]q, not in %[2]q: set metadata.log.dir to %[1]q, or move its %[3]s folder",
		s.LogDirs[i], s.MetadataLogDir, metadataFolder)
}

func (b *Broker) startBroker(ctx context.Context) (err error) {
	b.peers = &peers.Dialer{Static: b.static, Logins: b.logins}
	b.controller, err = controller.Open(ctx, controller.Options{
		RecordRevision: b.store.RecordRevision,
		Sizes:          func(ctx context.Context) (moves.Usage, bool) { return b.peers.Sizes(ctx, b.store.DescribeDirs()) },
		Client:         b.etcd.Client(), OrdersProgress: b.etcd.OrdersProgress, Settings: b.static, Peers: b.peers, Logger: b.log,
	})
	if err != nil {
		return err
	}
	b.peers.Controller = b.controller
	identity, cluster := b.store.Identity(), b.controller.Latest()
	if err = b.controller.CheckDirectory(identity.StoreID, identity.ClusterID, identity.HighestBrokerEpoch, identity.Revision); err == nil {
		err = b.store.Bind(cluster.ClusterID, cluster.StoreID)
	}
	if err == nil {
		err = b.store.KeepStrays(cluster, b.controller.RestoredAt())
	}
	if err != nil {
		return errors.Join(err, b.controller.Close())
	}
	b.startPartitions()
	b.startRegistry()
	b.api = api.NewServer(api.Parts{
		Static: b.static, Settings: b.settings, Store: b.store, Etcd: b.etcd, Controller: b.controller, Replicas: b.replicas,
		Coordinator: b.coordinator, Authorizer: b.authorizer, Advertiser: b.advertiser, Registry: b.schemas.registry, Tier: b.tier,
		Metrics: b.monitor.metrics, Troubles: b.monitor.board.Reports, Posing: &b.troubles.Posing, Logger: b.log,
	}, cluster, identity.ClusterID == "")
	b.troubles.Parts = b.api.Parts
	// The controller stops before them, so that no image is applied to what has closed.
	b.closers = append(b.closers, b.controller.Close)
	b.watchFailure(b.controller.Failed())
	b.watchFailure(b.store.Failed())

	err = b.controller.Join(ctx, registration.Broker{
		Endpoints: b.endpoints(), Rack: b.static.Rack, IgnoresCase: b.store.IgnoresCase(), Apply: b.apply, Version: version.String(),
		DirectoryID: identity.DirectoryID, CleanStop: identity.CleanStop, HighestBrokerEpoch: identity.HighestBrokerEpoch,
	})
	if err != nil {
		return err
	}
	if err := b.recordAdmission(); err != nil {
		return err
	}
	b.runTier()
	return b.declareAndServe(ctx)
}

func (b *Broker) declareAndServe(ctx context.Context) error {
	declarer := declared.Declarer{
		Static: b.static, Controller: b.controller, Replicas: b.replicas, StoreACLs: b.api.StoreACLs, Failed: b.failed, Logger: b.log,
	}
	if err := declarer.BeforeServing(ctx); err != nil {
		return err
	}
	b.serve()
	// The connections that a stop closes must not count as failed deliveries.
	b.onClose(b.coordinator.Shares.Close)
	if b.static.ControlledShutdownEnable {
		b.onClose(b.handOver)
	}
	if err := declarer.AwaitTopics(ctx); err != nil {
		return err
	}
	b.api.MarkHealthy()
	return nil
}

// recordAdmission waits for the disks before the broker serves, so that apply never has to.
func (b *Broker) recordAdmission() error {
	var epoch int64
	if own := b.image().Broker(b.static.NodeID); own != nil {
		epoch = own.Epoch
	}
	return b.store.RecordBrokerEpoch(epoch)
}

func (b *Broker) startPartitions() {
	b.authorizer = api.NewAuthorizer(b.static, b.log)
	b.replicas = replication.New(replication.Options{
		NodeID: b.static.NodeID, Peers: b.peers, Propose: b.controller.Propose, Tier: b.tier, Logger: b.log,
		Settings: func() *settings.Replication { return &b.settings().Replication },
		CatchUp: func(ctx context.Context) error {
			_, err := b.controller.Current(ctx)
			return err
		},
	}, b.store)
	b.onClose(b.replicas.Close)
	b.coordinator = coordinator.New(coordinator.Options{
		NodeID: b.static.NodeID, Peers: b.peers, HeapBytes: heapLimit(), Logger: b.log,
		Settings:       func() *settings.Coordinator { return &b.settings().Coordinator },
		NextProducerID: b.controller.NextProducerID, CurrentImage: b.controller.Current, MayDescribe: b.authorizer.MemberMayDescribe,
		EnsureTopic: b.ensureInternalTopic, CreateTopic: b.createDeadLetterTopic,
		Watermarks: func(ctx context.Context, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64 {
			return b.peers.Watermarks(ctx, b.replicas, leader, partitions)
		},
	}, b.replicas)
	b.onClose(b.coordinator.Close)
}

// ensureInternalTopic creates a coordinators' topic, and notes why if it cannot.
func (b *Broker) ensureInternalTopic(ctx context.Context, name string) error {
	err := b.controller.EnsureTopics(ctx, []string{name})[0]
	if err != nil {
		b.troubles.NoteUncreated(name, err)
	}
	return err
}

// apply passes an image down, before requests see it. Nothing here may wait for a disk.
func (b *Broker) apply(image *metadata.Image, brokerEpoch int64) {
	b.store.RecordLevel(image.Level())
	b.store.NoteBrokerEpoch(brokerEpoch)
	defaults, own := image.ClusterConfigs(), image.BrokerConfigs(b.static.NodeID)
	if !maps.Equal(defaults, b.applied.defaults) || !maps.Equal(own, b.applied.own) {
		b.effective.Store(b.static.WithDynamic(defaults, own))
		b.reconfigured.Notify()
	}
	b.applied = applied{defaults, own}
	if err := b.authorizer.Apply(image); err != nil {
		b.fail(err)
	}
	b.logins.Apply(image)
	b.api.Apply(image)
	b.replicas.Apply(image, brokerEpoch)
	b.coordinator.Apply(image)
	b.monitor.metrics.Observe(image)
}

// applied is what the last image held for this broker.
type applied struct {
	defaults, own map[string]string
}

func (b *Broker) handOver() {
	if err := b.controller.Handover(context.Background()); err != nil {
		b.log.Warn().Err(err).Msg("stopping without handing leadership over")
	}
}

func (b *Broker) announce(took time.Duration) {
	var listeners []string
	for _, l := range b.listeners {
		listeners = append(listeners, l.advertised.Name+"://"+l.advertised.Address())
	}
	if l := b.static.AdvertisedControllerListener; l != nil && !b.static.IsBroker {
		listeners = append(listeners, l.Name+"://"+l.Address())
	}
	line := b.log.Info()
	if address := b.HTTPAddr(); address != "" {
		line.Str("http", "http://"+address)
	}
	if b.schemas.address != "" {
		line.Str("registry", b.RegistryURL())
	}
	line.Str("version", version.String()).Int32("node", b.static.NodeID).Strs("listeners", listeners).Strs("data", b.static.LogDirs).
		Stringer("took", took.Round(time.Millisecond)).Msg("ready")
}

func (b *Broker) onClose(undo func()) {
	b.closers = append(b.closers, func() error { undo(); return nil })
}

// runUntilClose starts a goroutine that Close cancels and waits for.
func (b *Broker) runUntilClose(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	b.onClose(func() {
		cancel()
		running.Wait()
	})
}

func (b *Broker) watchFailure(failed <-chan error) {
	b.runUntilClose(func(ctx context.Context) {
		select {
		case err := <-failed:
			b.fail(err)
		case <-ctx.Done():
		}
	})
}

// fail keeps the first reason only.
func (b *Broker) fail(err error) {
	select {
	case b.failed <- err:
	default:
	}
}
