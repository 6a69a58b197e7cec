package group

import (
	"github.com/twmb/franz-go/pkg/kerr"
)

// Fetch serves OffsetFetch by filling in fetch.Offsets. It leaves alone those that were never committed.
func (m *Machine) Fetch(fetch *Fetch) error {
	g := m.groups[fetch.Group]
	if g == nil {
		return nil
	}
	if fetch.Member != nil {
		if err := g.membership().CheckFetch(*fetch.Member); err != nil {
			return err
		}
	}
	image := m.options.Image()
	if fetch.All {
		for _, tp := range g.partitions() {
			if stored := g.offsets[tp]; stored != nil && !stored.outlivedTopic(image, tp.Topic) {
				fetch.Offsets = append(fetch.Offsets, NoOffset(tp, image.Topic(tp.Topic).ID))
			}
		}
	}
	for i := range fetch.Offsets {
		o := &fetch.Offsets[i]
		switch stored := g.offsets[o.TopicPartition]; {
		case o.Err != nil:
		case fetch.RequireStable && g.isPending(o.TopicPartition):
			o.Err = kerr.UnstableOffsetCommit
		case stored != nil && !stored.outlivedTopic(image, o.Topic):
			o.Offset, o.LeaderEpoch, o.Metadata = stored.Offset.Offset, stored.LeaderEpoch, stored.Metadata
		}
	}
	return nil
}
