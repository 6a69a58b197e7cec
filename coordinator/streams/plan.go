package streams

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"sazava/coordinator/streams/topology"
	"sazava/internal/metadata"
)

// A plan is a group's topology, with what it comes to on this cluster.
type plan struct {
	*topology.Topology
	// topics is sorted, and has each one once.
	topics []string
	// inputs has the topics that each subtopology reads, and readers the subtopologies that read each topic.
	inputs, readers map[string][]string
	bytes           int64

	// The rest is as of the image at revision, unless layout is nil.
	revision   int64
	topicsHash int64
	layout     *topology.Layout
}

func newPlan(t *topology.Topology) *plan {
	p := &plan{Topology: t, topics: slices.Compact(slices.Sorted(t.Topics())), inputs: map[string][]string{}, readers: map[string][]string{}}
	for _, s := range t.Subtopologies {
		p.inputs[s.SubtopologyID] = topology.Inputs(&s)
		for _, topic := range p.inputs[s.SubtopologyID] {
			p.readers[topic] = append(p.readers[topic], s.SubtopologyID)
		}
	}
	p.bytes = topologySize(t)
	return p
}

// follow brings the layout up to date. It is worked out again only when one of its own topics has been created, deleted or grown.
func (p *plan) follow(image *metadata.Image) {
	if p.layout != nil && p.revision == image.Revision {
		return
	}
	hash := fnv.New64a()
	for _, name := range p.topics {
		if topic := image.Topic(name); topic != nil {
			hash.Write(binary.BigEndian.AppendUint32(topic.ID[:], uint32(len(topic.Partitions))))
		}
	}
	if sum := int64(hash.Sum64()); p.layout == nil || sum != p.topicsHash {
		p.topicsHash, p.layout = sum, new(p.Resolve(topology.PartitionsIn(image)))
	}
	p.revision = image.Revision
}

func (p *plan) isReady() bool { return p.layout.Fault == 0 }
