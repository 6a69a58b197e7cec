// Package javaregex reads the patterns that users wrote for Kafka's java.util.regex.
//
// # Invariants
//
//   - A pattern within RE2's syntax is matched in linear time. Only look-around, back-references,
//     nested classes and the like need backtracking, which gives up with ErrTooSlow.
//   - A Pattern is safe for concurrent use.
package javaregex

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// matchTimeMax bounds one match that backtracks.
const matchTimeMax = time.Second

// ErrTooSlow means that it is not known whether the text matches.
var ErrTooSlow = errors.New("the pattern backtracks too much")

// A Pattern has exactly one of the two engines.
type Pattern struct {
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

// Compile returns a pattern that may match any part of a text.
func Compile(expression string) (*Pattern, error) { return compile("", expression, "") }

// CompileWhole returns a pattern that must match a whole text, as in Matcher.matches.
func CompileWhole(expression string) (*Pattern, error) { return compile(`\A(?:`, expression, `)\z`) }

func compile(before, expression, after string) (*Pattern, error) {
	expression = translate(expression)
	// Each engine sees the expression alone first, or a stray bracket could pair up with those around it.
	if _, err := regexp.Compile(expression); err == nil {
		linear, err := regexp.Compile(before + expression + after)
		return &Pattern{linear: linear}, err
	}
	if _, err := regexp2.Compile(expression, regexp2.RE2); err != nil {
		return nil, err
	}
	backtracking, err := regexp2.Compile(before+expression+after, regexp2.RE2, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil, err
	}
	backtracking.MatchTimeout = matchTimeMax
	return &Pattern{backtracking: backtracking}, nil
}

// translate spells Java's POSIX classes, nested classes and quotations as both engines do.
func translate(expression string) string {
	token := regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\[pP]\{\w+\}|\\.|\[:\^?[a-z]+:\]|.`)
	posix := regexp.MustCompile(`^\\([pP])\{(Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)\}$`)
	tokens, depth := token.FindAllString(expression, -1), 0
	for i, t := range tokens {
		switch class := posix.FindStringSubmatch(t); {
		case t == "[":
			depth++
		case t == "]" && depth > 0 && tokens[i-1] != "[" && (tokens[i-1] != "^" || tokens[i-2] != "["): // Right at its start, a class does not end.
			depth--
		case strings.HasPrefix(t, `\Q`):
			t = strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(t[2:], `\E`)), "-", `\-`)
		case class != nil:
			t = "[:" + map[string]string{"P": "^"}[class[1]] + strings.ToLower(class[2]) + ":]"
			if depth == 0 {
				t = "[" + t + "]"
			}
		}
		tokens[i] = t
	}
	return flatten(tokens)
}

// Match reports whether the text matches.
func (p *Pattern) Match(text string) (bool, error) {
	if p.linear != nil {
		return p.linear.MatchString(text), nil
	}
	matches, err := p.backtracking.MatchString(text)
	return matches, gaveUp(err, text)
}

// Groups returns what each group took, under its number and its name. It is nil if the text does not match.
func (p *Pattern) Groups(text string) (map[string]string, error) {
	groups := map[string]string{}
	if p.linear != nil {
		found := p.linear.FindStringSubmatch(text)
		if found == nil {
			return nil, nil
		}
		for i, name := range p.linear.SubexpNames() {
			groups[strconv.Itoa(i)], groups[name] = found[i], found[i]
		}
		return groups, nil
	}
	found, err := p.backtracking.FindStringMatch(text)
	if found == nil {
		return nil, gaveUp(err, text)
	}
	for i, group := range found.Groups() {
		groups[strconv.Itoa(i)], groups[group.Name] = group.String(), group.String()
	}
	return groups, nil
}

// Split returns the pieces between the matches.
func (p *Pattern) Split(text string) ([]string, error) {
	if p.linear != nil {
		return p.linear.Split(text, -1), nil
	}
	matches, err := p.backtracking.FindAllStringIndex(text, -1)
	var pieces []string
	from := 0
	for _, match := range matches {
		if match[1] > 0 { // As in Java, an empty match at the start makes no piece.
			pieces, from = append(pieces, text[from:match[0]]), match[1]
		}
	}
	return append(pieces, text[from:]), gaveUp(err, text)
}

func gaveUp(err error, text string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w on %.100q", ErrTooSlow, text)
}
