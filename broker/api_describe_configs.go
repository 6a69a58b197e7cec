package broker

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol"
)

func (b *Broker) describeConfigs(ctx context.Context, _ *protocol.Call, req *kmsg.DescribeConfigsRequest) *kmsg.DescribeConfigsResponse {
	resp := kmsg.NewPtrDescribeConfigsResponse()
	for _, asked := range req.Resources {
		result := kmsg.NewDescribeConfigsResponseResource()
		result.ResourceType, result.ResourceName = asked.ResourceType, asked.ResourceName
		entries, err := b.configEntries(ctx, asked.ResourceType, asked.ResourceName)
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

func (b *Broker) configEntries(ctx context.Context, kind kmsg.ConfigResourceType, name string) ([]settings.Entry, error) {
	resource, err := b.configResource(kind, name)
	if err != nil {
		return nil, err
	}
	stored, err := b.storedConfigs(ctx, resource)
	if err != nil {
		return nil, err
	}
	switch s := b.settings(); resource.Kind {
	case metadata.ConfigTopic:
		return s.DescribeTopic(stored), nil
	case metadata.ConfigGroup:
		return s.DescribeGroup(stored), nil
	case metadata.ConfigCluster:
		return s.DescribeCluster(), nil
	default:
		return s.DescribeBroker(), nil
	}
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
