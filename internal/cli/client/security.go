package client

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/internal/security/jaas"
	"sazava/internal/security/keystore"
)

// Properties that stand in for sasl.jaas.config. The first two are librdkafka's too.
const (
	Username = "sasl.username"
	Password = "sasl.password"
	Token    = "sasl.oauthbearer.token"
	JAASFile = "sasl.jaas.file"
)

// Security says what a security.protocol is made of.
type Security struct{ TLS, SASL bool }

func protocols() map[string]Security {
	return map[string]Security{"PLAINTEXT": {}, "SSL": {TLS: true}, "SASL_PLAINTEXT": {SASL: true}, "SASL_SSL": {TLS: true, SASL: true}}
}

// Require adds TLS or SASL to the security.protocol, and takes neither away.
func (p Properties) Require(more Security) error {
	now, err := choose(p, "security.protocol", "PLAINTEXT", protocols())
	for name, security := range protocols() {
		if security == (Security{now.TLS || more.TLS, now.SASL || more.SASL}) {
			p["security.protocol"] = name
		}
	}
	return err
}

func (p Properties) securityOptions() ([]kgo.Opt, error) {
	security, err := choose(p, "security.protocol", "PLAINTEXT", protocols())
	if err != nil {
		return nil, err
	}
	var options []kgo.Opt
	if security.TLS {
		stores, err := keystore.FromProperties(p).Load()
		if err != nil {
			return nil, err
		}
		algorithm, set := p["ssl.endpoint.identification.algorithm"]
		options = append(options, kgo.Dialer(stores.Dialer(!set || algorithm != "")))
	}
	if security.SASL {
		mechanism, err := p.mechanism()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

// login takes the first of the three ways to give one.
func (p Properties) login() (user, password string, err error) {
	var modules []jaas.Module
	switch {
	case p[Username] != "":
	case p["sasl.jaas.config"] != "":
		modules, err = jaas.Parse(p["sasl.jaas.config"])
	case p[JAASFile] != "":
		var text []byte
		if text, err = os.ReadFile(p[JAASFile]); err == nil {
			var sections map[string][]jaas.Module
			sections, err = jaas.ParseFile(string(text))
			modules = sections["KafkaClient"]
		}
	}
	if err != nil {
		return "", "", fmt.Errorf("reading the JAAS login: %w", err)
	}
	if len(modules) == 0 {
		return p[Username], p[Password], nil
	}
	return modules[0].Options["username"], cmp.Or(p[Password], modules[0].Options["password"]), nil
}

func (p Properties) mechanism() (sasl.Mechanism, error) {
	user, password, err := p.login()
	if err != nil {
		return nil, err
	}
	mechanism, err := choose(p, "sasl.mechanism", "SCRAM-SHA-512", map[string]sasl.Mechanism{
		"PLAIN":         plain.Auth{User: user, Pass: password}.AsMechanism(),
		"SCRAM-SHA-256": scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
		"SCRAM-SHA-512": scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
		"OAUTHBEARER":   oauth.Auth{Token: p[Token]}.AsMechanism(),
	})
	switch {
	case err != nil:
		return nil, err
	case mechanism.Name() == "OAUTHBEARER":
		if p[Token] == "" {
			return nil, errors.New("OAUTHBEARER needs a token in " + Token + ": none is fetched")
		}
	case user == "" || password == "":
		return nil, fmt.Errorf("%s needs a user name and a password", mechanism.Name())
	}
	return mechanism, nil
}
