package tree

import (
	"encoding/json"
	"regexp"
	"strings"
)

// WithoutComments blanks the comments that Avro's Java library allows in JSON, and keeps the lines.
func WithoutComments(text string) string {
	if json.Valid([]byte(text)) {
		return text
	}
	stringOrComment := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)|["/](?s:.*)`)
	return stringOrComment.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "//") || strings.HasPrefix(match, "/*") && strings.HasSuffix(match, "*/") {
			return " " + strings.Repeat("\n", strings.Count(match, "\n"))
		}
		return match
	})
}
