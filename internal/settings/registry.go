package settings

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// SchemaRegistry is for the built-in schema registry.
type SchemaRegistry struct {
	SchemaRegistryEnable        bool
	SchemaRegistryListener      string // "" for off
	SchemaRegistryTopic         string
	SchemaRegistryIgnoredGroups []string
}

func (s *Server) registryRows() []setting {
	return []setting{
		row("schema.registry.enable", "true", boolean(&s.SchemaRegistryEnable),
			"Serves the [schema registry](../use/schemas.md). Where `http.console.enable` is `false`, HTTP offers it only if this or `schema.registry.listener` is given."),
		row("schema.registry.listener", "off", addressOrOff(&s.SchemaRegistryListener),
			"Where its API is served at the root, besides `/registry` on `http.listener`. The image has `:8081`, unless `http.listener` is off or on one interface, and only warns if that is taken."),
		row("schema.registry.topic", "_schemas", parsed(&s.SchemaRegistryTopic, kmsg.ConfigTypeString, "a topic's name", func(text string) (string, bool) {
			return text, metadata.ValidateTopicName(text) == nil && !metadata.IsInternal(text)
		}), "The topic that holds the schemas. Give every broker the same."),
		row("schema.registry.ignored.groups", unset, list(&s.SchemaRegistryIgnoredGroups, "a list of groups"),
			"The groups of other registries that use another topic. While any other registry's group is live, this one only reads."),
	}
}
