package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

// updateFeatures takes each feature's present level, and refuses any other. As on Kafka, one refusal fails all.
func (s *Server) updateFeatures(ctx context.Context, call *protocol.Call, req *kmsg.UpdateFeaturesRequest) *kmsg.UpdateFeaturesResponse {
	err := s.access(call).checkCluster(acl.ClusterAlter)
	all := features(s.configView(ctx).image.Level())
	for _, update := range req.FeatureUpdates {
		err = cmp.Or(err, checkFeatureUpdate(all, update))
	}
	resp := &kmsg.UpdateFeaturesResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	for _, update := range req.FeatureUpdates {
		if err == nil {
			resp.Results = append(resp.Results, kmsg.UpdateFeaturesResponseResult{Feature: update.Feature})
		}
	}
	return resp
}

func checkFeatureUpdate(all []feature, update kmsg.UpdateFeaturesRequestFeatureUpdate) error {
	own := feature{name: update.Feature}
	if i := slices.IndexFunc(all, func(f feature) bool { return f.name == update.Feature }); i >= 0 {
		own = all[i]
	}
	refuse := func(why string) error {
		return kafkaerr.New(kerr.InvalidUpdateVersion, "Invalid update version %d for feature %.200s. %s", update.MaxVersionLevel, update.Feature, why)
	}
	switch level := update.MaxVersionLevel; {
	case level == own.finalized:
		return nil
	case level < own.oldest || level > own.newest:
		return refuse("This release does not support it.")
	case level > own.finalized:
		return refuse("The controller raises it by itself, once every node that the cluster knows can read it.")
	}
	return refuse("Sazava does not lower a feature's level.")
}
