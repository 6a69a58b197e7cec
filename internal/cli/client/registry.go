package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"sazava/internal/security/keystore"
	"sazava/registry/serde"
)

// The properties by which Confluent's clients reach a registry.
const (
	RegistryURL   = "schema.registry.url"
	RegistryLogin = "basic.auth.user.info"
	RegistryCA    = registryPrefix + "ssl.truststore.location"

	registryPrefix = "schema.registry."
)

// Registry returns a client of the registry that the properties name, or else of the cluster's own, for which c must not be nil.
// Kafka's password is never sent to a URL.
func (p Properties) Registry(c *Client) (*sr.Client, error) {
	if p[RegistryURL] == "" {
		return serde.OverKafka(c.Client), nil
	}
	var urls []string
	for address := range strings.SplitSeq(p[RegistryURL], ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "http://" + address
		}
		if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, errors.New("the registry's address is not a URL such as http://localhost:8081") // It may hold a password.
		}
		urls = append(urls, address)
	}
	own := Properties{}
	for key, value := range p {
		if key, ok := strings.CutPrefix(key, registryPrefix); ok {
			own[key] = value
		}
	}
	stores, err := keystore.FromProperties(own).Load()
	if err != nil {
		return nil, fmt.Errorf("for the registry: %w", err)
	}
	transport := &http.Transport{DialTLSContext: stores.Dialer(true), DisableKeepAlives: true}
	options := []sr.ClientOpt{sr.URLs(urls...), sr.UserAgent("sazava"), sr.HTTPClient(&http.Client{Transport: transport})}
	if login := cmp.Or(p[RegistryLogin], own[RegistryLogin]); login != "" {
		user, password, ok := strings.Cut(login, ":")
		if !ok {
			return nil, errors.New("the registry's login is not of the form user:password")
		}
		options = append(options, sr.BasicAuth(user, password))
	} else if token := cmp.Or(own["bearer.auth.token"], p["bearer.auth.token"]); token != "" {
		options = append(options, sr.BearerToken(token))
	}
	return sr.NewClient(options...)
}
