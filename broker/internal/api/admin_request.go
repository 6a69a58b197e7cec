package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

// logsTimeout bounds a request's wait for this broker to make logs.
const logsTimeout = 20 * time.Second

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

// withinAdminTimeout makes a request answer before its client hangs up. One that
// gives no time still gets its result, within the controller's own bounds.
func withinAdminTimeout(ctx context.Context, millis int32) (context.Context, context.CancelFunc) {
	if millis <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(millis)*time.Millisecond)
}
