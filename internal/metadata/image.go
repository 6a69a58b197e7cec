package metadata

import (
	"iter"
)

// NoController is the controller's id while no broker is registered.
const NoController int32 = -1

// An Image is the whole cluster at one revision. The zero Image is an empty cluster.
type Image struct {
	Revision  int64
	ClusterID string
	// StoreID is random, so it tells an emptied store from the one it replaced.
	StoreID string

	level      Level
	brokers    []*Broker
	known      []*KnownBroker
	topics     *tree[Topic]
	topicsByID *tree[Topic]
	configs    [ConfigGroup + 1]*tree[Configs]
	entries    [EntryKinds]Entries
}

// Topic returns nil if there is no such topic.
func (i *Image) Topic(name string) *Topic { return i.topics.get(name) }

// TopicByID returns nil if there is no such topic.
func (i *Image) TopicByID(id TopicID) *Topic { return i.topicsByID.get(string(id[:])) }

// Topics yields all topics by name.
func (i *Image) Topics() iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		i.topics.walk(func(_ string, topic *Topic) bool { return yield(topic) })
	}
}

// ChangedTopics yields, by name, the old and new version of each topic that
// differs from previous, which may be nil. A created topic has no old version
// and a deleted one no new version; a recreated one has two with different ids.
func (i *Image) ChangedTopics(previous *Image) iter.Seq2[*Topic, *Topic] {
	if previous == nil {
		previous = new(Image)
	}
	return func(yield func(before, after *Topic) bool) { previous.topics.diff(i.topics, yield) }
}

// Partition returns nil if there is no such partition.
func (i *Image) Partition(topic string, index int32) *Partition {
	if t := i.Topic(topic); t != nil && index >= 0 && int(index) < len(t.Partitions) {
		return t.Partitions[index]
	}
	return nil
}

// Brokers returns the live registrations, in any state, by id.
func (i *Image) Brokers() []*Broker { return i.brokers }

// Broker returns nil if the broker is not registered.
func (i *Image) Broker(id int32) *Broker {
	for _, b := range i.brokers {
		if b.ID == id {
			return b
		}
	}
	return nil
}

// KnownBrokers returns, by id, those that have been ready and were not
// unregistered since, whether or not they run now.
func (i *Image) KnownBrokers() []*KnownBroker { return i.known }

// KnownBroker returns nil if the broker is not among KnownBrokers.
func (i *Image) KnownBroker(id int32) *KnownBroker {
	for _, b := range i.known {
		if b.ID == id {
			return b
		}
	}
	return nil
}

// ControllerID returns the id of the oldest registration, or NoController.
func (i *Image) ControllerID() int32 {
	var oldest *Broker
	for _, b := range i.brokers {
		if oldest == nil || b.Epoch < oldest.Epoch {
			oldest = b
		}
	}
	if oldest == nil {
		return NoController
	}
	return oldest.ID
}

// Configs returns what was set on a resource, which need not exist.
func (i *Image) Configs(resource ConfigResource) Configs {
	if resource.Kind == ConfigTopic {
		if topic := i.Topic(resource.Name); topic != nil {
			return Configs{topic.Configs, topic.Revision}
		}
	} else if configs := i.configs[resource.Kind].get(resource.Name); configs != nil {
		return *configs
	}
	return Configs{}
}

// ClusterConfigs returns the run-time defaults of all brokers.
func (i *Image) ClusterConfigs() map[string]string {
	return i.Configs(ConfigResource{Kind: ConfigCluster}).Values
}

// BrokerConfigs returns one broker's own run-time settings.
func (i *Image) BrokerConfigs(id int32) map[string]string {
	return i.Configs(BrokerResource(id)).Values
}

// GroupConfigs returns one group's settings.
func (i *Image) GroupConfigs(group string) map[string]string {
	return i.Configs(ConfigResource{ConfigGroup, group}).Values
}

// GroupsWithConfigs returns, in order, the groups that have settings.
func (i *Image) GroupsWithConfigs() []string {
	var groups []string
	i.configs[ConfigGroup].walk(func(group string, configs *Configs) bool {
		if len(configs.Values) > 0 {
			groups = append(groups, group)
		}
		return true
	})
	return groups
}

// StoredConfigs yields the settings of everything but topics.
func (i *Image) StoredConfigs() iter.Seq2[ConfigResource, Configs] {
	return func(yield func(ConfigResource, Configs) bool) {
		for kind, named := range i.configs {
			if !named.walk(func(name string, c *Configs) bool { return yield(ConfigResource{ConfigKind(kind), name}, *c) }) {
				return
			}
		}
	}
}
