package javaregex

import "strings"

// flatten spells each class that holds another, or &&, as look-aheads before one character. Neither engine has Java's syntax for those.
func flatten(tokens []string) string {
	var out strings.Builder
	for len(tokens) > 0 {
		text, rest := tokens[0], tokens[1:]
		if text == "[" {
			if class, after, closed := readClass(rest); closed {
				text, rest = class, after
			}
		}
		out.WriteString(text)
		tokens = rest
	}
	return out.String()
}

// readClass takes the tokens after an opening bracket. As since Java 9, ^ negates the whole class, and && binds loosest.
func readClass(tokens []string) (class string, rest []string, closed bool) {
	negation := ""
	if len(tokens) > 0 && tokens[0] == "^" {
		negation, tokens = "^", tokens[1:]
	}
	var members, conditions string
	var union []string
	endMembers := func() {
		if members != "" {
			union, members = append(union, "["+members+"]"), ""
		}
	}
	endUnion := func() {
		if endMembers(); len(union) > 0 {
			conditions, union = conditions+"(?="+strings.Join(union, "|")+")", nil
		}
	}
	for first := true; len(tokens) > 0; first = false {
		token := tokens[0]
		switch tokens = tokens[1:]; {
		case token == "]" && !first:
			if conditions == "" && len(union) == 0 {
				return "[" + negation + members + "]", tokens, true
			}
			if endUnion(); negation != "" {
				conditions = "(?!" + conditions + ")"
			}
			return "(?:" + conditions + `[\s\S])`, tokens, true
		case token == "[":
			if class, tokens, closed = readClass(tokens); !closed {
				return "", nil, false
			}
			endMembers()
			union = append(union, class)
		case token == "&" && len(tokens) > 0 && tokens[0] == "&":
			tokens = tokens[1:]
			endUnion()
		case token == "]" || token == "^":
			members += `\` + token
		default:
			members += token
		}
	}
	return "", nil, false
}
