package balance

import (
	"cmp"
	"fmt"
	"slices"
)

// Resize gives each partition of a topic that many replicas. It keeps first replicas, and drops those on other brokers first.
func Resize(brokers []Broker, partitions []Partition, topic string, factor int) ([]Move, error) {
	l := newLayout(brokers, partitions)
	for p, partition := range partitions {
		for partition.Topic == topic && len(l.now[p]) < factor {
			to, ok := l.bestHome(p, noBroker)
			if !ok {
				return nil, fmt.Errorf("%d replicas need more brokers than the %d that run and take replicas", factor, len(l.brokers))
			}
			l.now[p] = append(l.now[p], noBroker)
			l.move(p, noBroker, to)
		}
		for partition.Topic == topic && len(l.now[p]) > factor {
			l.move(p, l.leastNeeded(p), noBroker)
			l.now[p] = slices.DeleteFunc(l.now[p], func(id int32) bool { return id == noBroker })
		}
	}
	return l.moves(), nil
}

const noBroker = -1

func (l *layout) leastNeeded(p int) int32 {
	keep := func(id int32) int {
		switch _, runs := l.rack[id]; {
		case !runs:
			return 0
		case id == l.now[p][0]:
			return 2
		}
		return 1
	}
	return slices.MinFunc(l.now[p], func(a, b int32) int {
		return cmp.Or(keep(a)-keep(b), l.rackMates(p, b, b)-l.rackMates(p, a, a), l.load[b]-l.load[a])
	})
}
