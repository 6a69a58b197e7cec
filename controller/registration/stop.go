package registration

import (
	"fmt"
	"slices"

	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// A count is some partitions, and the first of them.
type count struct {
	first metadata.TopicPartition
	n     int
}

func (c *count) add(topic string, index int) {
	if c.n++; c.n == 1 {
		c.first = metadata.TopicPartition{Topic: topic, Partition: int32(index)}
	}
}

// say appends a sentence about the partitions, if there are any.
func (c count) say(to []string, format string) []string {
	switch c.n {
	case 0:
		return to
	case 1:
		return append(to, fmt.Sprintf(format, c.first.String()))
	}
	return append(to, fmt.Sprintf(format, fmt.Sprintf("%s and %d more", c.first, c.n-1)))
}

// isCatchingUp leaves out a replica that cannot get into the ISR by fetching, and one that is only being added.
func isCatchingUp(p *metadata.Partition, id int32) bool {
	return p.Leader != metadata.NoLeader && slices.Contains(p.Replicas, id) && !slices.Contains(p.ISR, id) &&
		!slices.Contains(p.Adding, id) && !slices.Contains(p.Offline, id) && !slices.Contains(p.Full, id)
}

// CatchingUp says which of a broker's replicas are not in sync yet, if any.
func CatchingUp(image *metadata.Image, id int32) []string {
	var behind count
	for topic := range image.Topics() {
		for i, p := range topic.Partitions {
			if isCatchingUp(p, id) {
				behind.add(topic.Name, i)
			}
		}
	}
	return behind.say(nil, "it is still catching up on %s")
}

// MayStop returns what to wait for before a broker is stopped, and what its stop costs even then.
func MayStop(image *metadata.Image, s *settings.Server, id int32) (obstacles, costs []string) {
	if image.Broker(id) == nil {
		return nil, nil
	}
	var needed, offline, short count
	for topic := range image.Topics() {
		setting := s.Topic(topic.Configs).MinInSyncReplicas
		for i, p := range topic.Partitions {
			switch minISR := p.MinISR(setting, image.Level()); {
			case !slices.Contains(p.ISR, id) || len(p.ISR) > minISR:
			case len(p.ISR) < p.Factor():
				needed.add(topic.Name, i)
			case len(p.ISR) == 1:
				offline.add(topic.Name, i)
			default:
				short.add(topic.Name, i)
			}
		}
	}
	obstacles = needed.say(CatchingUp(image, id), "too few other replicas of %s are in sync to take acks=all")
	costs = offline.say(nil, "there is no other replica of %s")
	return obstacles, short.say(costs, "min.insync.replicas needs every replica of %s")
}
