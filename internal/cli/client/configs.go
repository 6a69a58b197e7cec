package client

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Config is one setting of a resource.
type Config = kmsg.DescribeConfigsResponseResourceConfig

// Configs returns the settings of resources of one kind, by resource name.
func (c *Client) Configs(ctx context.Context, kind kmsg.ConfigResourceType, names ...string) (map[string][]Config, error) {
	configs := map[string][]Config{}
	if len(names) == 0 {
		return configs, nil
	}
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.IncludeSynonyms = true
	for _, name := range names {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name})
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, r := range resp.Resources {
		if err := Refused(r.ErrorCode, r.ErrorMessage); err != nil {
			return nil, err
		}
		slices.SortFunc(r.Configs, func(a, b Config) int { return cmp.Compare(a.Name, b.Name) })
		configs[r.ResourceName] = r.Configs
	}
	return configs, nil
}

// AlterConfigs sets some settings of a resource and removes others, all or none.
func (c *Client) AlterConfigs(ctx context.Context, kind kmsg.ConfigResourceType, name string, set map[string]string, remove []string) error {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: name}
	for _, key := range remove {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: kmsg.IncrementalAlterConfigOpDelete})
	}
	for key, value := range set {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: kmsg.IncrementalAlterConfigOpSet, Value: &value})
	}
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.Resources = append(req.Resources, resource)
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	for _, r := range resp.Resources {
		err = errors.Join(err, Refused(r.ErrorCode, r.ErrorMessage))
	}
	return err
}

// OwnConfigs returns the settings that were given to one topic or broker while it ran.
func (c *Client) OwnConfigs(ctx context.Context, kind kmsg.ConfigResourceType, name string) (map[string]string, error) {
	configs, err := c.Configs(ctx, kind, name)
	own := map[string]string{}
	for _, config := range configs[name] {
		if config.Source == kmsg.ConfigSourceDynamicTopicConfig || config.Source == kmsg.ConfigSourceDynamicBrokerConfig {
			own[config.Name] = Text(config.Value)
		}
	}
	return own, err
}

// AlterQuotas changes those of one entity, all or none.
func (c *Client) AlterQuotas(ctx context.Context, entry kadm.AlterClientQuotaEntry) error {
	altered, err := c.Admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{entry})
	for _, result := range altered {
		err = cmp.Or(err, Explained(result.Err, result.ErrMessage))
	}
	return err
}
