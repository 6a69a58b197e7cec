package metadata

// A BrokerState is where a broker is in its life.
type BrokerState string

// Only a ready broker takes leadership or joins an ISR.
const (
	Joining  BrokerState = "joining"
	Ready    BrokerState = "ready"
	Stopping BrokerState = "stopping"
)

// An Endpoint is an advertised listener.
type Endpoint struct {
	Listener string `json:"listener"`
	Host     string `json:"host"`
	Port     int32  `json:"port"`
}

// A Broker is one live registration.
type Broker struct {
	ID int32
	// Epoch is the revision that created the registration.
	Epoch     int64
	State     BrokerState
	Rack      string
	Endpoints []Endpoint
	// Level is the highest that the broker's release can run at. A controller of Level1 drops
	// it when it admits a broker, so it may be too low for a moment, and is never too high.
	Level Level
	// IgnoresCase is set if a log directory takes names that differ only in case for one name.
	IgnoresCase bool
	// Version names its release. Cordoned is set if its settings leave it no directory for a new replica.
	Version  string
	Cordoned bool

	// Directory is the id of the broker's log directory, and Process is new at every start.
	Directory string
	Process   string
	// Loss is what a joining broker may have lost since it last ran.
	Loss Loss
	// Revision is that of the registration's last change, and Lease is what it hangs on.
	Revision int64
	Lease    int64
}

// A Loss is how much of its logs a broker may have lost.
type Loss string

const (
	// LostNothing follows a clean stop.
	LostNothing Loss = ""
	// LostTail follows a crash: what was not synced may be gone.
	LostTail Loss = "tail"
	// LostAll is a broker with another log directory than it last had.
	LostAll Loss = "all"
)

// A KnownBroker is what the cluster remembers of a broker from when it last
// became ready. It outlives the registration.
type KnownBroker struct {
	ID          int32
	Rack        string
	Endpoints   []Endpoint
	Directory   string
	Process     string
	Level       Level
	IgnoresCase bool
	// Since is at most the epoch of that registration, and above every earlier one.
	Since    int64
	Revision int64
}

// AdoptedEpoch is the broker epoch in a directory that was Kafka's, and has all the logs that Kafka counted on.
const AdoptedEpoch = 1

// IsKafkas reports whether the broker has not been ready since Kafka ran it.
func (k *KnownBroker) IsKafkas() bool { return k.Since == AdoptedEpoch && k.Directory == "" }

// IsReady reports whether the broker, which may be nil, is ready.
func (b *Broker) IsReady() bool { return b != nil && b.State == Ready }

// Endpoint returns the address that the broker advertises for a listener.
func (b *Broker) Endpoint(listener string) (Endpoint, bool) {
	for _, e := range b.Endpoints {
		if e.Listener == listener {
			return e, true
		}
	}
	return Endpoint{}, false
}

// IsCordoned reports whether a broker takes no new replicas. One that is down does not say so, but its settings may.
func (i *Image) IsCordoned(id int32) bool {
	b := i.Broker(id)
	return b != nil && b.Cordoned || i.BrokerConfigs(id)["cordoned.log.dirs"] == "*"
}
