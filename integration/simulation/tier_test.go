package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sazava/controller/keys"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/replication/partition"
	"sazava/storage"
	"sazava/storage/epochs"
	"sazava/storage/producers"
	"sazava/storage/tier"
)

func (w *world) prunedCreation(replicas []int32) keys.Op {
	topic := metadata.Topic{Name: nameOf(prunedPart).Topic, ID: idOf(prunedPart), Assignment: [][]int32{replicas}}
	if w.tiered {
		topic.Configs = map[string]string{"remote.storage.enable": "true", "retention.ms": "-1", "local.retention.bytes": "0"}
	}
	return keys.Op{Key: keys.TopicKey(topic.Name), Value: keys.Topic(&topic)}
}

// tiering is a process's tier, which does one piece of work at a time.
type tiering struct {
	tier *tier.Tier
	busy bool
}

func (p *process) openTier() *tier.Tier {
	w := p.w
	if !w.tiered {
		return nil
	}
	given := w.settingsIn(p.image).Tier
	given.FromLastTiered, given.TaskInterval = w.chance(0.5), 20*ms
	p.tier = tier.New(context.Background(), tier.Options{
		NodeID: p.id, Bucket: bucketClient{p: p}, MemoryLimit: math.MaxInt64, Logger: zerolog.Nop(),
		Settings: func() *settings.Tier { return &given }, Now: p.Now, Go: p.inTier, NewID: w.rand.Uint64,
		Current: func(context.Context) (*metadata.Image, error) {
			if p.applied.Revision < w.etcd.view.Image.Revision {
				return nil, context.DeadlineExceeded
			}
			return p.applied, nil
		},
		Register: func(_ context.Context, id string, values map[string]string) error {
			w.etcd.write([]keys.Op{{Key: keys.EntryKey(metadata.TierEntries, id), Value: keys.Configs(values)}})
			return nil
		},
	})
	p.inTier(p.tend)
	return p.tier
}

func (p *process) inTier(work func()) {
	p.w.after(p.w.upTo(5*ms), p, func() {
		if p.busy {
			p.w.after(20*ms, p, func() { p.inTier(work) })
			return
		}
		p.busy = true
		work()
		p.busy = false
		p.w.checkStore()
	})
}

func (p *process) tend() {
	if r := p.replica(prunedPart); r != nil {
		if _, err := r.Remote().Tend(context.Background()); err != nil {
			p.w.logf("broker %d: %v", p.id, err)
		}
	}
	p.w.after(p.w.upTo(300*ms), p, func() { p.inTier(p.tend) })
}

// A bucket is the object store.
type bucket struct {
	objects map[string][]byte
	// expendable has the batches that DeleteRecords has hidden.
	expendable map[string]bool
	// writers has, by key, the log of the broker that wrote an object.
	writers map[string]entries
	// down lets a script fail every call.
	down bool
	// before, unless nil, is a script's chance to act while a change is on its way.
	before func(p *process, verb, key string)
}

func (b *bucket) allowLoss(l *log) {
	if b.expendable == nil {
		b.expendable = map[string]bool{}
	}
	for _, e := range l.entries[:l.entries.below(l.start)] {
		b.expendable[string(e.Batch)] = true
	}
}

// logBehind returns the log that wrote the copy, or else the last start mark, with which a prefix ends.
func (b *bucket) logBehind(p storage.Prefix) (found entries) {
	name := fmt.Sprintf("/%020d_%d_", p.End, p.Epochs.Last())
	if len(p.Epochs) == 0 {
		name = fmt.Sprintf("/start-%020d_", p.End)
	}
	for _, key := range slices.Sorted(maps.Keys(b.writers)) {
		if strings.Contains(key, name) && b.writers[key].end() >= p.End {
			found = b.writers[key]
		}
	}
	return found
}

var errStore = errors.New("the store did not answer")

// A bucketClient lets the world run on during each call. What it does not define is never called.
type bucketClient struct {
	tier.Bucket
	p *process
}

func (c bucketClient) wait() error {
	w := c.p.w
	if w.faults.active && w.chance(0.05) {
		w.run(w.span() / 2)
	}
	if c.p.ended || w.bucket.down || w.faults.active && w.chance(0.05) {
		return errStore
	}
	return nil
}

// change may fail, and yet take effect much later.
func (c bucketClient) change(verb, key string, content []byte) error {
	w, p := c.p.w, c.p
	if p.ended {
		return errStore
	}
	if w.bucket.before != nil {
		w.bucket.before(p, verb, key)
	}
	land := func() {
		w.logf("broker %d: %s %s", p.id, verb, key)
		w.reached.count(deposedStoreWrites, w.state(prunedPart).Leader != p.id)
		if w.bucket.objects == nil {
			w.bucket.objects = map[string][]byte{}
		}
		if w.bucket.objects[key] = content; verb == "delete" {
			delete(w.bucket.objects, key)
		}
		w.checkStore()
	}
	err := c.wait()
	if err == nil {
		land()
	} else if !w.bucket.down && w.chance(0.5) {
		w.after(w.span(), nil, land)
	}
	return err
}

func (c bucketClient) Put(_ context.Context, key string, body *io.SectionReader, _ []byte) error {
	content, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	if b, l := &c.p.w.bucket, c.p.w.nodes[c.p.id].logs[prunedPart]; l != nil {
		if b.writers == nil {
			b.writers = map[string]entries{}
		}
		b.writers[key] = slices.Clone(l.entries)
	}
	return c.change("put", key, content)
}

func (c bucketClient) Delete(_ context.Context, keys []string) error {
	for _, key := range keys {
		if err := c.change("delete", key, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c bucketClient) Get(_ context.Context, key string, position, size int64) (io.ReadCloser, error) {
	if err := c.wait(); err != nil {
		return nil, err
	}
	content, ok := c.p.w.bucket.objects[key]
	if !ok {
		return nil, tier.ErrMissing
	} else if size > 0 {
		content = content[position : position+size]
	}
	return io.NopCloser(bytes.NewReader(content)), nil
}

// List answers with what the store held before the wait.
func (c bucketClient) List(_ context.Context, prefix, after string) iter.Seq2[tier.Object, error] {
	return func(yield func(tier.Object, error) bool) {
		objects := maps.Clone(c.p.w.bucket.objects)
		if err := c.wait(); err != nil {
			yield(tier.Object{}, err)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(objects)) {
			if strings.HasPrefix(key, prefix) && key > after && !yield(tier.Object{Key: key, Size: int64(len(objects[key]))}, nil) {
				return
			}
		}
	}
}

// checkStore looks for each batch that a replica has given up, byte for byte, in the copies that have both objects.
func (w *world) checkStore() {
	stored := map[string]bool{}
	for key, content := range w.bucket.objects {
		if name, isLog := strings.CutSuffix(key, ".log"); isLog && w.bucket.objects[name+".index"] != nil {
			for b, rest, err := batch.Next(content); err == nil; b, rest, err = batch.Next(rest) {
				stored[string(b)] = true
			}
		}
	}
	for _, n := range w.nodes[1:] {
		l := n.logs[prunedPart]
		if l == nil || l.start >= l.base || l.overruled {
			continue
		}
		for _, e := range l.entries[l.entries.below(l.start):l.entries.below(l.base)] {
			if !stored[string(e.Batch)] && !w.bucket.expendable[string(e.Batch)] {
				w.fail(storeHolds, "broker %d has offset %d neither on disk nor in the store", n.id, e.BaseOffset())
			}
		}
	}
}

// readBothTiers reads from the leader as a consumer would, and expects the committed log.
func (w *world) readBothTiers() {
	if !w.tiered {
		return
	}
	var offset int64
	w.await("a reader to reach the end of both tiers", func() bool {
		leader, committed := w.state(prunedPart).Leader, w.oracle.parts[prunedPart].committed
		if leader < 1 || !w.nodes[leader].actsOnStored(prunedPart) {
			return false
		}
		r, reader, watch := w.nodes[leader].process.replica(prunedPart), partition.Reader{ID: -1}, new(parkedFetch)
		offset, watch.Watcher = max(offset, r.Offsets().Start), watch
		var answer records.FetchedPartition
		view, err := r.Inspect(&reader, &partition.Cursor{LeaderEpoch: -1, LastEpoch: -1, Offset: offset}, false, &watch.Watch, &answer, w.now())
		if r.Unwatch(&watch.Watch); err == nil && offset < view.Limit {
			_, _ = r.Read(&reader, offset, view, 1, true, &answer) // after an error it is tried again
		}
		if got, _ := answer.Records.AppendTo(nil); len(got) > 0 {
			answer.Records.Release()
			w.reached.count(remoteReads, offset < r.Offsets().LocalStart)
			if want := committed[committed.below(offset)]; !bytes.Equal(got, want.Batch) {
				w.fail(storeHolds, "a reader of offset %d gets offset %d of epoch %d", offset, batch.Batch(got).BaseOffset(), batch.Batch(got).LeaderEpoch())
			}
			offset = batch.Batch(got).LastOffset() + 1
		}
		return offset >= committed.end()
	})
}

func (l *log) Epochs() epochs.History { return l.epochs }

func (l *log) ReadForConsumer(offset, limit int64, maxBytes int, atLeastOne bool) (storage.Read, error) {
	return l.Read(offset, limit, maxBytes, atLeastOne)
}

func (l *log) bytesIn(from, to int64) (size int64) {
	for _, e := range l.entries[l.entries.below(from):l.entries.below(to)] {
		size += int64(len(e.Batch))
	}
	return size
}

func (l *log) BytesFrom(offset int64) (int64, error) { return l.bytesIn(offset, math.MaxInt64), l.err }

func (l *log) Segments(now time.Time) (segments []storage.SegmentInfo, _ error) {
	base := l.base
	for _, end := range append(slices.DeleteFunc(slices.Clone(l.rolls), func(end int64) bool { return end <= l.base }), l.entries.end()) {
		segments = append(segments, storage.SegmentInfo{Base: base, End: end, Size: l.bytesIn(base, end), NewestMs: now.UnixMilli()})
		base = end
	}
	return segments, l.err
}

func (l *log) Seal(int64) error {
	l.rolls = append(l.rolls, l.entries.end())
	return l.err
}

func (l *log) Extract(from, end int64) (storage.Extract, error) {
	read, err := l.Read(from, end, math.MaxInt32, true)
	return storage.Extract{Region: read.Region, Prefix: storage.Prefix{Start: l.start, End: end, Epochs: l.epochs.Before(end), Producers: new(producers.State).Snapshot()}}, err
}

// Offload checkpoints the high watermark, as storage does, if the last copy reaches past what leaves the disk.
func (l *log) Offload(through int64, tip epochs.Entry) error {
	base := l.base
	for _, end := range l.rolls {
		if l.err == nil && l.base < end && end <= min(through, l.highWatermark, tip.Start+1) && tip.Start < l.highWatermark && l.epochs.At(tip.Start) == tip.Epoch {
			l.node.w.logf("broker %d offloads up to %d", l.node.id, end)
			l.node.w.reached[segmentsOffloaded]++
			l.base, l.synced, l.copiesEnd = end, l.entries.end(), max(l.copiesEnd, tip.Start+1)
		}
	}
	if base < l.base && l.base <= tip.Start {
		l.checkpoint = l.highWatermark
	}
	return l.err
}

// RestartAbove takes the leader's word for the batches, and the store's for their epochs.
func (l *log) RestartAbove(p storage.Prefix) error {
	w := l.node.w
	if l.err != nil {
		return l.err
	}
	w.logf("broker %d begins at %d, above copies from %d", l.node.id, p.End, p.Start)
	w.reached[restartsAboveCopies]++
	if l.node.process.replica(prunedPart).TierRole().Restoring {
		l.leaders = w.bucket.logBehind(p)
	}
	l.entries, l.rolls = slices.Clone(l.leaders[:l.leaders.below(p.End)]), nil
	for _, e := range l.entries[l.entries.below(p.Start):] {
		if p.Epochs.At(e.BaseOffset()) != e.LeaderEpoch() || l.entries.end() != p.End {
			w.fail(logsAgree, "broker %d begins above a copy with the epochs %v, which are not its leader's", l.node.id, p.Epochs)
		}
	}
	for _, e := range l.entries[:l.entries.below(p.Start)] {
		if !w.oracle.forfeit && !w.bucket.expendable[string(e.Batch)] {
			w.fail(storeHolds, "broker %d starts at %d, though nobody deleted offset %d", l.node.id, p.Start, e.BaseOffset())
		}
	}
	l.start, l.epochs, l.producers = p.Start, p.Epochs.From(p.Start), new(producers.State)
	for _, mark := range []*int64{&l.base, &l.highWatermark, &l.checkpoint, &l.synced, &l.syncGoal, &l.enteredTo, &l.journalGoal, &l.journaledTo, &l.bypassedTo, &l.copiesEnd} {
		*mark = p.End
	}
	l.changed()
	return nil
}
