package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/internal/store"
	"sazava/controller/keys"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

const (
	// levelCheckInterval paces the work below, which ends once the cluster is at the newest level.
	levelCheckInterval = 250 * time.Millisecond
	// voterLeaseSeconds is how long a voter's word on its release outlives its process.
	voterLeaseSeconds = 3
)

// raiseLevel returns once the cluster is at the newest level. While this broker
// is the controller, it raises the level as far as every known node allows.
func (c *Controller) raiseLevel() {
	for c.Latest().Level() < metadata.NewestLevel {
		if err := c.tryToRaiseLevel(); err != nil && c.life.Err() == nil {
			c.waitingLog.Warn().Err(err).Msg("cannot raise the cluster's level")
		}
		if wake.Sleep(c.life, levelCheckInterval) != nil {
			return
		}
	}
}

// tryToRaiseLevel needs no guard against a node that goes back to an older
// release meanwhile: such a node stops when it reads the new level.
func (c *Controller) tryToRaiseLevel() error {
	now := c.store.Snapshot()
	image, level := now.Image, now.Image.ReadableLevel()
	if c.member.Own(image) == nil || image.ControllerID() != c.static.NodeID || level <= image.Level() {
		return nil
	}
	ctx, cancel := c.bound(c.life, etcdTimeout)
	defer cancel()
	voters, err := c.votersLevel(ctx)
	if level = min(level, voters); err != nil || level <= image.Level() {
		return err
	}
	cluster := keys.Cluster{ClusterID: image.ClusterID, StoreID: image.StoreID, Level: level, RevisionOffset: now.RevisionOffset}
	raised, err := c.store.Commit(ctx, store.Steady, keys.Txn{
		Guards: []keys.Guard{{Key: keys.ClusterKey, Revision: now.Cluster}},
		Ops:    []keys.Op{{Key: keys.ClusterKey, Value: cluster.Value()}},
	})
	if raised {
		c.log.Info().Int16("cluster_level", int16(level)).Msg("raised the cluster's level; older releases can no longer join")
	}
	return err
}

// votersLevel returns the highest level that all voters can run at. Some may have no
// registration, being only controllers. One that says nothing is down, or of Level1.
func (c *Controller) votersLevel(ctx context.Context) (metadata.Level, error) {
	if len(c.static.Voters) == 0 {
		return metadata.NewestLevel, nil
	}
	// A broker's settings may name only some of the voters.
	members, err := c.client.MemberList(ctx)
	if err != nil {
		return metadata.Level1, err
	}
	stated, err := c.client.Get(ctx, c.static.EtcdPrefix+keys.VotersPrefix, clientv3.WithPrefix())
	if err != nil || len(stated.Kvs) < max(len(members.Members), len(c.static.Voters)) {
		return metadata.Level1, err
	}
	lowest := metadata.NewestLevel
	for _, kv := range stated.Kvs {
		level, err := keys.VoterLevel(kv.Value)
		if err != nil {
			return metadata.Level1, err
		}
		lowest = min(lowest, level)
	}
	return lowest, nil
}

// FollowLevel is a voter's part in an upgrade. It tells the cluster what this release can read,
// and passes the cluster's identity and level to record. It returns nil once that is the newest or ctx
// has ended, and an error if the cluster is beyond this release.
func FollowLevel(ctx context.Context, client *clientv3.Client, s *settings.Server, log zerolog.Logger, record func(keys.Cluster) error) error {
	v := voter{client: client, settings: s}
	log = log.Sample(&zerolog.BurstSampler{Burst: 1, Period: waitingLogPeriod})
	for {
		cluster, err := v.exchangeLevels(ctx)
		if tooNew := cluster.Level.Check(); tooNew != nil {
			return tooNew
		}
		if err == nil && cluster.StoreID != "" {
			err = record(cluster)
		}
		if err == nil && cluster.Level == metadata.NewestLevel {
			return nil
		}
		if err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("cannot follow the cluster's level")
		}
		if wake.Sleep(ctx, levelCheckInterval) != nil {
			return nil
		}
	}
}

type voter struct {
	client   *clientv3.Client
	settings *settings.Server
	lease    clientv3.LeaseID
}

// stateLevel hangs the key on a lease, because an older release that takes this one's place would not remove it.
func (v *voter) stateLevel(ctx context.Context) error {
	if v.lease != clientv3.NoLease {
		if _, err := v.client.KeepAliveOnce(ctx, v.lease); err == nil {
			return nil
		}
	}
	v.lease = clientv3.NoLease
	granted, err := v.client.Grant(ctx, voterLeaseSeconds)
	if err != nil {
		return err
	}
	key := v.settings.EtcdPrefix + keys.VoterKey(v.settings.NodeID)
	if _, err := v.client.Put(ctx, key, keys.Voter(metadata.NewestLevel), clientv3.WithLease(granted.ID)); err != nil {
		return err
	}
	v.lease = granted.ID
	return nil
}

// exchangeLevels returns the zero Cluster if no broker has named it yet.
func (v *voter) exchangeLevels(ctx context.Context) (keys.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	found, err := v.client.Get(ctx, v.settings.EtcdPrefix+keys.ClusterKey)
	if err != nil || len(found.Kvs) == 0 {
		return keys.Cluster{}, err
	}
	cluster, err := keys.ReadCluster(found.Kvs[0].Value)
	if err != nil || cluster.Level == metadata.NewestLevel || len(v.settings.Voters) == 0 {
		return cluster, err
	}
	if err := v.stateLevel(ctx); err != nil {
		return cluster, fmt.Errorf("state this voter's level: %w", err)
	}
	return cluster, nil
}
