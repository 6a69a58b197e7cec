package settings

import (
	"fmt"
	"maps"
	"slices"

	"sazava/internal/metadata"
)

// Carried is what becomes of the run-time settings that Kafka has stored for one resource.
type Carried struct {
	// Kept can be stored, and altered later.
	Kept map[string]string
	// Dropped are the keys that mean nothing to Sazava.
	Dropped []string
	// Refused names each setting that would be missed, and why.
	Refused []error
}

// Carry sorts the run-time settings of one of Kafka's resources. Kept does not depend on the node's own settings.
func (s *Server) Carry(kind metadata.ConfigKind, configs map[string]string) Carried {
	c := Carried{Kept: map[string]string{}}
	if kind == metadata.ConfigCluster || kind == metadata.ConfigBroker {
		configs = inTodaysWords(configs)
	}
	for _, key := range slices.Sorted(maps.Keys(configs)) {
		var matters bool
		var err error
		switch kind {
		case metadata.ConfigTopic:
			matters, err = checkCarried(new(Topic).table(), key, configs[key])
		case metadata.ConfigGroup:
			matters, err = checkCarried(groupTable(s.groupKinds()), key, configs[key])
		case metadata.ConfigCluster:
			matters, err = s.checkCarriedBroker(key, configs[key], clusterWide)
		case metadata.ConfigBroker:
			matters, err = s.checkCarriedBroker(key, configs[key], perBroker)
		}
		switch {
		case err == nil:
			c.Kept[key] = configs[key]
		case matters:
			c.Refused = append(c.Refused, err)
		default:
			c.Dropped = append(c.Dropped, key)
		}
	}
	return c
}

func checkCarried(table []setting, key, text string) (matters bool, err error) {
	row, ok := find(table, key)
	if !ok {
		return false, fmt.Errorf("%q is unknown", key)
	}
	return !row.noEffect, row.parseStored(text)
}

// checkCarriedBroker lets the node's own settings stand in for one that cannot be stored.
func (s *Server) checkCarriedBroker(key, text string, at scope) (matters bool, err error) {
	if err = validateDynamic(map[string]string{key: text}, at); err == nil {
		return true, nil
	}
	row, known := find(new(Server).table(), key)
	_, scoped, isScoped := findScoped(key)
	given, ok := s.layers.static[key]
	if !ok {
		given, ok = s.scopedText(scoped.key, scoped.scope)
	}
	matters = (known && !row.noEffect || !known && (isScoped || asksForSecurity(key, text))) && (!ok || given != text)
	return matters, fmt.Errorf("%.200q cannot have that value at run time: put the same value in this node's settings, or delete it", key)
}
