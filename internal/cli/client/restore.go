package client

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/extension"
)

// RestoreTopic returns once the topic exists. The broker may take long to read the bucket first.
func (c *Client) RestoreTopic(ctx context.Context, q extension.Restore) (*extension.Restored, error) {
	patient, err := c.with([]kgo.Opt{kgo.RequestTimeoutOverhead(extension.RestoreTimeout), kgo.RequestRetries(1)})
	if err != nil {
		return nil, err
	}
	defer patient.Close()
	answer, err := extension.Ask(ctx, patient, extension.Question{Restore: &q})
	if err == nil && answer.Restored == nil {
		err = extension.ErrUnsupported
	}
	return answer.Restored, err
}
