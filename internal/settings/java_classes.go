package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	serverHandlerKey    = "sasl.server.callback.handler.class"
	tokenValidatorKey   = "sasl.oauthbearer.jwt.validator.class"
	principalBuilderKey = "principal.builder.class"
	engineFactoryKey    = "ssl.engine.factory.class"
	trustManagerKey     = "ssl.trustmanager.algorithm"
	kafkaOAuth          = kafkaSecurity + "oauthbearer."
)

func className() value {
	return value{kmsg.ConfigTypeClass, "a class", func(string) bool { return true }}
}

// isCustom is false for Kafka's own classes, whose work Sazava does.
func isCustom(class string) bool {
	return class != "" && !slices.Contains([]string{
		kafkaOAuth + "OAuthBearerValidatorCallbackHandler", kafkaOAuth + "secured.OAuthBearerValidatorCallbackHandler",
		kafkaOAuth + "OAuthBearerLoginCallbackHandler", kafkaOAuth + "secured.OAuthBearerLoginCallbackHandler",
		kafkaOAuth + "DefaultJwtValidator", kafkaOAuth + "BrokerJwtValidator",
		kafkaSecurity + "plain.internals.PlainServerCallbackHandler", kafkaSecurity + "scram.internals.ScramServerCallbackHandler",
		kafkaSecurity + "authenticator.DefaultKafkaPrincipalBuilder", kafkaSecurity + "auth.DefaultPrincipalBuilder",
		kafkaSecurity + "ssl.DefaultSslEngineFactory",
	}, class)
}

// textIn returns what key is given under the first of scopes that has it, or else with no prefix.
func (s *Server) textIn(key string, scopes ...string) string {
	if text, ok := s.scopedText(key, scopes...); ok {
		return text
	}
	return s.layers.static[key]
}

// checkClasses refuses a listener on which Java code would decide who gets in, and as whom.
func (s *Server) checkClasses(listener string) error {
	c := s.Security(listener)
	for key, decides := range map[string]bool{engineFactoryKey: c.UsesTLS, principalBuilderKey: c.UsesTLS || c.UsesSASL || s.Authorizer} {
		if class := s.textIn(key, listenerScope(listener)); decides && isCustom(class) {
			return guardedByJava(key, class, listener)
		}
	}
	// Any algorithm but the JDK's own is the code of one of security.providers.
	algorithm := s.textIn(trustManagerKey, listenerScope(listener))
	if c.UsesTLS && !slices.Contains([]string{"", "PKIX", "SUNPKIX", "X509", "X.509", "SUNX509", "IBMX509", "IBMPKIX"}, strings.ToUpper(strings.TrimSpace(algorithm))) {
		return guardedByJava(trustManagerKey, algorithm, listener)
	}
	return nil
}

func guardedByJava(key, text, listener string) error {
	return fmt.Errorf("%s is %.200q, which guards listener %s: Sazava cannot load Java code, and will not serve with less protection", key, text, listener)
}

// whyNotOffered returns "" for a mechanism whose logins Sazava can check as the settings ask.
func (s *Server) whyNotOffered(listener, mechanism string) string {
	scope := listenerScope(listener + "." + mechanism)
	handler, _ := s.scopedText(serverHandlerKey, scope) // Kafka reads it under no shorter prefix
	switch {
	case mechanism == "GSSAPI":
		return "Sazava has no Kerberos"
	case !slices.Contains(mechanisms(), mechanism):
		return "the mechanisms are " + alternatives(mechanisms())
	case isCustom(handler):
		return "Sazava cannot load Java code, which " + serverHandlerKey + " names"
	case mechanism != "OAUTHBEARER":
		return ""
	case isCustom(s.textIn(tokenValidatorKey, scope, listenerScope(listener))):
		return "Sazava cannot load Java code, which " + tokenValidatorKey + " names"
	case s.textIn("sasl.oauthbearer.jwks.endpoint.url", scope, listenerScope(listener)) == "":
		return "it needs sasl.oauthbearer.jwks.endpoint.url, since Sazava takes no unsigned tokens"
	}
	return ""
}

// withheld says of each mechanism that a SASL listener enables in vain why it is not offered.
func (s *Server) withheld(listener string) (reasons []string) {
	if c := s.securityIn(listener); c.UsesSASL {
		for _, mechanism := range c.SASL.Mechanisms {
			if why := s.whyNotOffered(listener, mechanism); why != "" {
				reasons = append(reasons, fmt.Sprintf("listener %s does not offer %.50s: %s", listener, mechanism, why))
			}
		}
	}
	return reasons
}

// checkOffers refuses a listener at which nobody could log in.
func (s *Server) checkOffers(listener string) error {
	if reasons := s.withheld(listener); len(reasons) > 0 && len(s.Security(listener).SASL.Mechanisms) == 0 {
		return fmt.Errorf("%s; sasl.enabled.mechanisms has no other", strings.Join(reasons, "; "))
	}
	return nil
}

// classWarnings name the custom classes that have been let pass.
func (s *Server) classWarnings() (warnings []string) {
	for _, row := range new(Security).rows() {
		if row.value.kind != kmsg.ConfigTypeClass {
			continue
		}
		if isCustom(s.layers.static[row.key]) {
			warnings = append(warnings, noEffectWarning(row.key, noJavaClasses))
		}
		for _, v := range s.security.given {
			if v.key == row.key && isCustom(v.text) && s.namesListener(v) {
				warnings = append(warnings, noEffectWarning(v.given, noJavaClasses))
			}
		}
	}
	return warnings
}
