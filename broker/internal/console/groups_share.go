package console

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/broker/internal/console/diagnosis"
	"sazava/internal/metadata"
)

const shareType = "share"

// describeShareGroups describes those among the groups that are share groups. Their starts stand in for committed offsets.
func (s *session) describeShareGroups(ctx context.Context, byName map[string]*group) {
	var names []string
	for name, g := range byName {
		if g.seen.Shared {
			names = append(names, name)
		}
	}
	if len(names) == 0 { // none would mean all
		return
	}
	slices.Sort(names)
	described, _ := s.admin.DescribeShareGroups(ctx, names...)
	offsets, _ := s.admin.DescribeShareGroupOffsets(ctx, names...)
	for name, d := range described {
		g := byName[name]
		fetched, answered := offsets[name]
		if !answered {
			continue
		}
		g.seen.State, g.assignor, g.err, g.shareLags = d.GroupState, d.Assignor, cmp.Or(d.Err, fetched.Err), map[metadata.TopicPartition]*int64{}
		for _, m := range d.Members {
			g.addMember(diagnosis.Member{ID: m.MemberID, Client: m.ClientID, Host: m.ClientHost, Topics: m.SubscribedTopicNames}, nil, m.Assignment, m.Assignment)
		}
		g.takeShareOffsets(fetched.Offsets)
	}
}

func (g *group) takeShareOffsets(offsets kadm.ShareOffsets) {
	for topic, partitions := range offsets {
		for index, o := range partitions {
			tp := metadata.TopicPartition{Topic: topic, Partition: index}
			if o.Err == nil && o.StartOffset >= 0 {
				g.committed[tp] = o.StartOffset
			}
			if o.Err == nil && o.Lag >= 0 {
				g.shareLags[tp] = &o.Lag
			}
		}
	}
}
