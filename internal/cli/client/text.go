package client

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable spells out, as Go would, whatever could steer a terminal, except for the characters in keep.
func Printable(text, keep string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && r != utf8.RuneError || strings.ContainsRune(keep, r) {
			safe.WriteString(text[:size])
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}
