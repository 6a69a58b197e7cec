// Package principal turns the subject of a certificate into a user's name.
//
// # Invariants
//
//   - A subject is spelt as Java spells it, since ACLs and rules written for
//     Kafka compare the text.
//   - A rule applies only if its pattern matches the whole subject.
package principal

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"sazava/internal/javaregex"
)

// Rules are the value of ssl.principal.mapping.rules.
type Rules []rule

// A rule with no pattern is DEFAULT.
type rule struct {
	pattern     *javaregex.Pattern
	replacement string
	letters     string // L, U or empty
}

var (
	ruleSyntax = regexp.MustCompile(`^(?:DEFAULT|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))/?\s*(?:,|$)`)
	// javaReplacement finds what Go's templates spell differently.
	javaReplacement = regexp.MustCompile(`\\.|\$\d+`)
)

// ParseRules reads a list of DEFAULT and RULE:pattern/replacement/[LU].
func ParseRules(text string) (Rules, error) {
	var rules Rules
	for text = strings.TrimSpace(text); text != ""; {
		parts := ruleSyntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("rule %d is neither DEFAULT nor RULE:pattern/replacement/[LU]", len(rules)+1)
		}
		var next rule
		if !strings.HasPrefix(text, "DEFAULT") {
			pattern, err := javaregex.CompileWhole(parts[1])
			if err != nil {
				return nil, fmt.Errorf("rule %d: %w", len(rules)+1, err)
			}
			next = rule{pattern, template(parts[2]), parts[3]}
		}
		rules, text = append(rules, next), strings.TrimSpace(text[len(parts[0]):])
	}
	if len(rules) == 0 {
		return Rules{{}}, nil
	}
	return rules, nil
}

func template(replacement string) string {
	return javaReplacement.ReplaceAllStringFunc(replacement, func(found string) string {
		switch {
		case found == `\$`:
			return "$$"
		case found[0] == '\\':
			return found[1:]
		}
		return "${" + found[1:] + "}"
	})
}

// Apply returns what the first rule that matches makes of subject.
func (rules Rules) Apply(subject string) (string, error) {
	for _, r := range rules {
		if r.pattern == nil {
			return subject, nil
		}
		groups, err := r.pattern.Groups(subject)
		if err != nil { // A later rule could give the client another name.
			return "", fmt.Errorf("ssl.principal.mapping.rules: %w", err)
		}
		if groups == nil {
			continue
		}
		groups["$"] = "$"
		name := os.Expand(r.replacement, func(group string) string { return groups[group] })
		switch r.letters {
		case "L":
			name = strings.ToLower(name)
		case "U":
			name = strings.ToUpper(name)
		}
		return name, nil
	}
	return "", errors.New("none of ssl.principal.mapping.rules matches " + subject)
}
