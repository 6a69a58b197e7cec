package tier

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/wake"
)

// A cluster that was made from another's disks or metadata has the same folders, and each would delete the other's objects.
// No id tells it from one that was restored. So each broker renews a beacon, an empty object, and looks for those of brokers outside its cluster.
const (
	beaconFolder                     = ".brokers/"
	beaconPeriodMin, beaconPeriodMax = 200 * time.Millisecond, 10 * time.Second
	// A stranger counts as ended once its beacon has stayed the same for so many of its periods: more, if it was ever seen to renew it.
	strangerPeriods, clonePeriods = 4, 30
)

var errClone = errors.New("another cluster with this one's identity, such as a clone or a restored backup, uses the same bucket and prefix. " +
	"Nothing is copied or deleted until one of them is stopped, or has a copy of the bucket")

// fingerprint stands in the bucket for a value of the metadata, which is secret.
func fingerprint(secret string) string {
	sum := sha256.Sum256([]byte("beacon " + secret))
	return fmt.Sprintf("%x", sum[:12])
}

// A sighting is what a broker knows of the beacons of one process.
type sighting struct {
	names []string
	// silent adds up only the looks that succeeded, since nobody renews a beacon while the store is down.
	silent time.Duration
	// member is set while it is registered here, and former ever after. renews is set once it was renewed while it was not.
	member, former, renews bool
}

// sightings are by the fingerprint of the process.
type sightings map[string]sighting

// next takes a look that came a period after the last. Its beacons are named <process>_<period in ms>_<random>.
// It returns the beacons of the processes that have ended.
func (s sightings) next(names []string, members map[string]bool, period time.Duration) (next sightings, ended []string) {
	next = sightings{}
	for _, name := range names {
		process, _, _ := strings.Cut(name, "_")
		next[process] = sighting{names: append(next[process].names, name)}
	}
	for process, now := range next {
		before, known := s[process]
		renewed := slices.ContainsFunc(now.names, func(name string) bool { return !slices.Contains(before.names, name) })
		now.member, now.former = members[process], members[process] || before.former
		now.renews = !now.member && (before.renews || known && !before.member && renewed)
		if !now.member && !renewed {
			now.silent = before.silent + period
		}
		_, rest, _ := strings.Cut(now.names[0], "_")
		rest, _, _ = strings.Cut(rest, "_")
		ms, _ := strconv.ParseUint(rest, 10, 16) // what is no beacon goes soon
		patience := strangerPeriods * max(time.Duration(ms)*time.Millisecond, period)
		if now.renews {
			patience = patience / strangerPeriods * clonePeriods
		}
		if next[process] = now; now.silent >= patience {
			ended = append(ended, now.names...)
			delete(next, process)
		}
	}
	return next, ended
}

// verdict reports whether a broker of another cluster may be running, and whether one is.
func (s sightings) verdict() (suspected, certain bool) {
	for other := range maps.Values(s) {
		suspected, certain = suspected || other.renews || !other.former, certain || other.renews
	}
	return suspected, certain
}

// watchForClones sets held for as long as the objects may be another cluster's too.
func (t *Tier) watchForClones() {
	period := min(max(t.Settings().TaskInterval, beaconPeriodMin), beaconPeriodMax)
	said := false
	for seen := (sightings{}); t.life.Err() == nil; _ = wake.Sleep(t.life, period) {
		next, err := t.lookForClones(seen, period)
		if next != nil {
			seen = next
			suspected, _ := seen.verdict()
			if t.held.Store(suspected); suspected && !said {
				t.Logger.Info().Msg("tiered storage waits to see that the bucket's other users with this cluster's identity have ended")
			}
			said = suspected
		}
		t.note(job{name: "the broker's beacon"}, err)
		if _, certain := seen.verdict(); certain {
			t.note(job{name: "all topics"}, errClone)
		} else {
			t.note(job{name: "all topics"}, nil)
		}
	}
}

// lookForClones writes before it lists, so of two that start together at least one sees the other.
// It returns no sightings while the metadata is out of reach, which is reported elsewhere.
func (t *Tier) lookForClones(seen sightings, period time.Duration) (sightings, error) {
	image := t.currentImage()
	if image == nil || image.Broker(t.NodeID) == nil {
		return nil, nil
	}
	folder, self := t.Settings().KeyPrefix+beaconFolder+fingerprint(image.StoreID)+"/", fingerprint(image.Broker(t.NodeID).Process)
	own := fmt.Sprintf("%s_%d_%016x", self, period.Milliseconds(), t.NewID())
	if t.held.Load() { // some stores would make a misspelt bucket at the first write
		if _, err := t.Bucket.Folders(t.life, folder); err != nil {
			return nil, err
		}
	}
	if err := putBytes(t.life, t.Bucket, folder+own, nil); err != nil {
		return nil, err
	}
	var names, stale []string
	for object, err := range t.Bucket.List(t.life, folder, "") {
		if err != nil {
			return nil, err
		}
		if name := strings.TrimPrefix(object.Key, folder); !strings.HasPrefix(name, self) {
			names = append(names, name)
		} else if name != own {
			stale = append(stale, name)
		}
	}
	members := map[string]bool{}
	for _, b := range t.image.Load().Brokers() {
		members[fingerprint(b.Process)] = true
	}
	next, ended := seen.next(names, members, period)
	stale = append(stale, ended...)
	for i := range stale {
		stale[i] = folder + stale[i]
	}
	return next, t.Bucket.Delete(t.life, stale)
}

func (t *Tier) currentImage() *metadata.Image {
	ctx, cancel := context.WithTimeout(t.life, probeTimeout)
	defer cancel()
	if image, err := t.Current(ctx); err == nil {
		return image
	}
	return nil
}
