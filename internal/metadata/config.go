package metadata

import "strconv"

// A ConfigKind is a kind of thing that has run-time settings.
type ConfigKind int8

// ConfigCluster is the default for all brokers, and has no name.
const (
	ConfigTopic ConfigKind = iota
	ConfigBroker
	ConfigCluster
	ConfigGroup
)

// A ConfigResource names the owner of some run-time settings. A broker's name
// is its id in decimal.
type ConfigResource struct {
	Kind ConfigKind
	Name string
}

// Configs is what was set on one resource.
type Configs struct {
	Values map[string]string
	// Revision is that of the last change, and 0 if nothing is stored.
	Revision int64
}

// BrokerResource names one broker's own run-time settings.
func BrokerResource(id int32) ConfigResource {
	return ConfigResource{ConfigBroker, strconv.Itoa(int(id))}
}
