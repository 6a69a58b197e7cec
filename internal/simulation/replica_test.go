package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/core/enrol"
	"sazava/internal/core/partition"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/records"
	"sazava/internal/replicatypes"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

// A replica is a partition and the fetcher that serves it.
type replica struct {
	*partition.Partition
	p      *process
	part   int
	state  *metadata.Partition
	config *settings.Topic
	// fetcher counts the fetch loops started, of which the last one goes on.
	fetcher int
}

// apply opens, deletes and assigns replicas, and then moves the coordinators.
func (p *process) apply(image *metadata.Image) {
	previous, previousEpoch := p.applied, p.epoch
	p.applied = image
	if own := p.ownIn(image); own != nil {
		p.epoch, p.highestEpoch = own.Epoch, own.Epoch
	}
	if enrol.Superseded(image, p.id, p.history.Process) {
		return
	}
	config := p.w.settingsIn(image).Topic(nil)
	for part, r := range p.replicas {
		state := stateIn(image, part)
		if state == nil || !slices.Contains(state.Replicas, p.id) {
			if r != nil {
				r.Close()
			}
			p.dropped[part] = p.dropped[part] || p.logs[part] != nil
			p.replicas[part], p.logs[part] = nil, nil
			continue
		}
		if r == nil {
			name := nameOf(part)
			r = &replica{Partition: partition.New(&p.host, name, image.Topic(name.Topic).ID, p.openLog(part)), p: p, part: part}
			r.DoubtLastEpoch(state)
			p.replicas[part] = r
		}
		if r.state != state || r.config != config {
			r.state, r.config = state, config
			r.Apply(state, config, lagMax)
			if p.logs[part].damaged {
				r.LogChanged()
			}
		}
	}
	if previous != nil && (p.epoch != previousEpoch || !slices.Equal(previous.Brokers(), image.Brokers())) {
		for _, r := range p.replicas {
			if r != nil {
				r.Rejudge()
			}
		}
	}
	p.groups.assign()
	p.transactions.assign()
}

// review starts to fetch afresh. A reply to the fetch that is out still counts,
// if the partition takes it, so two loops never run against one leader.
func (p *process) review(changed *partition.Partition, leader int32, urgent bool) {
	for _, r := range p.replicas {
		if urgent && r != nil && r.Partition == changed {
			r.fetcher++
			fetcher := r.fetcher
			p.Go(func() { r.fetch(leader, fetcher, 0) })
		}
	}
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

func (r *replica) fetch(leader int32, fetcher int, backoff time.Duration) {
	p := r.p
	if fetcher != r.fetcher {
		return
	}
	synced := wake.NewSignal()
	at, err := r.Position(leader, synced)
	if err == partition.ErrSyncing { //nolint:errorlint // it is never wrapped
		p.when(notified(synced), func() { r.fetch(leader, fetcher, 0) })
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
			r.fetch(leader, fetcher, 0)
			return
		}
		backoff = min(max(2*backoff, 4*ms), 200*ms)
		p.w.after(backoff, p, func() { r.fetch(leader, fetcher, backoff) })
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
	r := p.replicas[part]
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
func (p *process) append(part int, w replicatypes.Write, reply func(int64, error)) {
	r := p.replicas[part]
	if r == nil {
		reply(-1, kerr.NotLeaderForPartition)
		return
	}
	w.LeaderEpoch, w.Now = replicatypes.AnyEpoch, p.Now()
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
