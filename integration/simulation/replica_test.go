package simulation

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/controller/registration"
	"sazava/coordinator/group"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/protocol/records"
	"sazava/replication/partition"
)

// apply hands an image to the replicas, and then to the coordinators.
func (p *process) apply(image *metadata.Image) {
	previous := p.applied
	p.applied = image
	if own := p.ownIn(image); own != nil {
		p.epoch, p.highestEpoch = own.Epoch, own.Epoch
	}
	if registration.Superseded(image, p.id, p.history.Process) {
		return
	}
	if p.tier != nil {
		p.tier.Apply(image)
	}
	p.replicas.Apply(image, p.epoch)
	p.groups.assign()
	p.transactions.assign()
	p.groups.Tell(group.NewsOf(previous, image))
}

// replica returns nil unless the broker has that partition of that very topic open.
func (p *process) replica(part int) *partition.Partition {
	name := nameOf(part)
	if r, err := p.replicas.ByName(name.Topic, name.Partition); err == nil && r.TopicID == idOf(part) {
		return r
	}
	return nil
}

// actsOnStored reports whether the broker's replica has the state that etcd has.
func (n *node) actsOnStored(part int) bool {
	p := n.process
	return p != nil && p.replica(part) != nil && stateIn(p.applied, part) == n.w.state(part)
}

// review starts to fetch afresh. A reply to the fetch that is out still counts,
// if the partition takes it, so two loops never run against one leader.
func (p *process) review(changed *partition.Partition, leader int32, urgent bool) {
	if urgent {
		part := partOf(changed.TopicID, changed.Name.Partition)
		p.fetchers[part]++
		f := &fetcher{changed, p, part, leader, p.fetchers[part]}
		p.Go(func() { f.fetch(0) })
	}
}

// A fetcher is one fetch loop of a replica.
type fetcher struct {
	*partition.Partition
	p      *process
	part   int
	leader int32
	number int
}

// An answer is a leader's reply to a fetch.
type answer struct {
	*kmsg.FetchResponseTopicPartition
	part    int
	at      partition.Position
	leaders entries
}

func (a answer) String() string {
	return fmt.Sprintf("%v at %d of epoch %d with %d bytes, watermark %d, fork %d, code %d",
		nameOf(a.part), a.at.End, a.at.LastEpoch, len(a.RecordBatches), a.HighWatermark, a.DivergingEpoch.EndOffset, a.ErrorCode)
}

func (r *fetcher) fetch(backoff time.Duration) {
	p, leader := r.p, r.leader
	if r.number != p.fetchers[r.part] {
		return
	}
	synced := wake.NewSignal()
	at, err := r.Position(leader, synced)
	if err == partition.ErrSyncing { //nolint:errorlint // it is never wrapped
		p.when(notified(synced), func() { r.fetch(0) })
	}
	if err != nil {
		return
	}
	reader := partition.Reader{ID: p.id, BrokerEpoch: p.epoch}
	call(p.w, request{"fetch", p, leader, fetchWait + callTimeout}, func(server *process, reply func(answer, error)) {
		server.serveFetch(r.part, reader, at, reply)
	}, func(a answer, err error) {
		if l := p.logs[r.part]; err == nil && l != nil {
			l.leaders = a.leaders
		}
		if err == nil {
			err = r.Replicate(leader, at, a.FetchResponseTopicPartition, p.Now())
		}
		if err == nil {
			r.fetch(0)
			return
		}
		backoff = min(max(2*backoff, 4*ms), 200*ms)
		p.w.after(backoff, p, func() { r.fetch(backoff) })
	})
}

func notified(s wake.Signal) func() bool {
	return func() bool {
		if len(s) == 0 {
			return false
		}
		<-s
		return true
	}
}

// A parkedFetch waits for records.
type parkedFetch struct {
	partition.Watch
	woken, due bool
}

func (f *parkedFetch) Changed(urgent bool) { f.woken = f.woken || urgent }

func (p *process) serveFetch(part int, reader partition.Reader, at partition.Position, reply func(answer, error)) {
	r := p.replica(part)
	if r == nil {
		response := kmsg.NewFetchResponseTopicPartition()
		response.ErrorCode = kerr.NotLeaderForPartition.Code
		reply(answer{&response, part, at, nil}, nil)
		return
	}
	cursor := partition.Cursor{LeaderEpoch: at.LeaderEpoch, LastEpoch: at.LastEpoch, Offset: at.End, Start: at.Start}
	f := new(parkedFetch)
	f.Watcher = f
	var look func(arriving bool)
	look = func(arriving bool) {
		found := records.NewFetchedPartition(r.Name.Topic, r.TopicID, r.Name.Partition)
		view, err := r.Inspect(&reader, &cursor, arriving, &f.Watch, &found, p.Now())
		if err == nil && !view.Urgent {
			if view.Limit <= at.End && !f.due {
				if f.woken = false; arriving {
					p.w.after(fetchWait, p, func() { f.due = true })
				}
				p.when(func() bool { return f.woken || f.due }, func() { look(false) })
				return
			}
			_, err = r.Read(&reader, at.End, view, 64<<p.w.rand.IntN(7), true, &found)
		}
		r.Unwatch(&f.Watch)
		response := kmsg.NewFetchResponseTopicPartition()
		response.ErrorCode, response.HighWatermark, response.LogStartOffset = kafkaerr.Code(err), found.HighWatermark, found.LogStartOffset
		response.DivergingEpoch.Epoch, response.DivergingEpoch.EndOffset = found.DivergingEpoch, found.DivergingEndOffset
		response.RecordBatches, _ = found.Records.Source.(source)
		reply(answer{&response, part, at, p.held(part)}, nil)
	}
	look(true)
}

// append writes a batch, and replies with its offset once that may be acknowledged.
func (p *process) append(r *partition.Partition, w partition.Write, reply func(int64, error)) {
	if r == nil {
		reply(-1, kerr.NotLeaderForPartition)
		return
	}
	w.LeaderEpoch, w.Now = partition.AnyEpoch, p.Now()
	receipt, err := r.Append(w)
	if err != nil {
		reply(-1, err)
		return
	}
	changed := wake.NewSignal()
	var look func()
	look = func() {
		if done, err := r.Settled(receipt, changed); done || err != nil {
			reply(receipt.BaseOffset, err)
		} else {
			p.when(notified(changed), look)
		}
	}
	look()
}
