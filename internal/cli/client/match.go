package client

import (
	"context"
	"errors"
	"slices"

	"sazava/internal/javaregex"
	"sazava/internal/wake"
)

// MatchingTopics lists the topics whose names match, leaving out internal ones.
func (c *Client) MatchingTopics(ctx context.Context, pattern *javaregex.Pattern) ([]string, error) {
	m, err := c.Metadata(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, topic := range m.Topics.Sorted() {
		matches, err := pattern.Match(topic.Topic)
		if err != nil {
			return nil, err
		}
		if matches && !topic.IsInternal {
			names = append(names, topic.Topic)
		}
	}
	return names, nil
}

// follow keeps the consumer on the topics that match, until ctx ends or the pattern gives up.
func (r *reader) follow(ctx context.Context, reading []string) error {
	for wake.Sleep(ctx, topicsRefresh) == nil {
		matching, err := r.client.MatchingTopics(ctx, r.job.Pattern)
		if errors.Is(err, javaregex.ErrTooSlow) {
			return err
		}
		if err != nil || slices.Equal(matching, reading) {
			continue // Like the consumer, this outlasts a cluster that is away.
		}
		r.consumer.PurgeTopicsFromConsuming(slices.DeleteFunc(reading, func(name string) bool { return slices.Contains(matching, name) })...)
		r.consumer.AddConsumeTopics(matching...)
		reading = matching
	}
	return nil
}
