package broker

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

// createDeadLetterTopic takes a topic that another leader has just created for its own work.
func (b *Broker) createDeadLetterTopic(ctx context.Context, topic metadata.NewTopic) error {
	err := b.controller.CreateTopics(ctx, []metadata.NewTopic{topic}, false)[0].Err
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}
