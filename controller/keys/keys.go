// Package keys says which keys hold the cluster's metadata, and in what form.
//
// # Invariants
//
//   - Nothing here does I/O. Keys are relative to the configured prefix.
//   - Every value is JSON with a version. A newer version is refused, while
//     unknown keys and fields are passed over.
package keys

import (
	"net/url"
	"strconv"

	"sazava/internal/metadata"
)

// The keys that exist once.
const (
	ClusterKey    = "/cluster"
	ControllerKey = "/controller"
	// ProducerIDsKey is written once for each block of producer ids.
	ProducerIDsKey = "/latest_producer_id_block"
	// CreationsKey is written with every new topic, so that creations take turns.
	CreationsKey = "/brokers/topic_creations"
	// RestoredKey is written once after each restore from a backup.
	RestoredKey = "/restored"
	// RestoringKey stands in for ClusterKey until a restore has written all other keys.
	RestoringKey = "/restoring"

	clusterConfigKey = "/config/brokers/<default>"
)

// BrokersPrefix starts the keys of all registrations.
const BrokersPrefix = "/brokers/ids/"

// VotersPrefix starts the keys in which voters say what their release can read.
const VotersPrefix = "/voters/"

const (
	knownPrefix         = "/brokers/known/"
	bookmarksPrefix     = "/brokers/bookmarks/"
	suspicionsPrefix    = "/brokers/suspicions/"
	topicsPrefix        = "/brokers/topics/"
	brokerConfigsPrefix = "/config/brokers/"
	groupConfigsPrefix  = "/config/groups/"

	partitionsInfix = "/partitions/"
	stateSuffix     = "/state"
)

// BrokerKey holds a live registration.
func BrokerKey(id int32) string { return BrokersPrefix + strconv.Itoa(int(id)) }

// VoterKey exists while a voter runs a release that could raise the cluster's level.
func VoterKey(id int32) string { return VotersPrefix + strconv.Itoa(int(id)) }

// KnownKey holds what is remembered of a broker.
func KnownKey(id int32) string { return knownPrefix + strconv.Itoa(int(id)) }

// BookmarkKey is written by one broker after each change that it sees. Only its revision matters.
func BookmarkKey(id int32) string { return bookmarksPrefix + strconv.Itoa(int(id)) }

// SuspicionKey holds the doubt that one registration's process still runs.
func SuspicionKey(brokerEpoch int64) string {
	return suspicionsPrefix + strconv.FormatInt(brokerEpoch, 10)
}

// TopicKey holds a topic's id, settings and first assignment.
func TopicKey(name string) string { return topicsPrefix + name }

// StatesPrefix starts the keys of all of a topic's partitions.
func StatesPrefix(topic string) string { return topicsPrefix + topic + partitionsInfix }

// StateKey holds a partition that has changed since it was created.
func StateKey(topic string, index int32) string {
	return StatesPrefix(topic) + strconv.Itoa(int(index)) + stateSuffix
}

// ConfigKey holds a resource's run-time settings.
func ConfigKey(resource metadata.ConfigResource) string {
	switch resource.Kind {
	case metadata.ConfigTopic:
		return TopicKey(resource.Name)
	case metadata.ConfigBroker:
		return brokerConfigsPrefix + resource.Name
	case metadata.ConfigGroup:
		return groupConfigsPrefix + url.PathEscape(resource.Name)
	default:
		return clusterConfigKey
	}
}
