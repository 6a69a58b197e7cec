package settings

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A setting is one row of a table. Its value is bound to a field of the struct
// that the table was made from.
type setting struct {
	key   string
	def   string // unset for a null default
	value value
	doc   string

	scope     scope
	sensitive bool
	noEffect  bool // doc then gives the reason
	isRetired bool // Kafka 4 has no such setting
	// inherits names the broker settings that supply a topic's or a group's
	// default, or that stand in for a broker setting, the strongest first.
	inherits []inherited
}

const unset = "\x00"

// A scope is where a broker setting may be changed at run time. Each scope
// includes those before it.
type scope int

const (
	static scope = iota
	clusterWide
	perBroker
)

// inherited is a broker setting seen from the topic setting that it supplies.
type inherited struct {
	key    string
	def    string
	millis int64 // in one unit of the broker setting; 0 when the units are the same
}

func row(key, def string, v value, doc string) setting {
	return setting{key: key, def: def, value: v, doc: doc}
}

func (s setting) dynamic() setting     { s.scope = perBroker; return s }
func (s setting) clusterOnly() setting { s.scope = clusterWide; return s }
func (s setting) secret() setting      { s.sensitive = true; return s }
func (s setting) retired() setting     { s.isRetired = true; return s }
func (s setting) ignored() setting     { s.noEffect = true; return s }

// from names the broker setting that has the same unit and default as s.
func (s setting) from(key string) setting {
	return s.fromAny(inherited{key: key, def: s.def})
}

func (s setting) fromAny(sources ...inherited) setting {
	s.inherits = sources
	return s
}

// parse stores text in the row's field, or says what is wrong with it.
func (s setting) parse(text string) error {
	switch {
	case s.value.set(text):
		return nil
	case s.sensitive:
		return fmt.Errorf("%s must be %s", s.key, s.value.accepts)
	}
	return fmt.Errorf("%s is %.200q, but must be %s", s.key, text, s.value.accepts)
}

func find(table []setting, key string) (setting, bool) {
	i := slices.IndexFunc(table, func(s setting) bool { return s.key == key })
	if i < 0 {
		return setting{}, false
	}
	return table[i], true
}

// A Synonym is a value that a setting has at one level, under that level's name.
type Synonym struct {
	Name   string
	Value  string
	Source kmsg.ConfigSource
}

// layers are the broker settings as they were given.
type layers struct{ broker, cluster, static map[string]string }

// given returns the values given for key, the strongest first.
func (l layers) given(key string) []Synonym {
	var found []Synonym
	add := func(layer map[string]string, source kmsg.ConfigSource) {
		if text, ok := layer[key]; ok {
			found = append(found, Synonym{key, text, source})
		}
	}
	add(l.broker, kmsg.ConfigSourceDynamicBrokerConfig)
	add(l.cluster, kmsg.ConfigSourceDynamicDefaultBrokerConfig)
	add(l.static, kmsg.ConfigSourceStaticBrokerConfig)
	return found
}

// lookup is given, followed by the default if there is one.
func (l layers) lookup(row setting) []Synonym {
	found := l.given(row.key)
	if row.def != unset {
		found = append(found, Synonym{row.key, row.def, kmsg.ConfigSourceDefaultConfig})
	}
	return found
}
