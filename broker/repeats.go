package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

var errRepeatedTopic = kafkaerr.New(kerr.InvalidRequest, "the request names this topic more than once")

// splitRepeats returns the items whose key is theirs alone, and the first item
// for each of the other keys. Kafka refuses those, once each.
func splitRepeats[T any, K comparable](items []T, key func(T) K) (single, repeated []T) {
	counts := make(map[K]int, len(items))
	for _, item := range items {
		counts[key(item)]++
	}
	for _, item := range items {
		switch count := counts[key(item)]; {
		case count == 1:
			single = append(single, item)
		case count > 1:
			repeated = append(repeated, item)
			delete(counts, key(item))
		}
	}
	return single, repeated
}
