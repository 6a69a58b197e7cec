package streams

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group"
	"sazava/coordinator/streams/task"
	"sazava/internal/settings"
)

// Type is what ListGroups gives as both the type and the protocol of a streams group.
const Type = "streams"

func configOf(m *group.Machine, id string) settings.StreamsGroup {
	return m.Settings().StreamsGroup(m.Image().GroupConfigs(id))
}

func (g *streamsGroup) Listing() (_, _, _ string)  { return Type, Type, g.state() }
func (g *streamsGroup) HasMembers() bool           { return len(g.members) > 0 }
func (g *streamsGroup) CheckOffsetDeletion() error { return nil }
func (g *streamsGroup) Suspend()                   {}

// YieldsToClassic lets an application that has stopped go back to group.protocol=classic.
func (g *streamsGroup) YieldsToClassic() bool { return len(g.members) == 0 }

// Retention counts from when the application stopped. Counted from the commit, the
// offset of a partition that had long been idle could expire during a restart.
func (g *streamsGroup) Retention() group.Retention {
	if g.EmptiedAt == 0 {
		return group.Retention{}
	}
	return group.Retention{Since: time.UnixMilli(g.EmptiedAt)}
}

func (g *streamsGroup) Subscribed() func(string) bool {
	return func(topic string) bool { return len(g.members) > 0 && (g.plan == nil || g.plan.readers[topic] != nil) }
}

func (g *streamsGroup) CheckCommit(_ *group.Machine, commit *group.Commit, transactional bool) error {
	committer, err := g.identify(commit.MemberID, nil)
	switch {
	case err != nil:
		return err
	case !commit.KnowsMemberEpochs && !transactional:
		return kerr.UnsupportedVersion
	case commit.Epoch == committer.Epoch || commit.Epoch < committer.Epoch && g.heldAllSince(committer, commit):
		return nil
	case commit.KnowsMemberEpochs:
		return kerr.StaleMemberEpoch
	}
	return kerr.IllegalGeneration
}

// heldAllSince reports whether the member has had the tasks of a commit ever since its epoch. Then nobody
// else has, and a rebalance that took nothing from the member need not abort its transaction.
func (g *streamsGroup) heldAllSince(committer *member, commit *group.Commit) bool {
	if g.plan == nil {
		return false
	}
	for _, o := range commit.Offsets {
		held := slices.ContainsFunc(g.plan.readers[o.Topic], func(subtopology string) bool {
			since, active := committer.Since[task.ID{Subtopology: subtopology, Partition: o.Partition}]
			return active && since <= commit.Epoch
		})
		if o.Err == nil && !held {
			return false
		}
	}
	return true
}

func (g *streamsGroup) CheckFetch(who group.Identity) error {
	fetcher, err := g.identify(who.MemberID, nil)
	if err == nil && who.Epoch != fetcher.Epoch {
		return kerr.StaleMemberEpoch
	}
	return err
}
