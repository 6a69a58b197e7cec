//go:build compat

package compat

import (
	"context"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// shows requires each pattern to match somewhere in a tool's output. A space in
// a pattern stands for any padding, and ^ and $ for the ends of a line.
func shows(t *testing.T, output string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + strings.ReplaceAll(pattern, " ", `[ \t]+`)).MatchString(output) {
			t.Fatalf("no %q in:\n%s", pattern, tail(output))
		}
	}
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// numbers returns count lines that count up from first.
func numbers(first, count int) string {
	var text strings.Builder
	for n := range count {
		text.WriteString(strconv.Itoa(first+n) + "\n")
	}
	return text.String()
}

// sameLines compares without order, since partitions are read in any.
func sameLines(t *testing.T, what, got, want string) {
	t.Helper()
	equal(t, what, slices.Sorted(slices.Values(lines(got))), slices.Sorted(slices.Values(lines(want))))
}

// patient returns a context for one wait, long enough for a saturated machine.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := patient(t); !holds(); time.Sleep(100 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must takes a call's two results, and so has to be given t afterwards.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		succeed(t, err)
		return value
	}
}
