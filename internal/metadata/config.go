package metadata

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
