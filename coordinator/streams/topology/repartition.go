package topology

import "cmp"

// A span is the partition counts that a repartition topic can rightly have. Kafka takes the count from the
// widest input of a writer that it knows when it comes to the topic, so its answer depends on the order in which
// it visits the subtopologies. A join on a foreign key makes a loop, in which no order is the natural one.
type span struct {
	least, most int32
	// fixed is set if the application has chosen the count.
	fixed bool
}

// spans returns those of the repartition topics. A topic that no source leads to has the zero span.
func (t *Topology) spans(partitions func(topic string) int32) map[string]span {
	spans, readers := map[string]span{}, map[string][]int{}
	queue, queued := make([]int, 0, len(t.Subtopologies)), make([]bool, len(t.Subtopologies))
	for i, s := range t.Subtopologies {
		queue, queued[i] = append(queue, i), true
		for _, topic := range s.RepartitionSourceTopics {
			readers[topic.Topic] = append(readers[topic.Topic], i)
			if topic.NumPartitions > 0 {
				spans[topic.Topic] = span{topic.NumPartitions, topic.NumPartitions, true}
			}
		}
	}
	// A span only ever widens, so the queue runs dry.
	for ; len(queue) > 0; queue = queue[1:] {
		s := &t.Subtopologies[queue[0]]
		queued[queue[0]] = false
		written := inputSpan(s, spans, partitions)
		for _, topic := range s.RepartitionSinkTopics {
			before := spans[topic]
			if before.fixed || before.widen(written) == before {
				continue
			}
			spans[topic] = before.widen(written)
			for _, reader := range readers[topic] {
				if !queued[reader] {
					queue, queued[reader] = append(queue, reader), true
				}
			}
		}
	}
	return spans
}

func inputSpan(s *Subtopology, spans map[string]span, partitions func(string) int32) span {
	var certain int32
	var derived span
	for _, topic := range s.SourceTopics {
		certain = max(certain, partitions(topic))
	}
	for _, topic := range s.RepartitionSourceTopics {
		if input := spans[topic.Topic]; input.fixed {
			certain = max(certain, input.most)
		} else {
			derived = derived.widen(input)
		}
	}
	return span{least: cmp.Or(certain, derived.least), most: max(certain, derived.most)}
}

func (s span) widen(other span) span {
	if s.most == 0 || other.most == 0 {
		return cmp.Or(s, other)
	}
	return span{least: min(s.least, other.least), most: max(s.most, other.most)}
}

// choose keeps the count of a topic that exists, if that is one of the right ones.
func (s span) choose(existing int32) int32 {
	if s.least <= existing && existing <= s.most {
		return existing
	}
	return s.most
}
