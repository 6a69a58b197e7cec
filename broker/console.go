package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"sazava/broker/internal/console"
	"sazava/internal/settings"
)

const consoleDialTimeout = 2 * time.Second

// consoleOptions gives the console addresses, and nothing that the broker proves itself with.
func (b *Broker) consoleOptions(hasTLS bool) (console.Options, error) {
	s := b.static
	o := console.Options{NodeID: s.NodeID, Hosts: slices.Clone(s.HTTPAllowedHosts), Serving: b.checkServing, Watch: b.logins.Watch}
	o.Proxies, o.Published, o.HasTLS, o.Exposed = s.HTTPProxies(), s.ContainerNetwork == settings.BridgeNetwork, hasTLS, b.noteExposedLogin
	for _, l := range b.listeners {
		o.Hosts = append(o.Hosts, l.advertised.Host)
	}
	name, err := consoleListener(s)
	if err != nil && s.IsBroker && s.HTTPConsoleListener != "" {
		return o, err
	}
	o.Unavailable = err
	for _, l := range b.listeners {
		if l.advertised.Name == name {
			o.Seed, o.Dial, o.Mechanisms = l.advertised.Address(), b.consoleDialer(l), passwordMechanisms(s.Security(name))
		}
	}
	return o, nil
}

// consoleWrites keeps a port that anyone can reach, and that asks nobody's name, to reading.
func (b *Broker) consoleWrites(address net.Addr, logsIn bool) bool {
	if b.static.IsSet("http.console.write.enable") {
		return b.static.HTTPConsoleWrites
	}
	bound, _ := netip.ParseAddrPort(address.String()) // It is a TCP listener's.
	return logsIn || bound.Addr().IsLoopback()
}

// consoleListener does not fall back on an open listener of a secured broker.
// That is usually the brokers' own, where an anonymous client may do anything.
func consoleListener(s *settings.Server) (string, error) {
	if !s.IsBroker {
		return "", errors.New("this node is only a controller: open a broker's console")
	}
	names := []string{s.InterBrokerListener} // first, since it is sure to reach the others
	for _, l := range s.Listeners {
		names = append(names, l.Name)
	}
	takesPassword := func(name string) bool {
		return len(passwordMechanisms(s.Security(name))) > 0 && !needsCertificate(s.Security(name))
	}
	chosen := strings.ToUpper(s.HTTPConsoleListener)
	switch i := slices.IndexFunc(names, takesPassword); {
	case chosen != "" && !slices.Contains(names, chosen):
		return "", fmt.Errorf("http.console.listener.name is %q, which is not in listeners", chosen)
	case chosen != "" && !takesPassword(chosen) && (s.Security(chosen).UsesSASL || needsCertificate(s.Security(chosen))):
		return "", fmt.Errorf("http.console.listener.name is %q, which asks for a certificate or a token: the console can only give a password", chosen)
	case chosen != "":
		return chosen, nil
	case i >= 0:
		return names[i], nil
	case isSecured(s):
		return "", errors.New("this broker is secured, and no listener takes a password: " +
			"add one with SASL PLAIN or SCRAM, or set http.console.listener.name to one where the console may be User:ANONYMOUS")
	}
	return s.InterBrokerListener, nil
}

func passwordMechanisms(c settings.Security) []string {
	return slices.DeleteFunc(console.PasswordMechanisms(), func(m string) bool { return !c.UsesSASL || !slices.Contains(c.SASL.Mechanisms, m) })
}

func needsCertificate(c settings.Security) bool { return c.UsesTLS && c.TLS.ClientAuth == "required" }

// isSecured reports whether there are ACLs, or a listener that turns strangers away.
func isSecured(s *settings.Server) bool {
	return s.Authorizer || slices.ContainsFunc(s.Listeners, func(l settings.Listener) bool {
		return s.Security(l.Name).UsesSASL || needsCertificate(s.Security(l.Name))
	})
}

func (b *Broker) consoleDialer(l listener) func(ctx context.Context, network, address string) (net.Conn, error) {
	encryption := b.logins.Listeners[l.advertised.Name].TLS
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		plain, own := &net.Dialer{Timeout: consoleDialTimeout}, address == l.advertised.Address()
		if own { // an advertised address may not route from inside a container
			address = l.socket.Addr().String()
		}
		if encryption == nil {
			return plain.DialContext(ctx, network, address)
		}
		config := encryption.Own()
		if host, _, _ := net.SplitHostPort(address); !own {
			config = encryption.Client(host)
			config.Certificates = nil // the broker's would make the console a super user
		}
		return (&tls.Dialer{NetDialer: plain, Config: config}).DialContext(ctx, network, address)
	}
}
