package broker

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// configResource checks what a config request names. A broker answers for
// itself alone, since no other knows its start-up settings.
func (b *Broker) configResource(kind kmsg.ConfigResourceType, name string) (metadata.ConfigResource, error) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		return metadata.ConfigResource{Kind: metadata.ConfigTopic, Name: name}, metadata.ValidateTopicName(name)
	case kmsg.ConfigResourceTypeGroupConfig:
		if name == "" {
			return metadata.ConfigResource{}, kafkaerr.New(kerr.InvalidRequest, "the group has no name")
		}
		return metadata.ConfigResource{Kind: metadata.ConfigGroup, Name: name}, nil
	case kmsg.ConfigResourceTypeBroker:
		own := strconv.Itoa(int(b.static.NodeID))
		switch name {
		case "":
			return metadata.ConfigResource{Kind: metadata.ConfigCluster}, nil
		case own:
			return metadata.ConfigResource{Kind: metadata.ConfigBroker, Name: own}, nil
		}
		return metadata.ConfigResource{}, kafkaerr.New(kerr.InvalidRequest, "this is broker %s, not %.200q", own, name)
	}
	return metadata.ConfigResource{}, kafkaerr.New(kerr.InvalidRequest, "only topics, brokers and groups have settings, not resources of type %d", kind)
}

// storedConfigs returns the run-time settings of a resource.
func (b *Broker) storedConfigs(ctx context.Context, resource metadata.ConfigResource) (map[string]string, error) {
	image := b.image()
	switch resource.Kind {
	case metadata.ConfigCluster:
		return image.ClusterConfigs(), nil
	case metadata.ConfigBroker:
		return image.BrokerConfigs(b.static.NodeID), nil
	case metadata.ConfigGroup:
		return image.GroupConfigs(resource.Name), nil
	}
	image, err := b.controller.Lookup(ctx, []string{resource.Name})
	if err != nil {
		return nil, err
	}
	topic := image.Topic(resource.Name)
	if topic == nil {
		return nil, kafkaerr.New(kerr.UnknownTopicOrPartition, "there is no topic %q", resource.Name)
	}
	return topic.Configs, nil
}
