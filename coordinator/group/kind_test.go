package group_test

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group"
	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// A lease is a kind of group whose one member is dropped after a minute. Its key is 0, 99 and the group's id.
type lease struct{ id, holder string }

func leaseRecord(id string, holder []byte) shard.Record {
	return shard.Record{Key: append([]byte{0, 99}, id...), Value: holder}
}

func (lease) RecordTypes() []record.Kind { return []record.Kind{99} }

func (lease) Replay(m *group.Machine, r shard.Record) (string, error) {
	id := string(r.Key[2:])
	if r.Value == nil {
		m.SetMembership(id, nil)
	} else {
		m.SetMembership(id, lease{id, string(r.Value)})
	}
	return id, nil
}

func (l lease) Listing() (_, _, _ string)              { return "lease", "", "held by " + l.holder }
func (l lease) HasMembers() bool                       { return l.holder != "" }
func (lease) Subscribed() func(string) bool            { return func(string) bool { return true } }
func (lease) CheckFetch(group.Identity) error          { return nil }
func (lease) CheckOffsetDeletion() error               { return nil }
func (lease) Retention() group.Retention               { return group.Retention{} }
func (lease) Usage() shard.Usage                       { return shard.Usage{} }
func (lease) Suspend()                                 {}
func (l lease) WriteTombstones(m *group.Machine)       { m.Write(leaseRecord(l.id, nil)) }
func (l lease) Expire(m *group.Machine, _ group.Timer) { m.Write(leaseRecord(l.id, []byte{})) }

func (lease) CheckCommit(*group.Machine, *group.Commit, bool) error { return kerr.FencedMemberEpoch }

func (l lease) Resume(m *group.Machine) {
	m.SetTimer(group.Timer{Kind: group.KindTimer, Group: l.id}, time.Minute)
}

func TestAKindFromAnotherPackageIsServed(t *testing.T) {
	config, _, err := settings.FromMap(nil)
	if err != nil {
		t.Fatal(err)
	}
	m := group.New(group.Options{
		Kinds:    []group.Kind{lease{}},
		Settings: func() *settings.Coordinator { return &config.Coordinator },
		Image:    func() *metadata.Image { return new(metadata.Image) },
	})
	now := time.Unix(1_000_000, 0)
	replay := func(records ...shard.Record) {
		for _, r := range records {
			if err := m.Replay(r, shard.Position{}); err != nil {
				t.Fatal(err)
			}
		}
	}
	decide := func(want error, operation func(*group.Machine) error) {
		t.Helper()
		decision, err := m.Decide(now, operation)
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		replay(decision.Records...)
	}
	remove := func(m *group.Machine) error { return m.Delete("g") }

	replay(leaseRecord("g", []byte("ann")))
	m.Loaded(now)
	if listed := m.List(); len(listed) != 1 || listed[0].GroupType != "lease" || listed[0].GroupState != "held by ann" {
		t.Fatalf("listed %+v", listed)
	}
	decide(kerr.FencedMemberEpoch, func(m *group.Machine) error { return m.Commit(&group.Commit{Group: "g"}, nil) })
	decide(kerr.GroupIDNotFound, func(m *group.Machine) error { _, err := m.DescribeClassic("g"); return err })
	decide(kerr.NonEmptyGroup, remove)
	for now = now.Add(time.Minute); !m.NextDeadline().After(now); {
		replay(m.Tick(now).Records...)
	}
	decide(nil, remove)
	if m.Membership("g") != nil || len(m.List()) > 0 {
		t.Errorf("the deleted group is still there: %+v", m.List())
	}
}
