package console

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// forwardedPlain finds plain HTTP in the header Forwarded (RFC 7239).
var forwardedPlain = regexp.MustCompile(`(?i)\bproto="?http\b`)

// isPrivate reports whether a password or a session's cookie would be hidden from the network on its way here.
func (o Options) isPrivate(r *http.Request) bool {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // the zero address matches nothing
	from := remote.Addr().Unmap().WithZone("")
	isProxy := slices.ContainsFunc(o.Proxies, func(proxy netip.Prefix) bool { return proxy.Contains(from) })
	switch {
	case forwardedFromPlain(r):
		return false
	case r.TLS != nil, from.IsLoopback():
		return true
	case isProxy:
		origin, plain := strings.CutPrefix(r.Header.Get("Origin"), "http://")
		return !plain || isLocalName(origin)
	}
	// A browser on a container's host comes in from the bridge, but has itself dialled localhost.
	return o.Published && from.IsPrivate() && isLocalName(r.Host)
}

// forwardedFromPlain believes anyone, since a lie only shuts the liar out. The first entry is the browser's.
func forwardedFromPlain(r *http.Request) bool {
	proto, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Proto"), ",")
	forwarded, _, _ := strings.Cut(r.Header.Get("Forwarded"), ",")
	return strings.EqualFold(strings.TrimSpace(proto), "http") || forwardedPlain.MatchString(forwarded)
}

func isLocalName(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// refuseExposed answers the page's first call too, so that no form is shown to type a password into.
func (c *Console) refuseExposed(r *http.Request) error {
	if len(c.options.Mechanisms) == 0 || c.options.isPrivate(r) {
		return nil
	}
	if r.Method == http.MethodPost {
		c.options.Exposed(r.RemoteAddr)
	}
	return refuse(http.StatusForbidden, "%s", c.options.exposure(r))
}

func (o Options) exposure(r *http.Request) string {
	remedy := "give the broker a certificate in ssl.keystore.location and use https://"
	if o.HasTLS {
		remedy = "use https:// on this same port"
	}
	return fmt.Sprintf("A login over plain HTTP would show the password to the network: %s, or name a proxy that ends TLS in http.trusted.proxies. This request came from %s.",
		remedy, r.RemoteAddr)
}
