package metadata

import (
	"cmp"
	"slices"
)

// A Draft gathers changes for the next image. It costs a copy of the partition
// list of each topic that it touches, and nothing for the others.
type Draft struct {
	next Image
	// private holds the topics that this draft has copied, and may change in place.
	private map[*Topic]bool
}

// Edit starts a draft of the image that follows i.
func (i *Image) Edit() *Draft { return &Draft{next: *i, private: map[*Topic]bool{}} }

// Image returns the result, at the given revision.
func (d *Draft) Image(revision int64) *Image {
	clear(d.private)
	image := d.next
	image.Revision = revision
	return &image
}

// SetIdentity names the cluster and its store.
func (d *Draft) SetIdentity(clusterID, storeID string) {
	d.next.ClusterID, d.next.StoreID = clusterID, storeID
}

// Topic returns a topic as the draft has it so far, or nil.
func (d *Draft) Topic(name string) *Topic { return d.next.Topic(name) }

// SetTopic adds or replaces a topic, or removes it if topic is nil.
func (d *Draft) SetTopic(name string, topic *Topic) {
	if old := d.Topic(name); old != nil && (topic == nil || topic.ID != old.ID) {
		d.next.topicsByID = d.next.topicsByID.with(string(old.ID[:]), nil)
	}
	d.next.topics = d.next.topics.with(name, topic)
	if topic != nil {
		d.next.topicsByID = d.next.topicsByID.with(string(topic.ID[:]), topic)
	}
}

// SetPartition replaces the state of a partition, and reports whether it exists.
func (d *Draft) SetPartition(name string, index int32, state *Partition) bool {
	if d.next.Partition(name, index) == nil {
		return false
	}
	topic := d.Topic(name)
	if !d.private[topic] {
		topic = new(*topic)
		topic.Partitions = slices.Clone(topic.Partitions)
		d.private[topic] = true
		d.SetTopic(name, topic)
	}
	topic.Partitions[index] = state
	return true
}

// SetBroker adds or replaces a registration, or removes it if broker is nil.
func (d *Draft) SetBroker(id int32, broker *Broker) {
	d.next.brokers = replaced(d.next.brokers, id, broker, func(b *Broker) int32 { return b.ID })
}

// SetKnownBroker remembers a broker, or forgets it if broker is nil.
func (d *Draft) SetKnownBroker(id int32, broker *KnownBroker) {
	d.next.known = replaced(d.next.known, id, broker, func(b *KnownBroker) int32 { return b.ID })
}

// SetConfigs replaces the settings of anything but a topic, or removes them if configs is nil.
func (d *Draft) SetConfigs(resource ConfigResource, configs *Configs) {
	d.next.configs[resource.Kind] = d.next.configs[resource.Kind].with(resource.Name, configs)
}

func replaced[T any](sorted []*T, id int32, item *T, idOf func(*T) int32) []*T {
	next := slices.DeleteFunc(slices.Clone(sorted), func(old *T) bool { return idOf(old) == id })
	if item != nil {
		next = append(next, item)
		slices.SortFunc(next, func(a, b *T) int { return cmp.Compare(idOf(a), idOf(b)) })
	}
	return next
}
