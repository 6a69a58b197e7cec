package tier

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sazava/internal/metadata"
	"sazava/storage"
	"sazava/storage/epochs"
	"sazava/storage/producers"
)

// restorersMax is how many requests one step of a restore has under way.
const restorersMax = 8

// A Source is a topic whose objects are in the bucket.
type Source struct {
	Description
	// Folder is relative to the key prefix.
	Folder string
	// Parts has what each partition holds.
	Parts []metadata.Restoration
}

// FindSources returns the folders, relative to the key prefix, of all topics that have had a name, in any cluster.
func (t *Tier) FindSources(ctx context.Context, name string) (found []string, _ error) {
	prefix := t.Settings().KeyPrefix
	clusters, err := t.Bucket.Folders(ctx, prefix)
	for _, cluster := range clusters {
		folders, err := t.Bucket.Folders(ctx, cluster+name+"-")
		if err != nil {
			return nil, err
		}
		for _, folder := range folders {
			clusterID, _ := url.PathUnescape(strings.TrimSuffix(strings.TrimPrefix(cluster, prefix), "/"))
			var id metadata.TopicID
			if id.UnmarshalText([]byte(strings.TrimSuffix(strings.TrimPrefix(folder, cluster+name+"-"), "/"))) == nil {
				found = append(found, topicFolder(clusterID, name, id))
			}
		}
	}
	return found, err
}

// ReadSource learns what a folder holds. A partition that lacks a copy is an error or, with afterHoles, begins after it.
func (t *Tier) ReadSource(ctx context.Context, folder string, afterHoles bool) (*Source, error) {
	whole, newest := t.Settings().KeyPrefix+folder, ""
	for object, err := range t.Bucket.List(ctx, whole+descriptionFolder, "") {
		if newest = object.Key; err != nil {
			return nil, err
		}
	}
	if newest == "" {
		return nil, fmt.Errorf("the description of %q is %w", whole, ErrMissing)
	}
	description, err := getDocument[Description](ctx, t.Bucket, newest)
	if err != nil {
		return nil, err
	}
	if description.Partitions < 1 || description.Partitions > metadata.MaxPartitions {
		return nil, fmt.Errorf("%q is %w", newest, ErrDamaged)
	}
	source := &Source{*description, folder, make([]metadata.Restoration, description.Partitions)}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(restorersMax)
	for i := range source.Parts {
		group.Go(func() (err error) {
			source.Parts[i], err = t.readPart(ctx, partitionFolder(whole, int32(i)), afterHoles)
			return err
		})
	}
	return source, group.Wait()
}

// readPart takes the log whose last record has the highest epoch, and then offset, as an election would.
func (t *Tier) readPart(ctx context.Context, folder string, afterHoles bool) (part metadata.Restoration, _ error) {
	last, _, err := newestIn(ctx, t.Bucket, folder)
	if part.End, part.Epoch = last.End, last.Epoch; err != nil || part.End == 0 {
		return part, err
	}
	copies, start, err := t.copiesOf(ctx, folder, part)
	for part.Start = start; err == nil && copies.reach(part.Start) < part.End; {
		hole := copies.reach(part.Start)
		if part.Start = copies.above(hole)[0].Base; !afterHoles {
			err = errHole(folder, hole, part.Start)
		}
	}
	return part, err
}

// copiesOf returns those of the log that ends as part says, and where it starts now.
func (t *Tier) copiesOf(ctx context.Context, folder string, part metadata.Restoration) (_ chain, start int64, _ error) {
	x, err := findIndex(ctx, t.Bucket, folder, epochs.Entry{Epoch: part.Epoch, Start: part.End - 1})
	if err != nil {
		return nil, 0, err
	}
	found, err := takeSurvey(ctx, t.Bucket, folder, "", x.Epochs)
	if err != nil {
		return nil, 0, err
	}
	start = min(max(part.Start, x.Start, floor(found.marks, x.Epochs)), part.End)
	copies := found.chain.above(start).upTo(part.End)
	if start < part.End && (len(copies) == 0 || copies[len(copies)-1].End != part.End) { // the source's cluster still runs, and has copied them anew
		return nil, 0, errHole(folder, start, part.End)
	}
	return copies, start, nil
}

// restore gives an elected replica copies of its own, which the store makes, and then has it begin above them.
// A start mark says that they are complete. The source is only read, since its cluster may still run.
func (r *Replica) restore(ctx context.Context, role Role) error {
	t, image := r.tier, r.tier.image.Load()
	part := image.Restoration(r.topicID, r.name.Partition)
	// All restored records count as of epoch 0, which is below that of every later one.
	history := epochs.History{{Epoch: 0, Start: 0}}
	own, err := takeSurvey(ctx, t.Bucket, r.folder, "", history)
	if err == nil {
		err = t.describe(ctx, r.topicID, role.Config)
	}
	if err != nil {
		return err
	}
	start := min(max(part.Start, floor(own.marks, history)), part.End)
	if len(own.marks) == 0 {
		source := partitionFolder(t.Settings().KeyPrefix+image.TierEntry(r.topicID).Values[metadata.TierSource], r.name.Partition)
		if start, err = r.copyFrom(ctx, source, part, own.chain); err != nil {
			return fmt.Errorf("cannot restore it: %w", err)
		}
	}
	t.Logger.Info().Stringer("partition", r.name).Int64("from", start).Int64("to", part.End).Msg("restored a partition from the object store")
	return r.owner.Seed(role.Epoch, storage.Prefix{Start: start, End: part.End, Epochs: history, Producers: new(producers.State).Snapshot()})
}

func (r *Replica) copyFrom(ctx context.Context, source string, part metadata.Restoration, done chain) (start int64, _ error) {
	copies, start, err := r.tier.copiesOf(ctx, source, part)
	if err != nil {
		return 0, err
	} else if hole := copies.reach(start); hole < part.End {
		return 0, errHole(source, hole, part.End)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(restorersMax)
	for _, s := range copies {
		if later := done.above(s.End - 1); !slices.Contains(later[:min(len(later), 1)], restored(s)) {
			group.Go(func() error { return r.copyOne(groupCtx, source, s, start) })
		}
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	return start, putBytes(ctx, r.tier.Bucket, r.folder+startMark{offset: start}.name(), nil)
}

func restored(s Segment) Segment {
	s.Epoch, s.Copier = 0, 0
	return s
}

// copyOne leaves the producers out, since the new cluster gives their ids to others.
func (r *Replica) copyOne(ctx context.Context, source string, s Segment, start int64) error {
	if r.owner.TierRole().Closed {
		return errors.New("the replica is closed")
	}
	bucket := r.tier.Bucket
	x, err := getIndex(ctx, bucket, source, s)
	if err != nil {
		return err
	}
	x.Name, x.Epochs, x.Producers = restored(s).name(), epochs.History{{Epoch: 0, Start: 0}}, new(producers.State).Snapshot()
	x.Start = start // followers take it, and that of the copy's maker may be higher
	if err := putDocument(ctx, bucket, r.folder+x.Name+indexSuffix, x); err != nil {
		return err
	}
	return bucket.Copy(ctx, source+s.name()+logSuffix, r.folder+x.Name+logSuffix)
}
