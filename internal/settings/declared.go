package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
)

// Declared is what a broker creates at start, unless it exists.
type Declared struct {
	Topics []metadata.NewTopic
	ACLs   []acl.Binding
}

func (s *Server) declaredRows() []setting {
	return []setting{
		row("create.topics", unset, anyText(&s.createTopics),
			"[Topics to create](../use/docker.md#declared-topics-users-and-acls) at start, such as `orders:6:3,prices:1:1:compact:segment.ms=60000`."),
		row("create.acls", unset, anyText(&s.createACLs),
			"ACLs to create at start, such as `allow User:alice read,write topic orders; allow User:alice read group shop-*`.").secret(),
	}
}

// Topic returns the declared topic of that name.
func (d Declared) Topic(name string) (metadata.NewTopic, bool) {
	i := slices.IndexFunc(d.Topics, func(t metadata.NewTopic) bool { return t.Name == name })
	if i < 0 {
		return metadata.NewTopic{}, false
	}
	return d.Topics[i], true
}

func (s *Server) resolveDeclared() (err error) {
	d := &s.Declared
	if d.Topics, err = declaredTopics(s.createTopics); err != nil {
		return fmt.Errorf("create.topics: %w", err)
	}
	for _, topic := range d.Topics {
		if err := s.ValidateTopic(topic.Configs); err != nil {
			return fmt.Errorf("create.topics: %s: %w", topic.Name, err)
		}
	}
	if d.ACLs, err = acl.ParseDeclared(s.createACLs); err != nil {
		return fmt.Errorf("create.acls: %w", err)
	}
	if len(d.ACLs) > 0 && !s.Authorizer {
		return errors.New("create.acls would protect nothing without an authorizer: set authorizer.class.name to " + standardAuthorizer)
	}
	return nil
}

// fitDeclared keeps a lone broker from waiting for others, and returns its warnings.
func (s *Server) fitDeclared() (warnings []string) {
	if len(s.Voters)+len(s.EtcdEndpoints) > 0 || s.Discovers() {
		return nil
	}
	for i, topic := range s.Declared.Topics {
		replicas := topic.ReplicationFactor
		if replicas == metadata.Default {
			replicas = s.DefaultReplicationFactor
		}
		if replicas > 1 {
			s.Declared.Topics[i].ReplicationFactor = 1
			warnings = append(warnings, fmt.Sprintf("create.topics: %s is to have %d replicas, but gets 1, since this broker is alone", topic.Name, replicas))
		}
	}
	return warnings
}

func declaredTopics(text string) ([]metadata.NewTopic, error) {
	var topics []metadata.NewTopic
	for _, entry := range splitOutsideBrackets(text, `,\s`) {
		topic, err := declaredTopic(entry)
		if err != nil {
			return nil, fmt.Errorf("%.200q: %w", entry, err)
		}
		topics = append(topics, topic)
	}
	if name, ok := repeated(topics, func(t metadata.NewTopic) string { return t.Name }); ok {
		return nil, fmt.Errorf("%s is named twice", name)
	}
	return topics, nil
}

// declaredTopic reads name:partitions:replicas, then a cleanup policy or key=value any number of times.
func declaredTopic(entry string) (metadata.NewTopic, error) {
	parts := append(strings.SplitN(entry, ":", 4), "", "", "")
	topic := metadata.NewTopic{Name: parts[0], Configs: map[string]string{}}
	if err := metadata.ValidateTopicName(topic.Name); err != nil {
		return topic, err
	}
	if metadata.IsInternal(topic.Name) {
		return topic, errors.New("the broker creates its internal topics itself")
	}
	partitions, partitionsOK := countOrDefault(parts[1], 32)
	replicas, replicasOK := countOrDefault(parts[2], 16)
	if !partitionsOK || !replicasOK {
		return topic, errors.New("a topic is name:partitions:replicas, with counts of at least 1")
	}
	topic.Partitions, topic.ReplicationFactor = int32(partitions), int16(replicas)
	for _, config := range splitOutsideBrackets(parts[3], ":") {
		key, text, hasKey := strings.Cut(config, "=")
		if !hasKey {
			key, text = "cleanup.policy", config
		}
		topic.Configs[key] = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	}
	return topic, nil
}

func countOrDefault(text string, bits int) (int64, bool) {
	if text == "" {
		return metadata.Default, true
	}
	count, err := strconv.ParseInt(text, 10, bits)
	return count, err == nil && count > 0
}

// splitOutsideBrackets takes the separators as a regular expression's class of characters.
func splitOutsideBrackets(text, separators string) []string {
	return regexp.MustCompile(`(\[[^\]]*\]|[^`+separators+`])+`).FindAllString(text, -1)
}
