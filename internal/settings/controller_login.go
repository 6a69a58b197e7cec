package settings

import (
	"cmp"
	"slices"
	"strings"
)

// ControllerLogin names the listener whose login the controller port asks for:
// its own if it has SASL, and the brokers' if it is PLAINTEXT and they log in to
// one another. It is "" otherwise, and for SSL, which is always mutual.
func (s *Server) ControllerLogin() string {
	switch own := s.ControllerSecurity(); {
	case len(s.Voters) == 0:
		return ""
	case own.UsesSASL:
		return strings.ToUpper(s.spelt.controllerNames[0])
	case own.UsesTLS:
		return ""
	}
	if name := s.brokersListener(); s.Security(name).AsksForLogin() {
		return name
	}
	return ""
}

// IsControllerListener reports whether name is in controller.listener.names.
func (s *Server) IsControllerListener(name string) bool { return s.controllerRank(name) >= 0 }

// AsksForLogin reports whether callers prove who they are, by SASL or by certificate.
func (c Security) AsksForLogin() bool { return c.UsesSASL || c.UsesTLS && c.TLS.ClientAuth != "none" }

// brokersListener is the inter-broker listener, as far as the settings of a node that is only a controller tell.
func (s *Server) brokersListener() string {
	if s.IsBroker {
		return s.InterBrokerListener
	}
	if name := s.spelt.interBroker; name != "" {
		return strings.ToUpper(name)
	}
	asked := s.security.interBrokerProtocol
	others := slices.DeleteFunc(slices.Clone(s.spelt.listeners), func(l Listener) bool {
		return s.controllerRank(l.Name) >= 0 || asked != "" && s.Protocol(l.Name) != asked
	})
	_, byDefault := named(others, cmp.Or(asked, plaintext))
	switch logins := s.security.logins; {
	case len(others) > 0 && !byDefault:
		return others[0].Name
	case len(others) == 0 && asked == "" && (slices.Contains(mechanisms(), logins.Mechanism) || logins.Username != ""):
		return "SASL_PLAINTEXT"
	}
	return cmp.Or(asked, plaintext)
}

// metadataIsOpen reports whether the settings let a caller who has proved nothing at the metadata.
func (s *Server) metadataIsOpen() bool {
	switch {
	case s.ControllerSecurity().UsesTLS, s.ControllerLogin() != "":
		return false
	case len(s.Voters) == 0:
		return len(s.EtcdEndpoints) > 0
	}
	return !s.Authorizer || s.AllowEveryoneIfNoACLFound || slices.Contains(s.SuperUsers, "User:ANONYMOUS")
}
