package container

import (
	"regexp"
	"strings"

	"sazava/internal/security/jaas"
	"sazava/internal/settings"
)

// unescape reads a variable's backslashes as Kafka would: the images paste each value into a properties file.
// A backslash that could be meant as it stands, as in a password, is kept.
func unescape(key, text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	switch {
	case strings.HasSuffix(key, "sasl.jaas.config"):
		if _, err := jaas.Parse(text); err == nil {
			return text
		}
	case strings.Contains(text, "-----BEGIN "):
	case strings.HasSuffix(key, "ssl.principal.mapping.rules"):
		return strings.ReplaceAll(joinLines(text), `\\`, `\`)
	case settings.IsSecret(key):
		return text
	default:
		return joinLines(text)
	}
	// A line that is not continued would have become a key of its own.
	pasted := regexp.MustCompile(`([^\\\r])\r?\n`).ReplaceAllString(text, `$1\n`)
	if given, err := settings.ParseFile(key, []byte("value="+pasted)); err == nil {
		return given["value"]
	}
	return text
}

// joinLines also takes a continued line that YAML has folded, which leaves a space after the backslash.
func joinLines(text string) string {
	return regexp.MustCompile(`\\\r?\n[ \t]*|\\( )`).ReplaceAllString(text, "$1")
}
