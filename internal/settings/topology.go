package settings

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// topologyText holds the settings that only mean something together, as they
// were given. resolve turns them into the fields that others read.
type topologyText struct {
	brokerID              int32
	roles                 []string
	listeners, advertised []Listener
	readvertised          []Listener
	protocols             []listenerProtocol
	interBroker           string
	controllerNames       []string
	voters, bootstrap     []Voter
	logDirs, logDir       []string
}

// resolve works out who this node is and where it listens and stores.
func (s *Server) resolve(hostname string) error {
	for _, step := range []func() error{
		s.resolveNodeID,
		s.resolveDirs,
		s.resolveVoters,
		func() error { return s.resolveListeners(hostname) },
		s.resolveRoles,
		s.resolveInterBroker,
		s.resolveSecurity,
		s.resolveDeclared,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) resolveNodeID() error {
	switch id := s.spelt.brokerID; {
	case id < 0:
	case !s.IsSet("node.id"):
		s.NodeID = id
	case id != s.NodeID:
		return fmt.Errorf("node.id is %d but broker.id is %d: remove broker.id", s.NodeID, id)
	}
	return nil
}

func (s *Server) resolveDirs() error {
	key, dirs := "log.dirs", s.spelt.logDirs
	if len(dirs) == 0 {
		key, dirs = "log.dir", s.spelt.logDir
	}
	if dir, ok := repeated(dirs, filepath.Clean); ok {
		return fmt.Errorf("%s names %q twice", key, dir)
	}
	s.LogDirs = dirs
	s.MetadataLogDir = cmp.Or(s.MetadataLogDir, dirs[0])
	return nil
}

func (s *Server) resolveVoters() error {
	if len(s.EtcdEndpoints) > 0 {
		return nil
	}
	key, all := "controller.quorum.voters", s.spelt.voters
	if id, ok := repeated(all, func(v Voter) int32 { return v.ID }); ok {
		return fmt.Errorf("%s names node %d twice", key, id)
	}
	if len(all) == 0 {
		key, all = "controller.quorum.bootstrap.servers", s.spelt.bootstrap
	}
	if address, ok := repeated(all, Voter.Address); ok {
		return fmt.Errorf("%s names %q twice", key, address)
	}
	s.Voters = all
	return nil
}

func (s *Server) resolveListeners(hostname string) error {
	bound := s.spelt.listeners
	if !s.IsSet("listeners") && len(s.spelt.advertised)+len(s.Voters)+len(s.EtcdEndpoints) > 0 {
		// Other machines are meant to reach this node.
		bound = []Listener{{Name: plaintext, Port: 9092}}
		s.layers.static["listeners"] = "PLAINTEXT://:9092"
	}
	if err := errors.Join(s.checkBound(bound), s.checkAdvertised(bound)); err != nil {
		return err
	}
	for _, listener := range bound {
		advertised, ok := named(s.spelt.advertised, listener.Name)
		if !ok {
			advertised = listener
		}
		if advertised.OnEveryInterface() {
			advertised.Host = hostname
		}
		advertised.Port = cmp.Or(advertised.Port, listener.Port)
		switch s.controllerRank(listener.Name) {
		case -1:
			s.Listeners = append(s.Listeners, listener)
			s.AdvertisedListeners = append(s.AdvertisedListeners, advertised)
		case 0:
			s.ControllerListener, s.AdvertisedControllerListener = &listener, &advertised
		}
	}
	return nil
}

// controllerRank is the place of name in controller.listener.names, or -1.
func (s *Server) controllerRank(name string) int {
	return slices.IndexFunc(s.spelt.controllerNames, func(n string) bool { return strings.EqualFold(n, name) })
}

func (s *Server) checkBound(bound []Listener) error {
	if name, ok := repeated(bound, func(l Listener) string { return l.Name }); ok {
		return fmt.Errorf("listeners names %q twice", name)
	}
	fixed := slices.DeleteFunc(slices.Clone(bound), func(l Listener) bool { return l.Port == 0 })
	if address, ok := repeated(fixed, Listener.Address); ok {
		return fmt.Errorf("listeners uses %q twice", address)
	}
	for _, listener := range bound {
		if err := s.checkProtocol("listeners", listener.Name); err != nil {
			return err
		}
	}
	if len(s.Voters) > 0 && len(s.spelt.controllerNames) > 0 {
		// A broker dials the voters with this protocol even if it has no such listener.
		return s.checkProtocol("controller.listener.names", strings.ToUpper(s.spelt.controllerNames[0]))
	}
	return nil
}

func (s *Server) checkAdvertised(bound []Listener) error {
	if name, ok := repeated(s.spelt.advertised, func(l Listener) string { return l.Name }); ok {
		return fmt.Errorf("advertised.listeners names %q twice", name)
	}
	for _, listener := range s.spelt.advertised {
		if _, ok := named(bound, listener.Name); !ok && s.controllerRank(listener.Name) < 0 {
			return fmt.Errorf("advertised.listeners names %q, which is not in listeners", listener.Name)
		}
		if listener.Host != "" && listener.OnEveryInterface() {
			return fmt.Errorf("advertised.listeners gives %q the host %s, which no client can dial", listener.Name, listener.Host)
		}
	}
	return nil
}

func (s *Server) resolveRoles() error {
	lone := len(s.Voters) == 0 && len(s.EtcdEndpoints) == 0
	withIDs := len(s.Voters) > 0 && s.Voters[0].ID >= 0
	listed := slices.ContainsFunc(s.Voters, func(v Voter) bool { return v.ID == s.NodeID })
	if roles := s.spelt.roles; len(roles) > 0 {
		s.IsBroker, s.IsController = slices.Contains(roles, "broker"), slices.Contains(roles, "controller")
	} else {
		s.IsBroker, s.IsController = true, listed || !withIDs && s.ControllerListener != nil
	}
	switch {
	case len(s.Voters) == 0 && !s.IsBroker:
		return errors.New("process.roles is controller alone, which needs controller.quorum.voters and no etcd.endpoints")
	case len(s.Voters) == 0:
		s.IsController = lone
	case withIDs && s.IsController && !listed:
		return fmt.Errorf("process.roles has controller, but node.id %d is not in controller.quorum.voters: list it, or set process.roles=broker", s.NodeID)
	case listed && !s.IsController:
		return fmt.Errorf("node.id %d is in controller.quorum.voters, but process.roles lacks controller", s.NodeID)
	case s.IsController && s.ControllerListener == nil:
		return errors.New("this node is a voter, so listeners needs the listener that comes first in controller.listener.names")
	}
	if !s.IsController || lone {
		s.ControllerListener, s.AdvertisedControllerListener = nil, nil
	}
	return nil
}

func (s *Server) resolveInterBroker() error {
	name := cmp.Or(strings.ToUpper(s.spelt.interBroker), s.interBrokerByProtocol())
	_, exists := named(s.Listeners, cmp.Or(name, plaintext))
	switch {
	case !s.IsBroker:
		// A controller dials no broker, but shares files with nodes that do.
		s.Listeners, s.AdvertisedListeners = nil, nil
	case len(s.Listeners) == 0:
		return errors.New("listeners has only controller listeners, and a broker needs one for clients")
	case exists:
		s.InterBrokerListener = cmp.Or(name, plaintext)
	case name == "":
		s.InterBrokerListener = s.Listeners[0].Name
	default:
		return fmt.Errorf("inter.broker.listener.name is %q, which is not a broker listener in listeners", name)
	}
	return nil
}

func named(all []Listener, name string) (Listener, bool) {
	i := slices.IndexFunc(all, func(l Listener) bool { return l.Name == name })
	if i < 0 {
		return Listener{}, false
	}
	return all[i], true
}

// repeated returns the first key that two items share.
func repeated[T any, K comparable](all []T, keyOf func(T) K) (key K, found bool) {
	seen := make(map[K]bool, len(all))
	for _, item := range all {
		if key = keyOf(item); seen[key] {
			return key, true
		}
		seen[key] = true
	}
	return key, false
}
