// Package script runs scenarios that are written as text, for tests.
//
// A line is a command, split at spaces. The lines after it that start with "=>"
// are what it must print. Blank lines, and those that start with "#", are skipped.
//
// # Invariants
//
//   - All output is checked: a command with no "=>" line must print nothing.
//   - A pattern that matches no file fails the test.
package script

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A Harness carries out one command and returns what it printed, line by line.
type Harness func(command string, args []string) []string

// Run plays each file that matches pattern as a subtest, on a harness of its own.
func Run(t *testing.T, pattern string, start func(t *testing.T) Harness) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no script matches %q: %v", pattern, err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			harness := start(t)
			for _, s := range parse(t, path) {
				got, want := strings.Join(harness(s.words[0], s.words[1:]), "\n"), strings.Join(s.want, "\n")
				if got != want {
					t.Fatalf("%s:%d: %s\ngot:\n%s\nwant:\n%s", path, s.line, strings.Join(s.words, " "), got, want)
				}
			}
		})
	}
}

type step struct {
	line  int
	words []string
	want  []string
}

func parse(t *testing.T, path string) []step {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var steps []step
	for i, line := range strings.Split(string(text), "\n") {
		want, isOutput := strings.CutPrefix(line, "=>")
		switch {
		case strings.TrimSpace(line) == "" || line[0] == '#':
		case !isOutput:
			steps = append(steps, step{line: i + 1, words: strings.Fields(line)})
		case len(steps) == 0:
			t.Fatalf("%s:%d: output before any command", path, i+1)
		default:
			last := &steps[len(steps)-1]
			last.want = append(last.want, strings.TrimSpace(want))
		}
	}
	return steps
}
