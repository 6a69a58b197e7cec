package container

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sazava/internal/security/jaas"
)

// bitnamiVariables holds that image's own variables, by their names without KAFKA_.
type bitnamiVariables map[string]string

// takeBitnami keeps them from being read as settings. Each may be in a file.
func (d *draft) takeBitnami() (bitnamiVariables, error) {
	taken := bitnamiVariables{}
	for _, name := range []string{
		"CLIENT_USERS", "CLIENT_PASSWORDS", "CLIENT_LISTENER_NAME", "CLIENT_SASL_MECHANISM",
		"INTER_BROKER_USER", "INTER_BROKER_PASSWORD", "CONTROLLER_USER", "CONTROLLER_PASSWORD",
		"TLS_TYPE", "TLS_CLIENT_AUTH", "TLS_TRUSTSTORE_FILE", "CERTIFICATE_PASSWORD",
	} {
		taken[name] = d.takeVariable("KAFKA_" + name)
		if file := d.takeVariable("KAFKA_" + name + "_FILE"); file != "" {
			text, err := d.readSecret("KAFKA_"+name+"_FILE", file)
			if err != nil {
				return nil, err
			}
			taken[name] = text
		}
	}
	return taken, nil
}

func (d *draft) secureAsBitnami(given bitnamiVariables) error {
	if d.speaks("SSL") {
		if err := d.findCertificates(given); err != nil {
			return err
		}
		// The variables hold wherever the stores are.
		d.requireClientCertificates(given["TLS_CLIENT_AUTH"])
	}
	d.addControllerUser(given)
	if !d.speaks("SASL") {
		return nil
	}
	if d.prefix == "KAFKA_CFG_" {
		d.fallBack("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512")
	}
	return d.addUsers(given)
}

// addControllerUser gives a controller listener with SASL its own login, and keeps the clients' PLAIN passwords out of it.
func (d *draft) addControllerUser(given bitnamiVariables) {
	name, password := d.controllerName(), given["CONTROLLER_PASSWORD"]
	if password == "" || !strings.Contains(d.protocol(name), "SASL") {
		return
	}
	quote := func(text string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"` }
	user, scope := cmp.Or(given["CONTROLLER_USER"], "controller_user"), "listener.name."+strings.ToLower(name)+"."
	d.fallBack("sasl.mechanism.controller.protocol", "PLAIN")
	d.fallBack(scope+"sasl.enabled.mechanisms", d.get("sasl.mechanism.controller.protocol"))
	d.fallBack(scope+"sasl.jaas.config", fmt.Sprintf("%s required username=%s password=%s %s=%[3]s;", jaas.Plain, quote(user), quote(password), quote("user_"+user)))
	d.Settings[scope+"sasl.plain.users"] = d.get(scope + "sasl.plain.users")
}

// addUsers never falls back on Bitnami's default password, which everybody knows.
func (d *draft) addUsers(given bitnamiVariables) error {
	split := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	}
	names, passwords := split(given["CLIENT_USERS"]), split(given["CLIENT_PASSWORDS"])
	if len(names) == 0 && len(passwords) == 1 {
		names = []string{"user"}
	}
	if len(names) != len(passwords) {
		return fmt.Errorf("KAFKA_CLIENT_USERS has %d names, and KAFKA_CLIENT_PASSWORDS must have as many passwords, not %d", len(names), len(passwords))
	}
	users := map[string]string{}
	for i, name := range names {
		users[name] = passwords[i]
	}
	if password := given["INTER_BROKER_PASSWORD"]; password != "" {
		name := cmp.Or(given["INTER_BROKER_USER"], "user")
		if other, taken := users[name]; taken && other != password {
			return fmt.Errorf("the user %q has one password as a client and another as a broker: set KAFKA_INTER_BROKER_USER to another name", name)
		}
		users[name] = password
		d.fallBack("sasl.inter.broker.username", name)
		d.fallBack("sasl.inter.broker.password", password)
	} else if given["INTER_BROKER_USER"] != "" {
		return errors.New("KAFKA_INTER_BROKER_USER has no password: add KAFKA_INTER_BROKER_PASSWORD")
	}
	escape := strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(users)) {
		pairs = append(pairs, escape(name)+"="+escape(users[name]))
	}
	d.fallBack("sasl.plain.users", strings.Join(pairs, ","))
	d.fallBack("sasl.scram.users", strings.Join(pairs, ","))
	return nil
}

// findCertificates goes by the files that are there, which makes KAFKA_TLS_TYPE needless.
func (d *draft) findCertificates(given bitnamiVariables) error {
	find := func(name string) string {
		for _, dir := range []string{"/bitnami/kafka/config/certs", "/opt/bitnami/kafka/config/certs"} {
			if file := path.Join(dir, name); d.exists(file) {
				return file
			}
		}
		return ""
	}
	store, chain, password := find("kafka.keystore.jks"), find("kafka.keystore.pem"), given["CERTIFICATE_PASSWORD"]
	switch {
	case chain != "" && (store == "" || strings.EqualFold(given["TLS_TYPE"], "PEM")):
		for key, file := range map[string]string{
			"ssl.keystore.certificate.chain": chain,
			"ssl.keystore.key":               path.Join(path.Dir(chain), "kafka.keystore.key"),
		} {
			text, err := fs.ReadFile(d.Files, d.inRoot(file))
			if err != nil {
				return fmt.Errorf("reading the broker's certificate and key: %w", err)
			}
			d.fallBack(key, string(text))
		}
		d.fallBack("ssl.truststore.location", cmp.Or(given["TLS_TRUSTSTORE_FILE"], find("kafka.truststore.pem")))
	case store != "":
		d.fallBack("ssl.keystore.location", store)
		d.fallBack("ssl.keystore.password", password)
		d.fallBack("ssl.truststore.location", cmp.Or(given["TLS_TRUSTSTORE_FILE"], find("kafka.truststore.jks")))
		d.fallBack("ssl.truststore.password", password)
	default:
		return nil
	}
	d.fallBack("ssl.key.password", password)
	d.fallBack("ssl.client.auth", cmp.Or(given["TLS_CLIENT_AUTH"], "required"))
	return nil
}

// requireClientCertificates lets KAFKA_TLS_<LISTENER>_CLIENT_AUTH say otherwise for one listener.
func (d *draft) requireClientCertificates(mode string) {
	d.fallBack("ssl.client.auth", mode)
	for _, l := range d.listeners("listeners") {
		name := strings.ToLower(l.Name)
		d.fallBack("listener.name."+name+".ssl.client.auth", d.take("tls."+strings.ReplaceAll(name, "_", ".")+".client.auth"))
	}
}
