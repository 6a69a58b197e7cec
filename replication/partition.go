package replication

import (
	"context"
	"time"

	"sazava/storage"
	"sazava/storage/producers"

	"sazava/internal/replicatypes"
	"sazava/internal/wake"
	"sazava/replication/partition"
)

// A Partition is this broker's replica of one partition. Unless a method says
// otherwise, a replica that does not lead answers NOT_LEADER_OR_FOLLOWER.
type Partition partition.Partition

func (p *Partition) replica() *partition.Partition { return (*partition.Partition)(p) }

// Append writes one batch. It waits for neither peers nor fsync: see Settled.
func (p *Partition) Append(w replicatypes.Write) (replicatypes.Receipt, error) {
	return p.replica().Append(w)
}

// Settled reports whether the receipt may be acknowledged. If it is too early to
// tell, s is notified once that may have changed. After an error the batch may
// or may not survive.
func (p *Partition) Settled(r replicatypes.Receipt, s wake.Signal) (done bool, err error) {
	return p.replica().Settled(r, s)
}

// Forget drops a signal that was given to Settled and is no longer listened to.
func (p *Partition) Forget(s wake.Signal) { p.replica().Forget(s) }

// BeginVerification returns the guard to append a transactional batch with, and
// whether its coordinator must confirm the transaction first.
func (p *Partition) BeginVerification(producerID int64, epoch int16, firstSequence int32, now time.Time) (guard producers.Guard, needed bool, err error) {
	return p.replica().BeginVerification(producerID, epoch, firstSequence, now)
}

// Producers returns the producers that the replica knows, in any role.
func (p *Partition) Producers() ([]producers.ProducerInfo, error) { return p.replica().Producers() }

// Offsets returns one snapshot of the log's offsets, in any role.
func (p *Partition) Offsets() storage.Offsets { return p.replica().Offsets() }

// ReadLocal overwrites buf with whole batches from offset on, committed or not:
// at least one, unless offset is the log's end.
func (p *Partition) ReadLocal(offset int64, maxBytes int, buf []byte, leaderEpoch int32) ([]byte, error) {
	return p.replica().ReadLocal(offset, maxBytes, buf, leaderEpoch)
}

// ListOffset answers a query by time, or for one end of the log.
func (p *Partition) ListOffset(q replicatypes.OffsetQuery) (replicatypes.ListedOffset, error) {
	return p.replica().ListOffset(q)
}

// EndOfEpoch returns the largest leader epoch not above epoch and where it ends,
// or -1 for both. leaderEpoch is the one that the caller takes to be current.
func (p *Partition) EndOfEpoch(leaderEpoch, epoch int32) (found int32, end int64, err error) {
	return p.replica().EndOfEpoch(leaderEpoch, epoch)
}

// DeleteRecords moves the log start to offset, where -1 is the high watermark,
// and returns that offset for AwaitDeletion.
func (p *Partition) DeleteRecords(offset int64) (int64, error) {
	return p.replica().DeleteRecords(offset)
}

// AwaitDeletion waits until the log of every live replica starts at offset or
// later, and returns the lowest start.
func (p *Partition) AwaitDeletion(ctx context.Context, offset int64) (int64, error) {
	return p.replica().AwaitDeletion(ctx, offset)
}
