package reach

import (
	"net/netip"
	"testing"

	"sazava/internal/settings"
)

func TestHost(t *testing.T) {
	const routes = "Iface\tDestination\tGateway\neth0\t00000000\tFE0011AC\t0003\neth0\t000011AC\t00000000\t0001\n"
	bridge := Place{Bridged: true, Gateways: gateways(routes), Subnets: []netip.Prefix{
		netip.MustParsePrefix("172.17.0.0/16"), netip.MustParsePrefix("172.18.0.0/16"),
	}}
	for _, c := range []struct {
		place               Place
		local, remote, want string
	}{
		{bridge, "127.0.0.1", "127.0.0.1", "localhost"},
		{bridge, "172.17.0.2", "172.17.0.3", "172.17.0.2"},
		{bridge, "172.18.0.2", "172.18.0.3", "172.18.0.2"},
		{bridge, "172.17.0.2", "172.17.0.254", "localhost"}, // the gateway
		{bridge, "172.18.0.2", "172.18.0.1", "localhost"},   // a second network's
		{bridge, "172.17.0.2", "192.168.65.1", "localhost"}, // the host of a virtual machine
		{bridge, "172.17.0.2", "172.17.0.2", "localhost"},   // a rootless engine
		{Place{}, "10.1.0.2", "10.2.0.1", "10.1.0.2"},
	} {
		if got := c.place.Host(netip.MustParseAddr(c.local), netip.MustParseAddr(c.remote)); got != c.want {
			t.Errorf("%s, from %s, is sent to %s, not %s", c.local, c.remote, got, c.want)
		}
	}
}

func node(bound, advertised string) Node {
	n := Node{Place: Place{Bridged: true}, OwnName: "kafka", Variables: "KAFKA_", Controllers: settings.ParseListeners("CONTROLLER://:29092")}
	for i, l := range settings.ParseListeners(bound) {
		n.Listeners = append(n.Listeners, Listener{l, settings.ParseListeners(advertised)[i], "PLAINTEXT"})
	}
	return n
}

func TestAdvice(t *testing.T) {
	both := node("IN://:9092,OUT://:19092", "IN://kafka:9092,OUT://localhost:9094")
	bare := node("A://:9092", "A://localhost:9092")
	bare.Place, bare.Variables = Place{}, ""
	for _, c := range []struct {
		node     Node
		listener int
		origin   Origin
		want     string
	}{
		{both, 0, Network, ""},
		{both, 0, Inside, ""},
		{both, 1, Published, ""},
		{node("A://:9092", "A://kafka.example:9092"), 0, Published, ""},
		{both, 1, Network, "a client on another machine or container is being sent to localhost:9094, which to it is itself: connect it to kafka:9092"},
		{both, 1, Inside, "a client inside this container is being sent to localhost:9094, where nothing listens in here: connect it to kafka:9092"},
		{both, 0, Published, "a client on the container's host is being sent to kafka:9092, a name that as a rule only containers resolve: " +
			"connect it to localhost:9094, and publish the port as 9094:19092"},
		{bare, 0, Network, "a client on another machine or container is being sent to localhost:9092, which to it is itself: in advertised.listeners, give A://kafka:9092"},
		{node("A://:9092", "A://127.0.0.1:9092"), 0, Network, "a client on another machine or container is being sent to 127.0.0.1:9092, which to it is itself: " +
			"set KAFKA_LISTENERS=A://:9092,CONTROLLER://:29092,CONTAINERS://:29093 and KAFKA_ADVERTISED_LISTENERS=A://127.0.0.1:9092,CONTAINERS://kafka:29093, " +
			"add CONTAINERS:PLAINTEXT to KAFKA_LISTENER_SECURITY_PROTOCOL_MAP, and connect it to kafka:29093"},
	} {
		if got := c.node.Advice(c.node.Listeners[c.listener], c.origin); got != c.want {
			t.Errorf("the advice is\n%q, not\n%q", got, c.want)
		}
	}
}

func TestLastingName(t *testing.T) {
	for _, c := range [][3]string{
		{"broker", "1@kafka:9093", "broker"},
		{"62acbf9f0eae", "2@other:9093,1@kafka:9093", "kafka"},
		{"62acbf9f0eae", "1@localhost:9093", "<this service's name>"},
	} {
		if got := LastingName(c[0], &settings.Server{NodeID: 1, Voters: settings.ParseVoters(c[1])}); got != c[2] {
			t.Errorf("%s with the voters %s is called %s", c[0], c[1], got)
		}
	}
}
