package jaas

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// A scanner keeps its first error, and is at its end from then on.
type scanner struct {
	all, rest string
	err       error
}

func newScanner(text string) *scanner {
	text = strings.TrimPrefix(text, "\ufeff")
	return &scanner{all: text, rest: text}
}

func (s *scanner) fail(expected string) {
	if s.err == nil {
		line := 1 + strings.Count(s.all[:len(s.all)-len(s.rest)], "\n")
		s.err, s.rest = fmt.Errorf("line %d: expected %s", line, expected), ""
	}
}

// more skips blanks and comments, and reports whether anything follows.
func (s *scanner) more() bool {
	for {
		s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace)
		switch {
		case strings.HasPrefix(s.rest, "//"):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
		case strings.HasPrefix(s.rest, "/*"):
			_, after, closed := strings.Cut(s.rest[2:], "*/")
			if !closed {
				s.fail("the end of a comment")
			}
			s.rest = after
		default:
			return s.rest != ""
		}
	}
}

func (s *scanner) at(mark byte) bool { return s.more() && s.rest[0] == mark }

func (s *scanner) expect(mark byte) {
	if s.at(mark) {
		s.rest = s.rest[1:]
	} else {
		s.fail(strconv.QuoteRune(rune(mark)))
	}
}

// text returns a word or a quoted string.
func (s *scanner) text(expected string) string {
	if s.at('"') || s.at('\'') {
		return s.quoted()
	}
	end := strings.IndexFunc(s.rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`{};="'/`, r) })
	if end < 0 {
		end = len(s.rest)
	}
	word := s.rest[:end]
	s.rest = s.rest[end:]
	if word == "" {
		s.fail(expected)
	}
	return word
}

// quoted follows Java, where a backslash before an ordinary character is dropped.
func (s *scanner) quoted() string {
	var text []byte
	for i := 1; i < len(s.rest) && s.rest[i] != '\n'; i++ {
		c := s.rest[i]
		switch {
		case c == s.rest[0]:
			s.rest = s.rest[i+1:]
			return string(text)
		case c == '\\' && i+1 < len(s.rest):
			i++
			c = s.rest[i]
			if at := strings.IndexByte("abfnrtv", c); at >= 0 {
				c = "\a\b\f\n\r\t\v"[at]
			}
		}
		text = append(text, c)
	}
	s.fail("a closing quote")
	return ""
}
