package settings

import (
	"fmt"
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

// SiftDeclaredTopics returns create.topics without the entries that cannot be read, and what is wrong with each of those.
func SiftDeclaredTopics(text string) (sound string, faults []error) {
	var kept, names []string
	for _, entry := range splitOutsideBrackets(text, `,\s`) {
		topic, err := declaredTopic(entry)
		if err == nil {
			err = parseAll("topic", new(Topic).table(), topic.Configs)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%.200q: %w", entry, err))
		} else if !slices.Contains(names, topic.Name) {
			kept, names = append(kept, entry), append(names, topic.Name)
		}
	}
	return strings.Join(kept, ","), faults
}

// ParseZooKeeper reads zookeeper.connect.
func ParseZooKeeper(text string) (z ZooKeeper) {
	zooKeeper(&z).set(text)
	return z
}

// OpenListener returns a PLAINTEXT listener, the brokers' own if it is one.
func (s *Server) OpenListener() (open Listener, found bool) {
	for _, listener := range s.Listeners {
		if s.Protocol(listener.Name) == plaintext && (!found || listener.Name == s.InterBrokerListener) {
			open, found = listener, true
		}
	}
	return open, found
}

// ControllerListeners returns those in the setting listeners that are not in s.Listeners.
func (s *Server) ControllerListeners() []Listener {
	return slices.DeleteFunc(slices.Clone(s.spelt.listeners), func(l Listener) bool { return s.controllerRank(l.Name) < 0 })
}
