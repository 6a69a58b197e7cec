package coordinator

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/shard"
	"sazava/coordinator/share"
	"sazava/coordinator/share/store"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// shares is a broker's part in the share groups, beside their members.
type shares struct {
	// ShareStates keeps delivery state, and Shares hands out the records of the partitions that this broker leads.
	ShareStates *store.Store
	Shares      *share.Server

	jobsMu sync.Mutex
	// jobs has, for each group with a job under way, a channel that is closed when that ends.
	jobs map[string]chan struct{}
}

func (c *Coordinator) startShares() {
	o := &c.options
	c.jobs = map[string]chan struct{}{}
	c.ShareStates = store.New(store.Options{
		NodeID: o.NodeID, Settings: o.Settings, Image: c.image, Peers: o.Peers, Budget: c.budget, Prune: c.pruneShareStates,
		OpenLog: func(partition, leaderEpoch int32) (shard.Log, error) {
			return c.openLog(metadata.TopicPartition{Topic: metadata.ShareStateTopic, Partition: partition}, leaderEpoch)
		},
		Logger: o.Logger.With().Str("topic", metadata.ShareStateTopic).Logger(),
	})
	c.Shares = share.NewServer(share.Options{
		NodeID: o.NodeID, Settings: o.Settings, Image: c.image, Replica: c.replicas.Partition, Store: c.ShareStates, Peers: o.Peers,
		CreateTopic: o.CreateTopic, Budget: c.budget, Logger: o.Logger,
	})
}

func (c *Coordinator) pruneShareStates(index int32, below int64) error {
	replica, err := c.replicas.Partition(metadata.ShareStateTopic, index)
	if err == nil {
		_, err = replica.DeleteRecords(below)
	}
	return err
}

// lockShareGroup has a group's jobs run one at a time, so that a deletion cannot overtake the state that follows it.
func (s *shares) lockShareGroup(ctx context.Context, id string) (unlock func(), err error) {
	own := make(chan struct{})
	for {
		s.jobsMu.Lock()
		running := s.jobs[id]
		if running == nil {
			s.jobs[id] = own
		}
		s.jobsMu.Unlock()
		if running == nil {
			return func() {
				s.jobsMu.Lock()
				defer s.jobsMu.Unlock()
				delete(s.jobs, id)
				close(own)
			}, nil
		}
		select {
		case <-running:
		case <-ctx.Done():
			return nil, kafkaerr.New(kerr.CoordinatorLoadInProgress, "the share group's states are being changed")
		}
	}
}
