package settings

import (
	"slices"
	"strings"

	"sazava/internal/metadata"
)

// The values of container.network, besides none.
const (
	BridgeNetwork = "bridge"
	RoutedNetwork = "routed"
)

func (s *Server) containerRows() []setting {
	return []setting{
		row("container.network", "none", oneOf(&s.ContainerNetwork, "none", BridgeNetwork, RoutedNetwork),
			"How clients reach this container: through published ports too, or only at its own addresses. Unless it is `none`, a lone broker with no `advertised.listeners` advertises [the way each client came in](../use/docker.md#listeners). The image sets `bridge`, or `routed` in Kubernetes."),
	}
}

// VariablePrefix returns what the variables that hold settings start with.
func VariablePrefix(environ []string) string {
	const bitnami = "KAFKA_CFG_"
	if slices.ContainsFunc(environ, func(variable string) bool { return strings.HasPrefix(variable, bitnami) }) {
		return bitnami
	}
	return "KAFKA_"
}

// ParseListeners returns nil for a bad value, as do ParseVoters and
// ParseDeclaredTopics. They serve those who amend settings before Load checks them.
func ParseListeners(text string) (all []Listener) {
	listeners(&all).set(text)
	return all
}

// ParseVoters reads controller.quorum.voters.
func ParseVoters(text string) (all []Voter) {
	voters(&all).set(text)
	return all
}

// ParseDeclaredTopics reads create.topics.
func ParseDeclaredTopics(text string) []metadata.NewTopic {
	topics, _ := declaredTopics(text)
	return topics
}

// ControllerListeners returns those in the setting listeners that are not in s.Listeners.
func (s *Server) ControllerListeners() []Listener {
	return slices.DeleteFunc(slices.Clone(s.spelt.listeners), func(l Listener) bool { return s.controllerRank(l.Name) < 0 })
}
