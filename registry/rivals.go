package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sazava/internal/metadata"
	"sazava/registry/internal/state"
)

const (
	// rivalProtocol is the protocol type of the group in which Confluent's registry, or Karapace, elects its writer.
	rivalProtocol = "sr"
	// rivalsKept is how long the absence of such a group is believed, while nobody else writes.
	rivalsKept = time.Second
)

// rivals is what the leader knows of other registries. Confluent's writes a record when it is elected and
// reads up to that before it gives out an id, so looking again after each foreign record leaves no gap.
type rivals struct {
	// cleared is when every coordinator last had no such group, or failed to answer since. It is zero if one had.
	cleared time.Time
	// ownEnd is where the log ends if nobody else has written since.
	ownEnd int64
}

func (r *Registry) checkRivals(ctx context.Context, at cursor) error {
	if at.Offset != r.rivals.ownEnd {
		r.rivals = rivals{ownEnd: at.Offset}
	} else if time.Since(r.rivals.cleared) < rivalsKept {
		return nil
	}
	groups, err := r.findRivals(ctx)
	switch {
	case len(groups) > 0:
		r.rivals.cleared = time.Time{}
		r.ReadOnly.Note(time.Now(), fmt.Sprintf("the group %q", clip(groups[0])))
		return state.NotPermitted.Errorf("Another schema registry is running, in the group %q, so this one only reads. Register there, or stop it. "+
			"If it does not use the topic %s, name its group in schema.registry.ignored.groups", groups[0], r.topic)
	case err != nil && r.rivals.cleared.IsZero():
		return passing{state.TimedOut, fmt.Errorf("it cannot tell whether another registry is running: %w", err)}
	}
	r.rivals.cleared = time.Now()
	return nil
}

// findRivals asks every coordinator of groups. With an error, some may be missing.
func (r *Registry) findRivals(ctx context.Context) ([]string, error) {
	offsets := r.options.Image().Topic(metadata.OffsetsTopic)
	if offsets == nil {
		return nil, nil
	}
	var coordinators []int32
	for _, p := range offsets.Partitions {
		if !slices.Contains(coordinators, p.Leader) {
			coordinators = append(coordinators, p.Leader)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, peerTimeout/2)
	defer cancel()
	found := make([][]string, len(coordinators))
	var asking errgroup.Group
	for i, id := range coordinators {
		asking.Go(func() (err error) {
			switch id {
			case metadata.NoLeader:
				return errors.New("some groups have no coordinator")
			case r.options.NodeID:
				found[i], err = r.options.Groups(ctx, rivalProtocol)
				return err
			}
			answer, err := r.peers.ask(ctx, id, question{Rivals: true}, true)
			found[i] = answer.Groups
			return err
		})
	}
	err := asking.Wait()
	ignored := r.options.Settings().SchemaRegistryIgnoredGroups
	return slices.DeleteFunc(slices.Concat(found...), func(group string) bool { return slices.Contains(ignored, group) }), err
}
