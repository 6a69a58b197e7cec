package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol"
)

// Without these a small request could ask for a reply a thousand times its size.
const (
	// describeMentionsMax is how often one request may name a resource.
	describeMentionsMax = 8
	// describeExtrasMax bounds its repeats and groups: any name is a group's, so the cluster's size does not bound those.
	describeExtrasMax = 10_000
	// repeatWeight is how many groups the answer to a repeat may be worth.
	repeatWeight = 50
)

// mentions counts what one request has had described.
type mentions struct {
	byResource map[metadata.ConfigResource]int
	extras     int
}

func (m *mentions) admit(resource metadata.ConfigResource) error {
	m.byResource[resource]++
	switch count := m.byResource[resource]; {
	case count > describeMentionsMax:
		return kafkaerr.New(kerr.InvalidRequest, "the request names this resource more than %d times", describeMentionsMax)
	case count > 1:
		m.extras += repeatWeight
	case resource.Kind == metadata.ConfigGroup:
		m.extras++
	default:
		return nil
	}
	if m.extras > describeExtrasMax {
		return kafkaerr.New(kerr.InvalidRequest, "the request names too many groups, or repeats too many resources")
	}
	return nil
}

func (s *Server) describeConfigs(ctx context.Context, call *protocol.Call, req *kmsg.DescribeConfigsRequest) *kmsg.DescribeConfigsResponse {
	resp := kmsg.NewPtrDescribeConfigsResponse()
	view, seen := s.configView(ctx), &mentions{byResource: map[metadata.ConfigResource]int{}}
	for _, asked := range req.Resources {
		result := kmsg.NewDescribeConfigsResponseResource()
		result.ResourceType, result.ResourceName = asked.ResourceType, asked.ResourceName
		target := configTarget{asked.ResourceType, asked.ResourceName}
		entries, err := s.configEntries(s.access(call), view, target, seen)
		result.ErrorCode, result.ErrorMessage = kafkaerr.Code(err), kafkaerr.Message(err)
		for _, entry := range entries {
			if len(asked.ConfigNames) == 0 || slices.Contains(asked.ConfigNames, entry.Name) {
				result.Configs = append(result.Configs, describedConfig(req, entry))
			}
		}
		resp.Resources = append(resp.Resources, result)
	}
	return resp
}

func (s *Server) configEntries(access access, view configView, target configTarget, seen *mentions) ([]settings.Entry, error) {
	if err := target.check(access, kmsg.ACLOperationDescribeConfigs); err != nil {
		return nil, err
	}
	if target.kind == kmsg.ConfigResourceTypeBrokerLogger {
		return s.describeLoggers(target.name)
	}
	resource, err := s.configResource(target)
	if err != nil {
		return nil, err
	}
	stored, err := view.stored(resource)
	if err == nil {
		err = seen.admit(resource)
	}
	if err != nil {
		return nil, err
	}
	switch current := s.Settings(); resource.Kind {
	case metadata.ConfigTopic:
		return s.describeTopic(stored, view.image.Topic(resource.Name).Partitions[0].Factor()), nil
	case metadata.ConfigGroup:
		return current.DescribeGroup(stored), nil
	case metadata.ConfigCluster:
		return current.DescribeCluster(), nil
	default:
		entries, factor := current.DescribeBroker(), int(current.ReplicationFactor(view.image))
		settings.FillDefault(entries, "default.replication.factor", factor)
		settings.FillDefault(entries, "min.insync.replicas", metadata.DefaultMinISR(factor, view.image.Level()))
		return entries, nil
	}
}

func (s *Server) describeTopic(configs map[string]string, factor int) []settings.Entry {
	entries := s.Settings().DescribeTopic(configs)
	settings.FillDefault(entries, "min.insync.replicas", metadata.DefaultMinISR(factor, s.image().Level()))
	return entries
}

func describedConfig(req *kmsg.DescribeConfigsRequest, entry settings.Entry) kmsg.DescribeConfigsResponseResourceConfig {
	config := kmsg.DescribeConfigsResponseResourceConfig{
		Name:        entry.Name,
		Value:       entry.Value,
		ReadOnly:    entry.ReadOnly,
		IsDefault:   entry.Source == kmsg.ConfigSourceDefaultConfig,
		Source:      entry.Source,
		IsSensitive: entry.Sensitive,
		ConfigType:  entry.Type,
	}
	if req.IncludeDocumentation {
		config.Documentation = &entry.Doc
	}
	if req.IncludeSynonyms {
		for _, synonym := range entry.Synonyms {
			config.ConfigSynonyms = append(config.ConfigSynonyms, kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{
				Name: synonym.Name, Value: &synonym.Value, Source: synonym.Source,
			})
		}
	}
	return config
}
