package coordinator

import (
	"sync/atomic"
	"time"

	"sazava/coordinator/group"
	"sazava/coordinator/internal/markers"
	"sazava/coordinator/internal/relay"
	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/internal/metadata"
	"sazava/internal/trouble"
	"sazava/replication"
)

// A Coordinator is one broker's share of the groups and transactions.
type Coordinator struct {
	options  Options
	replicas *replication.Manager
	applied  atomic.Pointer[metadata.Image]
	// transactionBatchBytes is max.message.bytes of the transactions' topic.
	transactionBatchBytes atomic.Int64

	shares

	budget       *shard.Budget
	groups       *shard.Runtime[*group.Machine]
	transactions *shard.Runtime[*txn.Machine]
	markers      *markers.Sender
	claims       *relay.Relay[txn.Claim, []error]

	unreadyStreams trouble.Event
}

// New returns a Coordinator that serves nothing until Apply is called.
func New(opts Options, replicas *replication.Manager) *Coordinator {
	c := &Coordinator{options: opts, replicas: replicas, budget: shard.NewBudget(opts.HeapBytes)}
	c.applied.Store(&metadata.Image{})
	c.groups = newRuntime(c, metadata.OffsetsTopic, c.newGroupMachine, (*group.Machine).Hear)
	c.transactions = newRuntime(c, metadata.TransactionsTopic, c.newTransactionMachine, nil)
	c.startShares()
	c.claims = relay.New(opts.Peers, exchangeClaims, claimTimeout)
	c.markers = markers.NewSender(markers.Options{
		NodeID:     opts.NodeID,
		Image:      c.image,
		Current:    opts.CurrentImage,
		Peers:      opts.Peers,
		WriteLocal: c.writeMarker,
		Complete:   c.completeTransaction,
		Logger:     opts.Logger,
	})
	return c
}

func newRuntime[M shard.Machine](c *Coordinator, topic string, newMachine func(partition, leaderEpoch int32) M, hear func(M, shard.News, time.Time) shard.Decision) *shard.Runtime[M] {
	return shard.New(shard.Options[M]{
		NodeID: c.options.NodeID,
		OpenLog: func(partition, leaderEpoch int32) (shard.Log, error) {
			return c.openLog(metadata.TopicPartition{Topic: topic, Partition: partition}, leaderEpoch)
		},
		NewMachine:    newMachine,
		Hear:          hear,
		CommitTimeout: c.options.Settings().OffsetsCommitTimeout,
		Logger:        c.options.Logger.With().Str("topic", topic).Logger(),
	})
}

func (c *Coordinator) openLog(tp metadata.TopicPartition, leaderEpoch int32) (shard.Log, error) {
	partition, err := c.replicas.Partition(tp.Topic, tp.Partition)
	if err != nil {
		return nil, err
	}
	return shard.PartitionLog(partition, leaderEpoch, int(c.options.Settings().OffsetsLoadBufferSize)), nil
}

// Apply follows an image that replication has already applied. It waits for no shard, and so for no disk.
func (c *Coordinator) Apply(image *metadata.Image) {
	previous := c.applied.Swap(image)
	transactions := image.Topic(metadata.TransactionsTopic)
	if transactions != nil {
		c.transactionBatchBytes.Store(int64(c.options.Settings().Topic(transactions.Configs).MaxMessageBytes))
	}
	c.groups.Assign(image.Topic(metadata.OffsetsTopic))
	c.transactions.Assign(transactions)
	c.ShareStates.Apply(previous, image)
	c.groups.Tell(group.NewsOf(previous, image))
}

// ObserveMemory returns the last refusal for want of memory, for as long as that counts as trouble.
func (c *Coordinator) ObserveMemory(now time.Time) string { return c.budget.Refusals.Observe(now) }

// Close fails the calls that wait, and returns once all work has stopped.
func (c *Coordinator) Close() {
	c.Shares.Close()
	c.ShareStates.Close()
	c.transactions.Close()
	c.groups.Close()
	c.markers.Close()
	c.claims.Close()
}

func (c *Coordinator) image() *metadata.Image { return c.applied.Load() }
