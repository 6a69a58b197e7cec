package settings

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

const (
	advertisedKey = "advertised.listeners"
	// ReadvertisedMessage is logged, at any level, once a change is in force.
	ReadvertisedMessage = "advertised.listeners has changed"
)

// Readvertised returns the advertised listeners that were given at run time. Kafka took
// those only with ZooKeeper, and test harnesses of that time tell a broker its published
// port so. Only a lone broker takes them, since no other needs to hear of the change.
func (s *Server) Readvertised() []Listener { return s.spelt.readvertised }

// readvertise follows a broker's own run-time settings.
func (s *Server) readvertise(stored map[string]string) {
	s.spelt.readvertised = nil
	if text, ok := stored[advertisedKey]; ok && s.Discovers() && listeners(&s.spelt.readvertised).set(text) {
		s.layers.broker[advertisedKey] = text
	}
}

// withoutReadvertised checks that setting, where it may change, and returns the others.
func (s *Server) withoutReadvertised(configs map[string]string) (map[string]string, error) {
	text, ok := configs[advertisedKey]
	if !ok || !s.Discovers() {
		return configs, nil
	}
	changed := *s
	if err := row(advertisedKey, unset, notEmpty(listeners(&changed.spelt.advertised)), "").parseStored(text); err != nil {
		return nil, kafkaerr.Wrap(kerr.InvalidRequest, err)
	}
	others := maps.Clone(configs)
	delete(others, advertisedKey)
	return others, invalidConfig(changed.checkAdvertised(s.Listeners))
}
