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
}

// Endpoint returns the address that the broker advertises for a listener.
func (b *Broker) Endpoint(listener string) (Endpoint, bool) {
	for _, e := range b.Endpoints {
		if e.Listener == listener {
			return e, true
		}
	}
	return Endpoint{}, false
}
