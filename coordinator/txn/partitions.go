package txn

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

// UnknownPartitions returns nil if the image has all of a claim's partitions,
// under the topic ids that the claim names. Otherwise it returns an error for each.
func UnknownPartitions(image *metadata.Image, claim Claim) []error {
	var errs []error
	for i, tp := range claim.Partitions {
		if image.Partition(tp.Topic, tp.Partition) != nil && (claim.TopicIDs == nil || claim.TopicIDs[i] == image.Topic(tp.Topic).ID) {
			continue
		}
		if errs == nil {
			errs = slices.Repeat([]error{kerr.OperationNotAttempted}, len(claim.Partitions))
		}
		errs[i] = kerr.UnknownTopicOrPartition
	}
	return errs
}
