package security

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sazava/internal/security/jaas"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
)

// loginOptions returns the JAAS options of one of a listener's mechanisms.
func loginOptions(s settings.SASL, listener, mechanism string) (map[string]string, error) {
	source := "sasl.jaas.config"
	modules, err := jaas.Parse(s.JAAS)
	if s.JAAS == "" && s.JAASFile != "" {
		source = fmt.Sprintf("the JAAS file %q", s.JAASFile)
		modules, err = serverSection(s.JAASFile, listener)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	classes := map[string]string{sasl.Plain: jaas.Plain, sasl.ScramSHA256: jaas.Scram, sasl.ScramSHA512: jaas.Scram, sasl.OAuthBearer: jaas.OAuthBearer}
	options := map[string]string{}
	for i, module := range modules {
		if strings.HasSuffix(module.Class, ".Krb5LoginModule") {
			continue // it serves GSSAPI, which is not offered
		}
		if !slices.Contains(slices.Collect(maps.Values(classes)), module.Class) {
			return nil, fmt.Errorf("%s: login module %d is not Kafka's PlainLoginModule, ScramLoginModule or OAuthBearerLoginModule: Sazava cannot load Java code", source, i+1)
		}
		for key, value := range module.Options {
			if strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}") {
				return nil, fmt.Errorf("%s: the option %q is a ${placeholder}, which config.providers can fill in only in sasl.jaas.config", source, key)
			}
			// As in Kafka, a section's modules share the broker's own login, but not their users.
			if _, taken := options[key]; !taken && !strings.HasPrefix(key, "user_") || module.Class == classes[mechanism] {
				options[key] = value
			}
		}
	}
	return options, nil
}

func serverSection(path, listener string) ([]jaas.Module, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	sections, err := jaas.ParseFile(string(text))
	if own, ok := sections[strings.ToLower(listener)+".KafkaServer"]; ok {
		return own, nil
	}
	return sections["KafkaServer"], err
}
