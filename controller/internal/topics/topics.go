// Package topics decides what new topics and new partitions look like.
//
// # Invariants
//
//   - Nothing here does I/O. Errors carry Kafka's codes.
//   - A topic that is returned fits in one key.
package topics

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/keys"
	"sazava/controller/placement"
	"sazava/controller/transition"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

const (
	// MaxPartitionsPerRequest is Kafka's limit too.
	MaxPartitionsPerRequest = 10_000

	// reservedName is that of Kafka's metadata log, which tools treat specially.
	reservedName = "__cluster_metadata"
)

// A Planner plans changes to one image, each in the light of those before.
type Planner struct {
	image    *metadata.Image
	settings *settings.Server
	placer   *placement.Placer
	// names holds, by folded form, those that are planned and those that could collide.
	names map[string]string
	// caseless is nil unless a broker's disk ignores case.
	caseless *caselessNames
}

// NewPlanner costs a pass over all partitions.
func NewPlanner(image *metadata.Image, s *settings.Server) *Planner {
	p := &Planner{image, s, placement.New(image), map[string]string{}, newCaselessNames(image)}
	for topic := range image.Topics() {
		if strings.ContainsAny(topic.Name, "._") {
			p.names[fold(topic.Name)] = topic.Name
		}
	}
	return p
}

// Create returns the topic that spec asks for.
func (p *Planner) Create(spec metadata.NewTopic, id metadata.TopicID) (*metadata.Topic, error) {
	if err := p.checkName(spec.Name); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.settings.ValidateTopic(spec.Configs), p.settings.CheckTierable(spec.Name, spec.Configs)); err != nil {
		return nil, err
	}
	assignment, err := p.assign(spec)
	if err != nil {
		return nil, err
	}
	topic := &metadata.Topic{Name: spec.Name, ID: id, Configs: spec.Configs, Assignment: assignment}
	if err := cmp.Or(CheckSize(keys.Topic(topic)), CheckSize(keys.Configs(spec.Tier))); err != nil {
		return nil, err
	}
	p.names[fold(spec.Name)] = spec.Name
	p.caseless.add(spec.Name)
	p.placer.Count(assignment...)
	return topic, nil
}

func (p *Planner) checkName(name string) error {
	if err := metadata.ValidateTopicName(name); err != nil {
		return err
	}
	if name == reservedName {
		return kafkaerr.New(kerr.InvalidRequest, "the name %q is reserved", name)
	}
	other := p.names[fold(name)]
	if p.image.Topic(name) != nil || other == name {
		// Scripts look for Kafka's last two words.
		return kafkaerr.New(kerr.TopicAlreadyExists, "topic '%s' already exists", name)
	}
	if other != "" {
		return kafkaerr.New(kerr.InvalidTopicException, "topic %q collides with %q, because metric names do not tell '.' from '_'", name, other)
	}
	return p.caseless.check(name)
}

func fold(name string) string { return strings.ReplaceAll(name, ".", "_") }

func (p *Planner) assign(spec metadata.NewTopic) ([][]int32, error) {
	count, factor := spec.Partitions, spec.ReplicationFactor
	if len(spec.Assignment) > 0 {
		if count != metadata.Default || factor != metadata.Default {
			return nil, kafkaerr.New(kerr.InvalidRequest, "with an assignment, the partition count and the replication factor must both be -1")
		}
		return spec.Assignment, cmp.Or(p.checkRoom(len(spec.Assignment)), p.checkAssignment(spec.Assignment, len(spec.Assignment[0])))
	}
	if count == metadata.Default {
		count = p.settings.NumPartitions
	}
	if factor == metadata.Default {
		factor = p.settings.ReplicationFactor(p.image)
	}
	if factor < 1 {
		return nil, kafkaerr.New(kerr.InvalidReplicationFactor, "the replication factor must be at least 1, or -1 for the default, not %d", factor)
	}
	if count < 1 {
		return nil, kafkaerr.New(kerr.InvalidPartitions, "the partition count must be at least 1, or -1 for the default, not %d", count)
	}
	if err := p.checkRoom(int(count)); err != nil {
		return nil, err
	}
	return p.placer.Place(int(count), int(factor))
}

// Grow returns the topic with the partitions that spec adds to its Assignment.
func (p *Planner) Grow(spec metadata.NewPartitions) (*metadata.Topic, error) {
	old := p.image.Topic(spec.Topic)
	if old == nil {
		return nil, Unknown(spec.Topic)
	}
	count, factor := int(spec.Count)-len(old.Partitions), len(transition.Target(old.Partitions[0]))
	added, err := spec.Assignment, p.checkRoom(count)
	switch {
	case count <= 0:
		err = kafkaerr.New(kerr.InvalidPartitions, "topic %q has %d partitions, and %d is no increase", old.Name, len(old.Partitions), spec.Count)
	case metadata.IsInternal(old.Name):
		err = kafkaerr.New(kerr.InvalidRequest, "topic %q cannot grow, because its partition count decides where each key is kept", old.Name)
	case err != nil:
	case added == nil:
		added, err = p.placer.Place(count, factor)
	case len(added) != count:
		err = kafkaerr.New(kerr.InvalidReplicaAssignment, "%d partitions are added, but %d are assigned", count, len(added))
	default:
		err = p.checkAssignment(added, factor)
	}
	if err != nil {
		return nil, err
	}
	topic := *old
	topic.Assignment = slices.Concat(old.Assignment, added)
	if err := CheckSize(keys.Topic(&topic)); err != nil {
		return nil, err
	}
	p.placer.Count(added...)
	return &topic, nil
}

func (p *Planner) checkRoom(count int) error {
	if count > MaxPartitionsPerRequest {
		return tooMany()
	}
	if have := p.placer.Partitions(); have+count > metadata.MaxPartitions {
		return kafkaerr.New(kerr.PolicyViolation, "the cluster has %d partitions, and %d more would pass its limit of %d", have, count, metadata.MaxPartitions)
	}
	return nil
}

func (p *Planner) checkAssignment(assignment [][]int32, factor int) error {
	for _, replicas := range assignment {
		if err := placement.Check(p.image, replicas); err != nil {
			return err
		}
		if len(replicas) != factor {
			return kafkaerr.New(kerr.InvalidReplicaAssignment, "replicas %v are not %d, as in the topic's first partition", replicas, factor)
		}
		if !slices.ContainsFunc(replicas, func(id int32) bool { return p.image.Broker(id).IsReady() }) {
			return kafkaerr.New(kerr.InvalidReplicaAssignment, "none of brokers %v is ready", replicas)
		}
	}
	return nil
}

// CheckRequest bounds the partitions that one request creates.
func CheckRequest(specs []metadata.NewTopic, s *settings.Server) error {
	total := 0
	for _, spec := range specs {
		switch {
		case len(spec.Assignment) > 0:
			total += len(spec.Assignment)
		case spec.Partitions == metadata.Default:
			total += int(s.NumPartitions)
		default:
			total += max(int(spec.Partitions), 1)
		}
	}
	if total > MaxPartitionsPerRequest {
		return tooMany()
	}
	return nil
}

func tooMany() error {
	return kafkaerr.New(kerr.PolicyViolation, "one request may create at most %d partitions", MaxPartitionsPerRequest)
}

// CheckSize refuses a value that does not fit in a key.
func CheckSize(value string) error {
	if len(value) > keys.MaxValueBytes {
		return kafkaerr.New(kerr.PolicyViolation, "the result takes %d bytes of metadata, above the limit of %d", len(value), keys.MaxValueBytes)
	}
	return nil
}

// Unknown is the error for a topic that does not exist.
func Unknown(name string) error {
	return kafkaerr.New(kerr.UnknownTopicOrPartition, "topic %.249q does not exist", name)
}
