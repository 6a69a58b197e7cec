package container

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sazava/internal/settings"
)

const secretsDir = "/etc/kafka/secrets"

// readSecrets follows the variables by which Apache's and Confluent's images
// name the files of TLS.
func (d *draft) readSecrets() error {
	for _, store := range []string{"ssl.keystore", "ssl.truststore"} {
		if name := d.take(store + ".filename"); name != "" {
			d.fallBack(store+".location", path.Join(secretsDir, name))
		}
	}
	for _, locked := range []string{"ssl.key", "ssl.keystore", "ssl.truststore"} {
		if name := d.take(locked + ".credentials"); name != "" {
			password, err := d.readSecret(d.variable(locked+".credentials"), path.Join(secretsDir, name))
			if err != nil {
				return err
			}
			d.fallBack(locked+".password", password)
		}
	}
	return nil
}

// readSecret leaves out what editors put around a line.
func (d *draft) readSecret(variable, file string) (string, error) {
	raw, err := fs.ReadFile(d.Files, d.inRoot(file))
	if err != nil {
		return "", fmt.Errorf("%s names %q, which cannot be read: %w", variable, file, err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(raw), "\ufeff")), nil
}

// findJAAS takes the file that KAFKA_OPTS names, or else the one where Bitnami's image looks.
func (d *draft) findJAAS() error {
	// That image makes the second itself, from its variables, unless it is given one.
	const mounted, made = "/bitnami/kafka/config/kafka_jaas.conf", "/opt/bitnami/kafka/config/kafka_jaas.conf"
	if named := settings.JAASFileIn(d.Environ); named != made {
		d.fallBack("sasl.jaas.file", named)
	}
	for _, file := range []string{mounted, made} {
		if d.exists(file) {
			d.fallBack("sasl.jaas.file", file)
		}
	}
	return nil
}
