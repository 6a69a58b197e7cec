package partition

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/protocol/records"
	"sazava/replication/replica"
	"sazava/storage"
)

// DebuggingReader is the replica id of tools that may read any replica.
const DebuggingReader = -2

// A Reader is who fetches.
type Reader struct {
	// ID is a broker's, or negative for a consumer.
	ID            int32
	BrokerEpoch   int64
	ReadCommitted bool
	LeaderOnly    bool
	// Rack, unless empty, asks for a follower in it that has the Listener.
	Rack, Listener string
}

// IsFollower reports whether the reader is another replica.
func (r *Reader) IsFollower() bool { return r.ID >= 0 }

// A Cursor is where a Reader stands in one partition.
type Cursor struct {
	LeaderEpoch, LastEpoch int32
	Offset                 int64
	// Start and Cleaned describe a follower's own log.
	Start, Cleaned int64
	// Refused is a follower that could not use what it was last sent, from RefusedAt on.
	Refused   bool
	RefusedAt int64
}

// A View is what a Reader may have.
type View struct {
	// Limit is the offset below which it may read.
	Limit int64
	// Urgent asks for a reply at once, with no records.
	Urgent   bool
	Throttle Throttle
	epoch    int32
}

// Inspect fills in all of answer but its records, and sets the watch. For a
// request that is arriving, a follower's cursor is an acknowledgement.
func (p *Partition) Inspect(r *Reader, c *Cursor, arriving bool, w *Watch, answer *records.FetchedPartition, now time.Time) (View, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.admit(r, c.LeaderEpoch); err != nil {
		return View{}, err
	}
	if r.ID == MendingReader {
		return p.inspectForMending(c, answer)
	}
	offsets := p.log.Offsets()
	fork, diverges, err := replica.Locate(p.log, offsets.Start, offsets.End, c.LastEpoch, c.Offset)
	if (err != nil || diverges) && !p.core.Leads() && r.ID != DebuggingReader {
		return View{}, kerr.NotLeaderForPartition // only the leader may make a consumer give up its position
	}
	if err == nil && !diverges && arriving && r.IsFollower() {
		err = p.acknowledge(r, c, offsets.Start, now)
		offsets = p.log.Offsets()
	}
	if err == nil && !diverges && r.IsFollower() {
		err = p.redirectFollower(r, c, offsets, answer)
	}
	answer.HighWatermark, answer.LastStableOffset, answer.LogStartOffset = offsets.HighWatermark, offsets.LastStable, offsets.Start
	view := View{Limit: offsets.HighWatermark, epoch: p.core.State().LeaderEpoch}
	switch {
	case err != nil:
		return View{}, err
	case diverges:
		answer.DivergingEpoch, answer.DivergingEndOffset = fork.Epoch, fork.End
		view.Urgent = true
	case r.IsFollower():
		answer.RemovalBound = p.removalBound
		view.Limit, view.Urgent = offsets.End, p.core.AwaitsFetch(r.ID)
		view.Throttle = p.throttle(p.config.LeaderThrottledReplicas, r.ID)
		p.followers.add(w)
	default:
		if r.ReadCommitted {
			view.Limit, answer.Aborted = offsets.LastStable, []records.AbortedTransaction{}
		}
		if r.Rack != "" && p.core.Leads() && !p.mayBeOffloaded(c.Offset, offsets) {
			if near, ok := p.core.NearFollower(r.Rack, r.Listener, c.Offset); ok {
				answer.PreferredReadReplica, view.Urgent = near, true
			}
		}
		p.consumers.add(w)
	}
	return view, nil
}

func (p *Partition) admit(r *Reader, epoch int32) error {
	switch {
	case r.IsFollower():
		return p.core.CheckFollower(epoch, r.ID, r.BrokerEpoch)
	case r.ID == DebuggingReader || r.ID == MendingReader:
		return p.core.CheckEpoch(epoch)
	case r.LeaderOnly:
		return p.core.CheckLeader(epoch)
	}
	return p.core.CheckConsumer(epoch)
}

func (p *Partition) acknowledge(r *Reader, c *Cursor, start int64, now time.Time) error {
	fetch := replica.Fetch{Broker: r.ID, BrokerEpoch: r.BrokerEpoch, Start: c.Start, End: c.Offset, Cleaned: c.Cleaned}
	if p.core.Unverifiable(fetch, start) {
		return kerr.OffsetOutOfRange
	}
	if p.core.Fetched(fetch, now) {
		p.wakeWaiters(everyone)
	}
	if c.Refused {
		p.log.Suspect(c.RefusedAt)
	}
	if p.config.Compact {
		p.boundRemoval()
	}
	p.react(now)
	return nil
}

// Read adds to answer the records from offset on. It reports whether the view holds more.
// It never waits for the object store: it adds nothing, and the watch that Inspect set fires when the download ends.
func (p *Partition) Read(r *Reader, offset int64, view View, maxBytes int, atLeastOne bool, answer *records.FetchedPartition) (more bool, err error) {
	var read storage.Read
	switch {
	case r.IsFollower():
		read, err = p.log.Read(offset, view.Limit, maxBytes, atLeastOne)
	case r.ID == MendingReader:
		read, err = p.log.Read(answer.LogStartOffset, view.Limit, maxBytes, atLeastOne)
	default:
		var aborted []records.AbortedTransaction
		if read, aborted, err = p.readFromDisk(r, offset, view, maxBytes, atLeastOne); errors.Is(err, storage.ErrOffloaded) {
			read, aborted, err = p.readOffloaded(r, offset, view, maxBytes, atLeastOne)
		}
		if len(aborted) > 0 {
			answer.Aborted = aborted
		}
	}
	if err = p.checkEpochAfterRead(view.epoch, err); err != nil {
		read.Region.Release()
		return false, err
	}
	answer.Records = read.Region
	return read.More, nil
}

func (p *Partition) readFromDisk(r *Reader, offset int64, view View, maxBytes int, atLeastOne bool) (storage.Read, []records.AbortedTransaction, error) {
	read, err := p.log.ReadForConsumer(offset, view.Limit, maxBytes, atLeastOne)
	if err != nil || !r.ReadCommitted || read.Region.Size == 0 {
		return read, nil, err
	}
	aborted, err := p.log.Aborted(offset, read.Next)
	if err != nil {
		read.Region.Release()
		return storage.Read{}, nil, err
	}
	return read, aborted, nil
}

// checkEpochAfterRead judges a read that was made under no lock. If the epoch has changed
// meanwhile, the log may have been cut and filled with other records.
func (p *Partition) checkEpochAfterRead(epoch int32, readErr error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if readErr != nil && !p.closed {
		p.checkHealth()
	}
	if p.closed || p.core.State().LeaderEpoch != epoch {
		return kerr.NotLeaderForPartition
	}
	return coded(readErr)
}

// ReadLocal returns in buf whole batches from offset on, committed or not, and
// none at the log's end. It waits for those that are only in the object store.
func (p *Partition) ReadLocal(offset int64, maxBytes int, buf []byte, leaderEpoch int32) ([]byte, error) {
	epoch, err := p.leaderEpoch(leaderEpoch)
	if err != nil {
		return nil, err
	}
	if offset <= p.log.Offsets().Start { // A coordinator builds its state on what it loads, so nothing goes unchecked.
		p.log.Distrust()
	}
	read, err := p.log.Read(offset, p.log.Offsets().End, maxBytes, true)
	if err == nil {
		buf, err = read.Region.AppendTo(buf[:0])
		read.Region.Release()
	} else if errors.Is(err, storage.ErrOffloaded) {
		buf, err = p.download(offset, epoch)
	}
	return buf, p.checkEpochAfterRead(epoch, err)
}
