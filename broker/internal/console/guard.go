package console

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// ownPageHeader is needed on every call. A browser lets no other site's page send it.
const ownPageHeader = "X-Sazava-Console"

// contentPolicy allows the console's own files and nothing else. Trusted types
// make the browser refuse any text that a script would turn into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func guard(hosts []string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		if host := (&url.URL{Host: r.Host}).Hostname(); !isOurs(host, hosts) {
			http.Error(w, fmt.Sprintf("To reach the console as %q, add that name to http.allowed.hosts.", host), http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// isOurs refuses the names that a stranger's DNS could point at this machine,
// which would make the stranger's page the console's own.
func isOurs(host string, hosts []string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	same := func(name string) bool { return strings.EqualFold(name, strings.TrimSuffix(host, ".")) }
	return same("localhost") || slices.ContainsFunc(hosts, same)
}
