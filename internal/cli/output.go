package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/mattn/go-isatty"

	"sazava/internal/cli/client"
)

type output struct {
	in       io.Reader
	out, err io.Writer
	json     bool
}

// show prints a value as JSON, or has it printed for people.
func show[T any](s *session, value T, forPeople func()) error {
	if !s.json {
		forPeople()
		return nil
	}
	text, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = s.out.Write(appendJSON(nil, text))
	}
	return err
}

// appendJSON adds a line. It escapes the control characters that JSON lets pass.
func appendJSON(to, encoded []byte) []byte {
	for _, r := range string(encoded) {
		if r == '\n' || unicode.IsGraphic(r) {
			to = append(to, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			to = fmt.Appendf(to, `\u%04x`, unit)
		}
	}
	return append(to, '\n')
}

func (o output) sayf(format string, args ...any) {
	fmt.Fprintln(o.out, client.Printable(fmt.Sprintf(format, args...), ""))
}

func (o output) notef(format string, args ...any) {
	if o.json {
		writeJSONLine(o.err, map[string]string{"note": fmt.Sprintf(format, args...)})
		return
	}
	fmt.Fprintln(o.err, client.Printable(fmt.Sprintf(format, args...), ""))
}

// table prints a line for each item, under the titles, which are separated by spaces.
func table[T any](s *session, titles string, items []T, cells func(T) []string) {
	w := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.ReplaceAll(titles, " ", "\t"))
	for _, item := range items {
		row := cells(item)
		for i, cell := range row {
			if row[i] = client.Printable(cell, ""); cell == "" {
				row[i] = "-"
			}
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
}

// list prints items as a table or as JSON.
func list[T any](s *session, titles string, items []T, cells func(T) []string) error {
	return show(s, append([]T{}, items...), func() { table(s, titles, items, cells) })
}

func number[T int | int16 | int32 | int64](n T) string { return fmt.Sprint(n) }

func optional(n *int64) string {
	if n == nil {
		return ""
	}
	return number(*n)
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

func plural[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}
