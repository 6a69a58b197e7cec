package reach

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"sazava/internal/settings"
)

// A Listener is one of a broker's, with the address that its clients are given.
type Listener struct {
	Bound, Advertised settings.Listener
	Protocol          string
}

// A Node is what advice is drawn from.
type Node struct {
	Place     Place
	Listeners []Listener
	// OwnName is what other machines or containers call this one.
	OwnName string
	// Variables is what the names of settings start with in a container, and "" elsewhere.
	Variables string
	// Controllers are the rest of the setting listeners.
	Controllers []settings.Listener
}

// LastingName returns a name that this container's successor will have too. Unless
// it is given one, a container is named after its id.
func LastingName(hostname string, s *settings.Server) string {
	if !regexp.MustCompile(`^[0-9a-f]{12}$`).MatchString(hostname) {
		return hostname
	}
	for _, voter := range s.Voters {
		if voter.ID == s.NodeID && !isLoopback(voter.Host) {
			return voter.Host
		}
	}
	return "<this service's name>"
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Advice returns "" if a client from origin can use what the listener
// advertises, and otherwise what is wrong and how to mend it.
func (n Node) Advice(listener Listener, origin Origin) string {
	if n.suits(listener, origin) {
		return ""
	}
	problem := fmt.Sprintf([...]string{
		Inside:    "a client inside this container is being sent to %s, where nothing listens in here",
		Network:   "a client on another machine or container is being sent to %s, which to it is itself",
		Published: "a client on the container's host is being sent to %s, a name that as a rule only containers resolve",
	}[origin], listener.Advertised.Address())
	i := slices.IndexFunc(n.Listeners, func(l Listener) bool { return l.Protocol == listener.Protocol && n.suits(l, origin) })
	switch {
	case i >= 0 && origin == Published:
		other := n.Listeners[i]
		return fmt.Sprintf("%s: connect it to %s, and publish the port as %d:%d", problem, other.Advertised.Address(), other.Advertised.Port, other.Bound.Port)
	case i >= 0:
		return fmt.Sprintf("%s: connect it to %s", problem, n.Listeners[i].Advertised.Address())
	case n.Variables == "":
		listener.Advertised.Host = n.OwnName
		return fmt.Sprintf("%s: in advertised.listeners, give %s", problem, spell(listener.Advertised))
	}
	return problem + ": " + n.addListener(listener.Protocol, origin)
}

func (n Node) suits(l Listener, origin Origin) bool {
	loopback := isLoopback(l.Advertised.Host)
	switch origin {
	case Network:
		return !loopback
	case Published:
		return loopback || strings.ContainsAny(l.Advertised.Host, ".:")
	default:
		return !n.Place.Bridged || !loopback || n.listensOn(l.Advertised.Port)
	}
}

func (n Node) listensOn(port int32) bool {
	return slices.ContainsFunc(n.Listeners, func(l Listener) bool { return l.Bound.Port == port })
}

// addListener leaves the listeners that there are to the clients that they suit.
func (n Node) addListener(protocol string, origin Origin) string {
	added := settings.Listener{Name: "CONTAINERS", Host: n.OwnName, Port: 29092}
	if origin == Published {
		added.Name, added.Host = "HOST", "localhost"
	}
	taken := func(l Listener) bool { return l.Bound.Port == added.Port || l.Advertised.Port == added.Port }
	for slices.ContainsFunc(n.Controllers, func(l settings.Listener) bool { return l.Port == added.Port }) || slices.ContainsFunc(n.Listeners, taken) {
		added.Port++
	}
	for slices.ContainsFunc(n.Listeners, func(l Listener) bool { return l.Bound.Name == added.Name }) {
		added.Name += "2"
	}
	var bound, advertised []string
	for _, l := range n.Listeners {
		bound, advertised = append(bound, spell(l.Bound)), append(advertised, spell(l.Advertised))
	}
	for _, l := range n.Controllers {
		bound = append(bound, spell(l))
	}
	fix := fmt.Sprintf("set %[1]sLISTENERS=%[2]s,%[3]s://:%[4]d and %[1]sADVERTISED_LISTENERS=%[5]s,%[6]s, add %[3]s:%[7]s to %[1]sLISTENER_SECURITY_PROTOCOL_MAP",
		n.Variables, strings.Join(bound, ","), added.Name, added.Port, strings.Join(advertised, ","), spell(added), protocol)
	if origin == Published {
		fix += fmt.Sprintf(", publish the port as %[1]d:%[1]d", added.Port)
	}
	return fix + ", and connect it to " + added.Address()
}

func spell(l settings.Listener) string { return l.Name + "://" + l.Address() }
