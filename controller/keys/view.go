package keys

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sazava/internal/metadata"
)

// A View is what the keys held at one revision. It never changes.
type View struct {
	Image *metadata.Image
	// Suspicions maps a suspected broker epoch to the revision of the suspicion.
	Suspicions map[int64]int64
	// Bookmarks maps a broker to the revision of its BookmarkKey.
	Bookmarks map[int32]int64
	// Cluster is the revision of ClusterKey, and RevisionOffset is from its value.
	Cluster, RevisionOffset int64
	// Creations is the revision of CreationsKey.
	Creations int64
	// Restored is the revision of RestoredKey.
	Restored int64
}

// An Entry is a key as it was written, or as it was deleted if Revision is 0.
type Entry struct {
	Key      string
	Value    []byte
	Created  int64
	Revision int64
	Lease    int64
}

func (e Entry) deleted() bool { return e.Revision == 0 }

// Advance returns the view after entries, which are whole revisions in order.
func (v View) Advance(entries []Entry, revision int64) (View, error) {
	r := reader{v, v.Image.Edit(), map[string]stateValue{}}
	for _, entry := range entries {
		if err := r.read(entry); err != nil {
			return View{}, fmt.Errorf("metadata key %q cannot be read: %w", entry.Key, err)
		}
	}
	// A new image would call for new bookmarks, without end.
	if len(entries) == 0 || slices.ContainsFunc(entries, func(e Entry) bool { return !strings.HasPrefix(e.Key, bookmarksPrefix) }) {
		r.Image = r.draft.Image(revision)
	}
	return r.View, nil
}

// Reload returns the view of a listing of every key, in key order. It shares
// with v all that has not changed.
func (v View) Reload(listing []Entry, revision int64) (View, error) {
	gone := v.revisions()
	var changes []Entry
	for _, entry := range listing {
		if gone[entry.Key] != entry.Revision {
			changes = append(changes, entry)
		}
		delete(gone, entry.Key)
	}
	var deletions []Entry
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		deletions = append(deletions, Entry{Key: key})
	}
	return v.Advance(append(deletions, changes...), revision)
}

// revisions lists the keys that v was read from.
func (v View) revisions() map[string]int64 {
	keys := map[string]int64{}
	if v.Image.StoreID != "" {
		keys[ClusterKey] = 0
	}
	for epoch, revision := range v.Suspicions {
		keys[SuspicionKey(epoch)] = revision
	}
	for id, revision := range v.Bookmarks {
		keys[BookmarkKey(id)] = revision
	}
	for _, b := range v.Image.Brokers() {
		keys[BrokerKey(b.ID)] = b.Revision
	}
	for _, b := range v.Image.KnownBrokers() {
		keys[KnownKey(b.ID)] = b.Revision
	}
	for resource, configs := range v.Image.StoredConfigs() {
		keys[ConfigKey(resource)] = configs.Revision
	}
	for kind := range metadata.EntryKinds {
		for entry := range v.Image.Entries(kind).All() {
			keys[EntryKey(kind, entry.Name)] = entry.Revision
		}
	}
	for topic := range v.Image.Topics() {
		keys[TopicKey(topic.Name)] = topic.Revision
		for index, p := range topic.Partitions {
			if p.Revision != 0 {
				keys[StateKey(topic.Name, int32(index))] = p.Revision
			}
		}
	}
	return keys
}

type reader struct {
	View
	draft *metadata.Draft
	// states is keyed by text. Partitions on the same brokers mostly change alike, so few need parsing.
	states map[string]stateValue
}

func (r *reader) read(e Entry) error {
	switch e.Key {
	case ClusterKey:
		return r.cluster(e)
	case CreationsKey:
		r.Creations = e.Revision
		return nil
	case RestoredKey:
		r.Restored = e.Revision
		return nil
	case clusterConfigKey:
		return r.configs(metadata.ConfigResource{Kind: metadata.ConfigCluster}, e)
	}
	if rest, ok := strings.CutPrefix(e.Key, topicsPrefix); ok {
		if topic, state, ok := strings.Cut(rest, partitionsInfix); ok {
			return r.state(topic, strings.TrimSuffix(state, stateSuffix), e)
		}
	}
	split := strings.LastIndexByte(e.Key, '/') + 1
	switch name := e.Key[split:]; e.Key[:split] {
	case topicsPrefix:
		return r.topic(name, e)
	case BrokersPrefix:
		return r.broker(name, e)
	case knownPrefix:
		return r.known(name, e)
	case bookmarksPrefix:
		return r.bookmark(name, e)
	case suspicionsPrefix:
		return r.suspicion(name, e)
	case brokerConfigsPrefix:
		return r.configs(metadata.ConfigResource{Kind: metadata.ConfigBroker, Name: name}, e)
	case groupConfigsPrefix:
		group, err := url.PathUnescape(name)
		return errors.Join(err, r.configs(metadata.ConfigResource{Kind: metadata.ConfigGroup, Name: group}, e))
	}
	for kind := range metadata.EntryKinds {
		if name, ok := strings.CutPrefix(e.Key, entriesPrefix(kind)); ok {
			return r.entry(kind, name, e)
		}
	}
	return nil
}

func (r *reader) cluster(e Entry) error {
	if e.deleted() {
		return errors.New("it is gone, so etcd was emptied")
	}
	v, err := ReadCluster(e.Value)
	if err != nil {
		return err
	}
	if known := r.Image.StoreID; known != "" && known != v.StoreID {
		return fmt.Errorf("it names store %q in place of %q, so etcd was emptied or replaced", v.StoreID, known)
	}
	if r.Image.StoreID != "" && r.RevisionOffset != v.RevisionOffset {
		return errors.New("the metadata was restored from a backup while this node ran")
	}
	r.draft.SetIdentity(v.ClusterID, v.StoreID)
	r.draft.SetLevel(v.Level)
	r.Cluster, r.RevisionOffset = e.Revision, v.RevisionOffset
	return nil
}

func (r *reader) topic(name string, e Entry) error {
	if e.deleted() {
		r.draft.SetTopic(name, nil)
		return nil
	}
	v, err := decode[topicValue](e.Value)
	if err != nil {
		return err
	}
	if len(v.Assignment) == 0 || slices.ContainsFunc(v.Assignment, func(replicas []int32) bool { return len(replicas) == 0 }) {
		return errors.New("its assignment lacks replicas")
	}
	topic := &metadata.Topic{Name: name, ID: v.ID, Configs: v.Configs, Assignment: v.Assignment, Adopted: v.Adopted, Revision: e.Revision}
	if old := r.draft.Topic(name); old != nil && old.ID == v.ID {
		if len(old.Partitions) > len(v.Assignment) {
			return errors.New("it has lost partitions")
		}
		topic.Partitions = slices.Clone(old.Partitions)
	}
	for _, replicas := range v.Assignment[len(topic.Partitions):] {
		topic.Partitions = append(topic.Partitions, metadata.NewPartition(replicas))
	}
	r.draft.SetTopic(name, topic)
	return metadata.ValidateTopicName(name)
}

func (r *reader) state(name, number string, e Entry) error {
	index, err := parseID(number)
	topic := r.draft.Topic(name)
	if err != nil || topic == nil || int(index) >= len(topic.Partitions) {
		return err
	}
	if e.deleted() {
		// Epochs must not fall, so the state stands, and its next change stores it again.
		unstored := *topic.Partitions[index]
		unstored.Revision = 0
		r.draft.SetPartition(name, index, &unstored)
		return nil
	}
	v, seen := r.states[string(e.Value)]
	if !seen {
		if v, err = decode[stateValue](e.Value); err != nil {
			return err
		}
		if len(v.Replicas) == 0 {
			return errors.New("it lacks replicas")
		}
		r.states[string(e.Value)] = v
	}
	r.draft.SetPartition(name, index, v.partition(e.Revision))
	return nil
}

func (r *reader) broker(name string, e Entry) error {
	id, err := parseID(name)
	if err != nil || e.deleted() {
		r.draft.SetBroker(id, nil)
		return err
	}
	v, err := decode[brokerValue](e.Value)
	r.draft.SetBroker(id, &metadata.Broker{
		ID: id, Epoch: e.Created, State: v.State, Rack: v.Rack, Endpoints: v.Endpoints,
		Directory: v.Directory, Process: v.Process, Loss: v.Loss, Revision: e.Revision, Lease: e.Lease,
		Level: max(v.Level, metadata.Level1), IgnoresCase: v.IgnoresCase, Version: v.Release, Cordoned: v.Cordoned,
	})
	return err
}

func (r *reader) known(name string, e Entry) error {
	id, err := parseID(name)
	if err != nil || e.deleted() {
		r.draft.SetKnownBroker(id, nil)
		return err
	}
	v, err := decode[knownValue](e.Value)
	r.draft.SetKnownBroker(id, &metadata.KnownBroker{
		ID: id, Rack: v.Rack, Endpoints: v.Endpoints, Directory: v.Directory, Process: v.Process, Since: v.Since, Revision: e.Revision,
		Level: max(v.Level, metadata.Level1), IgnoresCase: v.IgnoresCase,
	})
	return err
}

func (r *reader) bookmark(name string, e Entry) error {
	id, err := parseID(name)
	bookmarks := map[int32]int64{}
	maps.Copy(bookmarks, r.Bookmarks)
	bookmarks[id] = e.Revision
	r.Bookmarks = bookmarks
	return err
}

func (r *reader) suspicion(name string, e Entry) error {
	epoch, err := strconv.ParseInt(name, 10, 64)
	suspicions := map[int64]int64{}
	maps.Copy(suspicions, r.Suspicions)
	if e.deleted() {
		delete(suspicions, epoch)
	} else {
		suspicions[epoch] = e.Revision
	}
	r.Suspicions = suspicions
	return err
}

func (r *reader) configs(resource metadata.ConfigResource, e Entry) error {
	if e.deleted() {
		r.draft.SetConfigs(resource, nil)
		return nil
	}
	v, err := decode[configValue](e.Value)
	r.draft.SetConfigs(resource, &metadata.Configs{Values: v.Configs, Revision: e.Revision})
	return err
}

func parseID(text string) (int32, error) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int32(id), err
}
