package api

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol"
)

// alterConfigsTimeout bounds requests that carry no timeout of their own. It is
// below clients' 30 s, so that they hear a retriable code and not silence.
const alterConfigsTimeout = 15 * time.Second

// An alteration is what a request asks of one resource.
type alteration struct {
	configTarget
	changes []settings.Change
	replace bool // settings that changes leave out are removed
}

func (s *Server) alterConfigs(ctx context.Context, call *protocol.Call, req *kmsg.AlterConfigsRequest) *kmsg.AlterConfigsResponse {
	all := make([]alteration, len(req.Resources))
	for i, resource := range req.Resources {
		all[i] = alteration{configTarget: configTarget{resource.ResourceType, resource.ResourceName}, replace: true}
		for _, config := range resource.Configs {
			all[i].changes = append(all[i].changes, settings.Change{Key: config.Name, Op: kmsg.IncrementalAlterConfigOpSet, Value: config.Value})
		}
	}
	resp := kmsg.NewPtrAlterConfigsResponse()
	for i, err := range s.alterEach(ctx, call, all, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.AlterConfigsResponseResource{
			ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err), ResourceType: all[i].kind, ResourceName: all[i].name,
		})
	}
	return resp
}

func (s *Server) incrementalAlterConfigs(ctx context.Context, call *protocol.Call, req *kmsg.IncrementalAlterConfigsRequest) *kmsg.IncrementalAlterConfigsResponse {
	all := make([]alteration, len(req.Resources))
	for i, resource := range req.Resources {
		all[i].configTarget = configTarget{resource.ResourceType, resource.ResourceName}
		for _, config := range resource.Configs {
			all[i].changes = append(all[i].changes, settings.Change{Key: config.Name, Op: config.Op, Value: config.Value})
		}
	}
	resp := kmsg.NewPtrIncrementalAlterConfigsResponse()
	for i, err := range s.alterEach(ctx, call, all, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.IncrementalAlterConfigsResponseResource{
			ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err), ResourceType: all[i].kind, ResourceName: all[i].name,
		})
	}
	return resp
}

// alterEach returns one outcome for each alteration. Each succeeds or fails alone.
func (s *Server) alterEach(ctx context.Context, call *protocol.Call, all []alteration, validateOnly bool) []error {
	ctx, cancel := context.WithTimeout(ctx, alterConfigsTimeout)
	defer cancel()
	mentions := map[configTarget]int{}
	for _, a := range all {
		mentions[a.configTarget]++
	}
	commit := s.Controller.AlterConfigs
	if validateOnly {
		commit = s.configView(ctx).rehearse
	}
	outcomes, access := make([]error, len(all)), s.access(call)
	for i, a := range all {
		if mentions[a.configTarget] > 1 {
			outcomes[i] = kafkaerr.New(kerr.InvalidRequest, "the request names %.200q more than once", a.name)
		} else if outcomes[i] = a.check(access, kmsg.ACLOperationAlterConfigs); outcomes[i] == nil {
			outcomes[i] = s.alter(ctx, a, commit)
		}
		if outcomes[i] == nil && !validateOnly {
			s.auditor(call).logAlteration(a)
		}
	}
	return outcomes
}

type (
	configEdit   = func(current map[string]string) (map[string]string, error)
	configCommit = func(context.Context, metadata.ConfigResource, configEdit) error
)

// rehearse is a configCommit that stores nothing.
func (v configView) rehearse(_ context.Context, resource metadata.ConfigResource, edit configEdit) error {
	current, err := v.stored(resource)
	if err == nil {
		_, err = edit(current)
	}
	return err
}

func (s *Server) alter(ctx context.Context, a alteration, commit configCommit) (err error) {
	if a.kind == kmsg.ConfigResourceTypeBrokerLogger {
		if a, err = asLogLevel(a); err != nil {
			return err
		}
	}
	if a.kind == kmsg.ConfigResourceTypeTopic && a.name == "" {
		return kafkaerr.New(kerr.InvalidRequest, "the topic has no name; defaults for topics are broker settings")
	}
	resource, err := s.configResource(a.configTarget)
	if err != nil {
		return err
	}
	return commit(ctx, resource, func(current map[string]string) (map[string]string, error) {
		before := current
		if a.replace {
			current = nil
		}
		next, err := alterRules(s.Settings(), resource)(current, a.changes)
		if err == nil && resource.Kind == metadata.ConfigTopic {
			err = cmp.Or(s.Settings().CheckTierable(resource.Name, next), s.Settings().CheckTierChange(before, next))
		}
		if err == nil && resource.Kind == metadata.ConfigBroker {
			err = checkStores(s.Settings(), s.Static.WithDynamic(nil, next))
		}
		return next, err
	})
}

func alterRules(s *settings.Server, resource metadata.ConfigResource) settings.Alter {
	switch resource.Kind {
	case metadata.ConfigTopic:
		return s.AlterTopic
	case metadata.ConfigGroup:
		return s.AlterGroup
	case metadata.ConfigCluster:
		return s.AlterCluster
	default:
		return s.AlterBroker
	}
}
