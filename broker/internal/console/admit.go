package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sazava/internal/security"
	"sazava/registry"
)

// A PasswordCheck returns nil for a login that the console's listener would take. The address is for its log.
type PasswordCheck func(ctx context.Context, user, password, from string) error

// AdmitToRegistry lets in whom the console would, by HTTP Basic, and returns the principal.
func (o Options) AdmitToRegistry(r *http.Request, check PasswordCheck) (string, error) {
	// Programs come by any name, such as a compose alias. Only a browser can be led here by a stranger's DNS, and none leaves out its language.
	_, fromBrowser := r.Header["Accept-Language"]
	if host := (&url.URL{Host: r.Host}).Hostname(); (fromBrowser || r.Header.Get("Origin") != "") && !isOurs(host, o.Hosts) {
		return "", fmt.Errorf("%w: to reach the registry as %q from a browser, or with fetch, add that name to http.allowed.hosts", registry.ErrWrongHost, host)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	if new(http.CrossOriginProtection).Check(r) != nil || strings.HasSuffix(site, "-site") && r.Header.Get("Sec-Fetch-Dest") != "document" {
		return "", fmt.Errorf("%w: another site's page may not call the registry", registry.ErrForbidden)
	}
	user, password, given := r.BasicAuth()
	switch {
	case o.Unavailable != nil:
		return "", fmt.Errorf("%w: the registry admits whom the console admits, and %w", registry.ErrForbidden, o.Unavailable)
	case len(o.Mechanisms) == 0:
		return security.Anonymous, nil
	case !o.isPrivate(r):
		if given {
			o.Exposed(r.RemoteAddr)
		}
		return "", fmt.Errorf("%w: %s", registry.ErrForbidden, o.exposure(r))
	case !given:
		return "", registry.ErrNoLogin
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	if err := check(ctx, user, password, r.RemoteAddr); err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("%w: %w", registry.ErrNoLogin, err)
	} else if err != nil {
		return "", err
	}
	return "User:" + user, nil
}
