package api

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/health"
	"sazava/internal/metadata"
	"sazava/protocol"
)

var softwareText = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?$`)

type feature struct {
	name                      string
	oldest, newest, finalized int16
}

// features lists Kafka's features, which are always at their newest, and the cluster's level.
func features(level metadata.Level) []feature {
	return []feature{
		{"eligible.leader.replicas.version", 0, 1, 1},
		{"group.version", 0, 1, 1},
		// Level 1 says that voters can be added and removed.
		{"kraft.version", 0, 1, 1},
		// Level 25 is Kafka 4.0's. Tools refuse a level that is newer than they are.
		{"metadata.version", 7, 25, 25},
		{metadata.LevelFeature, int16(metadata.Level1), int16(metadata.NewestLevel), int16(level)},
		{"share.version", 0, 2, 2 * int16(min(level-metadata.Level1, 1))},
		{"streams.version", 0, 1, int16(min(level-metadata.Level1, 1))},
		{"transaction.version", 0, 2, 2},
	}
}

func (s *Server) apiVersions(_ context.Context, call *protocol.Call, req *kmsg.ApiVersionsRequest) *kmsg.ApiVersionsResponse {
	resp := kmsg.NewPtrApiVersionsResponse()
	if err := cmp.Or(s.checkGreeting(req), s.checkProof(call), s.checkHealth(call)); err != nil {
		resp.ErrorCode = err.Code
		return resp
	}
	level := s.image().Level()
	for _, key := range slices.Sorted(maps.Keys(s.routes)) {
		if route := s.routes[key]; route.Level <= level {
			resp.ApiKeys = append(resp.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key, MinVersion: route.Min, MaxVersion: route.Max})
		}
	}
	all := features(level)
	// Clients keep the answer with the highest epoch, so the epoch rises with the level.
	resp.FinalizedFeaturesEpoch = int64(len(all)) + int64(level)
	for _, f := range all {
		// Clients before v4 reject a feature whose range starts at 0.
		if f.oldest > 0 || req.Version >= 4 {
			resp.SupportedFeatures = append(resp.SupportedFeatures,
				kmsg.ApiVersionsResponseSupportedFeature{Name: f.name, MinVersion: f.oldest, MaxVersion: f.newest})
		}
		if f.finalized > 0 {
			resp.FinalizedFeatures = append(resp.FinalizedFeatures,
				kmsg.ApiVersionsResponseFinalizedFeature{Name: f.name, MinVersionLevel: f.finalized, MaxVersionLevel: f.finalized})
		}
	}
	return resp
}

// checkGreeting also tells a client that this is not the broker it meant to reach (KIP-1242).
func (s *Server) checkGreeting(req *kmsg.ApiVersionsRequest) *kerr.Error {
	switch {
	case req.Version >= 3 && (!softwareText.MatchString(req.ClientSoftwareName) || !softwareText.MatchString(req.ClientSoftwareVersion)):
		return kerr.InvalidRequest
	case (req.ClusterID == nil) != (req.NodeID == -1):
		return kerr.InvalidRequest
	case req.ClusterID != nil && (*req.ClusterID != s.image().ClusterID || req.NodeID != s.Static.NodeID):
		return kerr.RebootstrapRequired
	}
	return nil
}

// checkHealth answers a health check here, since this is the one request that needs no login.
func (s *Server) checkHealth(call *protocol.Call) *kerr.Error {
	if call.ClientID == health.ClientID && !s.healthy.Load() {
		return kerr.BrokerNotAvailable
	}
	return nil
}
