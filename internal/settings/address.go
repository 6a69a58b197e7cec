package settings

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Listener is a named address. An empty Host means every interface, and Port
// 0 whichever port the listener of that name is given.
type Listener struct {
	Name string // upper case
	Host string
	Port int32
}

// Address returns host:port.
func (l Listener) Address() string { return joinAddress(l.Host, l.Port) }

// OnEveryInterface reports whether the host is empty or unspecified.
func (l Listener) OnEveryInterface() bool {
	ip, err := netip.ParseAddr(l.Host)
	return l.Host == "" || err == nil && ip.IsUnspecified()
}

// A Voter is a node that holds a copy of the metadata.
type Voter struct {
	ID   int32 // -1 if it comes from controller.quorum.bootstrap.servers
	Host string
	Port int32
}

// Address returns host:port.
func (v Voter) Address() string { return joinAddress(v.Host, v.Port) }

func joinAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func splitAddress(text string) (host string, port int32, ok bool) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil || strings.ContainsAny(host, " \t/@") {
		return "", 0, false
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	return host, int32(number), err == nil
}

// splitRemote is splitAddress for an address that will be dialled.
func splitRemote(text string) (host string, port int32, ok bool) {
	host, port, ok = splitAddress(text)
	return host, port, ok && host != "" && port != 0
}

// splitVoter reads an address as Kafka does: a listener's name may come first, and no host is this machine.
func splitVoter(text string) (host string, port int32, ok bool) {
	if _, address, named := strings.Cut(text, "://"); named {
		text = address
	}
	host, port, ok = splitAddress(text)
	return cmp.Or(host, "localhost"), port, ok && port != 0
}

func listeners(field *[]Listener) value {
	return listOf(field, "a list of NAME://host:port", func(item string) (Listener, bool) {
		name, address, _ := strings.Cut(item, "://")
		host, port, ok := splitAddress(address)
		return Listener{strings.ToUpper(name), host, port}, ok && name != ""
	})
}

func voters(field *[]Voter) value {
	return listOf(field, "a list of id@host:port", func(item string) (Voter, bool) {
		idText, address, _ := strings.Cut(item, "@")
		id, idOK := parseID(idText)
		host, port, ok := splitVoter(address)
		return Voter{id, host, port}, idOK && ok
	})
}

func bootstrapServers(field *[]Voter) value {
	return listOf(field, "a list of host:port", func(item string) (Voter, bool) {
		host, port, ok := splitVoter(item)
		return Voter{-1, host, port}, ok
	})
}

func etcdEndpoints(field *[]string) value {
	return listOf(field, "a list of host:port, http://host:port or https://host:port", func(item string) (string, bool) {
		item = strings.TrimSuffix(item, "/")
		_, _, ok := splitRemote(strings.TrimPrefix(strings.TrimPrefix(item, "http://"), "https://"))
		return item, ok
	})
}

const plaintext = "PLAINTEXT"

func isProtocol(name string) bool {
	return slices.Contains([]string{plaintext, "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, name)
}

type listenerProtocol struct{ listener, protocol string }

func protocolMap(field *[]listenerProtocol) value {
	v := listOf(field, "a list of NAME:PROTOCOL", func(item string) (listenerProtocol, bool) {
		name, protocol, _ := strings.Cut(strings.ToUpper(item), ":")
		pair := listenerProtocol{strings.TrimSpace(name), strings.TrimSpace(protocol)}
		return pair, pair.listener != "" && isProtocol(pair.protocol)
	})
	v.kind = kmsg.ConfigTypeString
	return v
}
