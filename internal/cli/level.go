package cli

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// level is 0 if the cluster does not say, as Kafka does not.
func (s *session) level(ctx context.Context) int16 {
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "sazava", "1"
	resp, err := req.RequestWith(ctx, s)
	if err != nil {
		return 0
	}
	for _, feature := range resp.FinalizedFeatures {
		if feature.Name == metadata.LevelFeature {
			return feature.MaxVersionLevel
		}
	}
	return 0
}
