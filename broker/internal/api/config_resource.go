package api

import (
	"cmp"
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
)

// A configTarget is a resource as a request names it.
type configTarget struct {
	kind kmsg.ConfigResourceType
	name string
}

// check asks for an operation on the topic or group, and on the cluster for anything else.
func (t configTarget) check(access access, op kmsg.ACLOperation) error {
	switch t.kind {
	case kmsg.ConfigResourceTypeTopic:
		return access.check(acl.RightTo(op, kmsg.ACLResourceTypeTopic), t.name)
	case kmsg.ConfigResourceTypeGroupConfig:
		return access.check(acl.RightTo(op, kmsg.ACLResourceTypeGroup), t.name)
	default:
		return access.checkCluster(acl.RightTo(op, kmsg.ACLResourceTypeCluster))
	}
}

// configResource checks what a config request names. A broker answers for
// itself alone, since no other knows its start-up settings.
func (s *Server) configResource(target configTarget) (metadata.ConfigResource, error) {
	switch name := target.name; target.kind {
	case kmsg.ConfigResourceTypeTopic:
		return metadata.ConfigResource{Kind: metadata.ConfigTopic, Name: name}, metadata.ValidateTopicName(name)
	case kmsg.ConfigResourceTypeGroupConfig:
		if name == "" {
			return metadata.ConfigResource{}, kafkaerr.New(kerr.InvalidRequest, "the group has no name")
		}
		return metadata.ConfigResource{Kind: metadata.ConfigGroup, Name: name}, nil
	case kmsg.ConfigResourceTypeBroker:
		own := strconv.Itoa(int(s.Static.NodeID))
		switch name {
		case "":
			return metadata.ConfigResource{Kind: metadata.ConfigCluster}, nil
		case own:
			return metadata.ConfigResource{Kind: metadata.ConfigBroker, Name: own}, nil
		}
		return metadata.ConfigResource{}, kafkaerr.New(kerr.InvalidRequest, "this is broker %s, not %.200q", own, name)
	}
	return metadata.ConfigResource{}, kafkaerr.New(kerr.InvalidRequest, "only topics, brokers and groups have settings, not resources of type %d", target.kind)
}

// A configView reads run-time settings, with every change that any broker has
// acknowledged. While etcd has no quorum it reads the last that were seen.
type configView struct {
	image *metadata.Image
	stale error
}

func (s *Server) configView(ctx context.Context) configView {
	image, err := s.Controller.Current(ctx)
	return configView{image, err}
}

func (v configView) stored(resource metadata.ConfigResource) (map[string]string, error) {
	if resource.Kind == metadata.ConfigTopic && v.image.Topic(resource.Name) == nil {
		// Only a current image proves that a topic does not exist.
		return nil, cmp.Or(v.stale, kafkaerr.New(kerr.UnknownTopicOrPartition, "there is no topic %q", resource.Name))
	}
	return v.image.Configs(resource).Values, nil
}
