package tier

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/records"
	"sazava/storage"
	"sazava/storage/epochs"
)

// surveyTurns is after how many task intervals a leader lists all again, for what a deposed one has left since.
const surveyTurns = 100

// Log is what the tier needs of a *storage.Log.
type Log interface {
	Offsets() storage.Offsets
	Epochs() epochs.History
	Segments(now time.Time) ([]storage.SegmentInfo, error)
	SealedBytesAbove(offset int64) int64
	BytesFrom(offset int64) (int64, error)
	Seal(base int64) error
	Extract(from, end int64) (storage.Extract, error)
	Suspect(offset int64)
	Offload(through int64, tip epochs.Entry) error
	SyncStart() error
}

// An Owner is the partition that drives a log.
type Owner interface {
	TierRole() Role
	// RaiseStart fails unless the leader epoch is still the given one.
	RaiseStart(epoch int32, offset int64) error
	// Seed gives a leader that is Restoring its records, unless the epoch has ended. A prefix that ends at 0 is none.
	Seed(epoch int32, prefix storage.Prefix) error
	// TierChanged follows the end of a download.
	TierChanged()
}

// A Role is what a replica is at one instant.
type Role struct {
	Epoch  int32
	Config *settings.Topic
	// Restoring is a replica that is elected, and leads once it has taken up what the bucket has for it.
	Leads, Restoring, Closed bool
	// LowWatermark is, on a leader, the lowest log start of the live replicas.
	LowWatermark int64
}

// A Replica is one log's part in the tier.
type Replica struct {
	tier    *Tier
	owner   Owner
	log     Log
	name    metadata.TopicPartition
	topicID metadata.TopicID
	folder  string

	// claimed is set while the replica waits for a copier or has one. The fields below it are that copier's.
	claimed atomic.Bool
	tended  atomic.Pointer[Role]
	// sweptBelow is the start below which the last sweep left nothing, and purgedIn one more than the epoch of the last purge.
	sweptBelow int64
	sweptAt    time.Time
	purgedIn   int32

	// surveying is held across a listing, so that an older one never replaces a newer. It comes before mu.
	surveying chan struct{}

	mu sync.Mutex
	// view is nil until a leader has listed the copies. It is replaced, never changed.
	view *view
	// stale asks for a new listing.
	stale   bool
	loading attempt
	restart restart
}

// A view is a leader's knowledge of the copies.
type view struct {
	survey
	epoch   int32
	takenAt time.Time
}

// An attempt is background work that callers ask for again and again.
type attempt struct {
	running bool
	err     error
	endedAt time.Time
}

// begin reports whether the caller is to do the work.
func (a *attempt) begin(now time.Time) bool {
	if a.running || a.err != nil && now.Sub(a.endedAt).Abs() < retryWait {
		return false
	}
	a.running = true
	return true
}

// Attach does no I/O. An image must have been applied.
func (t *Tier) Attach(owner Owner, log Log, name metadata.TopicPartition, id metadata.TopicID) *Replica {
	return &Replica{
		tier: t, owner: owner, log: log, name: name, topicID: id, surveying: make(chan struct{}, 1),
		folder: partitionFolder(t.folderOf(name.Topic, id), name.Partition),
	}
}

func (t *Tier) folderOf(name string, id metadata.TopicID) string {
	return t.Settings().KeyPrefix + topicFolder(t.image.Load().ClusterID, name, id)
}

func (r *Replica) claimTurn(ticked bool) bool {
	role, last := r.owner.TierRole(), r.tended.Load()
	changed := last == nil || last.Epoch != role.Epoch || last.Leads != role.Leads || last.Config != role.Config
	return (ticked || changed) && r.claimed.CompareAndSwap(false, true)
}

// Tend does what is due, and copies at most one segment. It reports whether another may be due, even if a later step failed.
func (r *Replica) Tend(ctx context.Context) (more bool, err error) {
	role := r.owner.TierRole()
	r.tended.Store(&role)
	if !role.Leads || role.Config.Purges() {
		r.mu.Lock()
		r.view = nil
		r.mu.Unlock()
	}
	switch {
	case role.Closed:
	case role.Restoring:
		err = r.resume(ctx, role)
		more = err == nil
	case role.Config.Purges():
		err = r.purge(ctx, role)
	default:
		r.purgedIn = 0
		more, err = r.tendCopies(ctx, role)
	}
	// What fails because the role or the log has changed is tried again under the new one.
	if now := r.owner.TierRole(); err != nil && (now.Closed || now.Epoch != role.Epoch || errors.Is(err, records.ErrTruncated)) {
		more, err = false, nil
	}
	r.tier.note(job{r.name.String(), r}, err)
	return more, err
}

func (r *Replica) tendCopies(ctx context.Context, role Role) (more bool, err error) {
	// An older node would neither read the copies nor keep the log's start.
	if r.tier.image.Load().Level() < metadata.Level2 {
		return false, errors.New("nothing is copied until every node runs this release")
	}
	segments, err := r.log.Segments(r.tier.Now())
	if err == nil && role.Config.Copies() && mustSeal(segments, role.Config, r.tier.Now()) {
		_ = r.log.Seal(segments[len(segments)-1].Base) // a full disk is reported, and the steps below make room
	}
	if r.tier.held.Load() {
		return false, err
	}
	if err == nil && role.Leads {
		var v *view
		if v, err = r.currentView(ctx, role.Epoch, true); err == nil {
			var copyErr error
			more, copyErr = r.copyNext(ctx, role, v)
			err = errors.Join(copyErr, r.expire(ctx, role))
		}
	}
	if role.Config.Copies() {
		err = errors.Join(err, r.offload(ctx, role))
	}
	return more, err
}

// viewIn returns nil if the copies are not known in that epoch.
func (r *Replica) viewIn(epoch int32) *view {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.view == nil || r.view.epoch != epoch {
		return nil
	}
	return r.view
}

// currentView lists the copies if they are not known in that epoch, or, with fresh, if they may have changed.
func (r *Replica) currentView(ctx context.Context, epoch int32, fresh bool) (*view, error) {
	if v := r.viewIn(epoch); v != nil && !fresh {
		return v, nil
	}
	select {
	case r.surveying <- struct{}{}:
		defer func() { <-r.surveying }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	v, now := r.viewIn(epoch), r.tier.Now()
	r.mu.Lock()
	stale := r.stale
	r.stale = false
	r.mu.Unlock()
	if v != nil && !stale && now.Sub(v.takenAt).Abs()/surveyTurns < r.tier.Settings().TaskInterval {
		return v, nil
	}
	found, err := takeSurvey(ctx, r.tier.Bucket, r.folder, "", r.log.Epochs())
	if role := r.owner.TierRole(); err == nil && (role.Epoch != epoch || !role.Leads) { // the log may have had another history
		err = records.ErrTruncated
	}
	if err == nil {
		err = r.obeyMarks(epoch, found.marks)
	}
	if err != nil {
		r.doubt()
		return nil, err
	}
	v = &view{found, epoch, now}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.view = v
	return v, nil
}

// obeyMarks serves a leader that missed a rise of the start, and so would offer records that are gone.
func (r *Replica) obeyMarks(epoch int32, marks []startMark) error {
	offsets := r.log.Offsets()
	if start := min(floor(marks, r.log.Epochs()), offsets.HighWatermark); start > offsets.Start {
		return r.owner.RaiseStart(epoch, start)
	}
	return nil
}

// doubt has the copies listed again before they are next relied on.
func (r *Replica) doubt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stale = true
}

// editView changes a copy of the view of that epoch, if there is one.
func (r *Replica) editView(epoch int32, edit func(*view)) {
	r.surveying <- struct{}{}
	defer func() { <-r.surveying }()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.view != nil && r.view.epoch == epoch {
		r.view = new(*r.view)
		edit(r.view)
	}
}

// extend adds a copy that this leader has made. Readers hold the old chain, so that may only be appended to.
func (v *view) extend(s Segment) {
	if last := len(v.chain) - 1; last < 0 || v.chain[last].Base < s.Base && v.chain[last].End < s.End {
		v.chain = append(v.chain, s)
		return
	}
	later := v.chain.above(s.End)
	merged := slices.Clone(v.chain[:len(v.chain)-len(later)]).with(s)
	for _, other := range later {
		merged = merged.with(other)
	}
	v.chain = merged
}

// loadSoon lists the copies in the background. It returns the error of the last attempt, if that failed.
func (r *Replica) loadSoon(epoch int32) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loading.begin(r.tier.Now()) {
		r.tier.Go(func() {
			_, err := r.currentView(r.tier.life, epoch, true)
			if errors.Is(err, records.ErrTruncated) {
				err = nil
			} else if err != nil {
				r.tier.noteRead(r, err)
			}
			r.mu.Lock()
			r.loading = attempt{err: err, endedAt: r.tier.Now()}
			r.mu.Unlock()
			r.owner.TierChanged()
		})
	}
	return r.loading.err
}

// copiedEnd returns where the copies that follow on from the first local offset end.
func (r *Replica) copiedEnd(v *view) int64 { return v.chain.reach(r.log.Offsets().LocalStart) }

// MayBeOffloaded reports, on a leader, whether a follower may have offset only in the store.
func (r *Replica) MayBeOffloaded(epoch int32, offset int64) bool {
	v := r.viewIn(epoch)
	return v == nil || len(v.chain.above(offset)) > 0
}

// A Usage is what a leader has in the store, and what waits to go there.
type Usage struct {
	Name                      metadata.TopicPartition
	RemoteBytes, PendingBytes int64
}

// Usage never waits for I/O. Until the copies are listed, every sealed segment counts as pending.
func (r *Replica) Usage() (_ Usage, leads bool) {
	role, usage := r.owner.TierRole(), Usage{Name: r.name}
	copied := r.log.Offsets().LocalStart
	if v := r.viewIn(role.Epoch); v != nil {
		copied, usage.RemoteBytes = r.copiedEnd(v), v.chain.bytes()
	}
	if role.Config.Copies() {
		usage.PendingBytes = r.log.SealedBytesAbove(copied)
	}
	return usage, role.Leads
}
