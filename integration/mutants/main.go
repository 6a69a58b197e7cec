// Command mutants plants bugs in the broker, one at a time, and fails unless a
// test catches each. They reach the compiler as an overlay, so no file changes.
// Run it in the module's root.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// A mutant replaces the only occurrence of old in a file.
type mutant struct {
	name, file, old, new string
	// test is the arguments of the go test that must fail.
	test []string
}

func main() {
	only := regexp.MustCompile("")
	flag.Func("only", "plant only the bugs whose names match this regular expression", func(text string) (err error) {
		only, err = regexp.Compile(text)
		return err
	})
	flag.Parse()
	planted, missed := 0, 0
	for _, m := range mutants() {
		if !only.MatchString(m.name) {
			continue
		}
		planted++
		if catch, err := m.try(); err != nil {
			missed++
			fmt.Printf("FAIL    %s: %v\n", m.name, err)
		} else {
			fmt.Printf("caught  %s\n        %s\n", m.name, catch)
		}
	}
	fmt.Printf("%d of %d planted bugs were caught\n", planted-missed, planted)
	if missed > 0 || planted == 0 {
		os.Exit(1)
	}
}

// try returns the first complaint of the test that catches the mutant.
func (m mutant) try() (string, error) {
	dir, err := os.MkdirTemp("", "mutant")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	overlay, err := m.writeOverlay(dir)
	if err != nil {
		return "", err
	}
	output, err := exec.Command("go", append([]string{"test", "-vet=off", "-count=1", "-overlay", overlay}, m.test...)...).CombinedOutput()
	switch {
	case err == nil:
		return "", errors.New("the tests pass")
	case !bytes.Contains(output, []byte("--- FAIL")) || bytes.Contains(output, []byte("panic: ")):
		return "", fmt.Errorf("no check failed, but: %w\n%s", err, output)
	}
	if broken := regexp.MustCompile(`(seed \d+: )?broken: .*`).Find(output); broken != nil {
		return string(broken), nil
	}
	return string(regexp.MustCompile(`--- FAIL.*`).Find(output)), nil
}

func (m mutant) apply(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), m.old); n != 1 {
		return "", fmt.Errorf("it no longer applies: %s has %q %d times", m.file, m.old, n)
	}
	return strings.Replace(string(source), m.old, m.new, 1), nil
}

func (m mutant) writeOverlay(dir string) (path string, err error) {
	source, err := m.apply(".")
	if err != nil {
		return "", err
	}
	mutated, path := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {m.file: mutated}})
	return path, errors.Join(err, os.WriteFile(mutated, []byte(source), 0o600), os.WriteFile(path, overlay, 0o600))
}
