//go:build compat

package compat

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// commandTimeout ends a program that hangs. It is far above what any needs.
const commandTimeout = 10 * time.Minute

// A command is a program that has not started yet.
type command struct {
	t       *testing.T
	program string
	args    []string
	shown   []string // how failures name it
	stdin   io.Reader
	workDir string // this package's directory if empty
}

func (c *command) input(text string) *command {
	c.stdin = strings.NewReader(text)
	return c
}

// run returns the standard output of a program that must succeed.
func (c *command) run() string {
	c.t.Helper()
	return c.start().finish()
}

// refused returns all that a program printed, which must exit with an error.
func (c *command) refused() string {
	c.t.Helper()
	p := c.start()
	if p.wait() == nil {
		c.t.Fatalf("%q succeeded, but should have failed", c.shown)
	}
	return p.stdout() + p.stderr()
}

// A process is a started command. It is killed when its test ends, and the
// end of its output is logged if that test failed.
type process struct {
	t    *testing.T
	name []string
	cmd  *exec.Cmd
	dir  string // holds its output, in files so that it can be read at any time
	done chan struct{}
	err  error // set before done is closed
}

func (c *command) start() *process {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), commandTimeout)
	c.t.Cleanup(cancel)
	p := &process{t: c.t, name: c.shown, cmd: exec.CommandContext(ctx, c.program, c.args...), dir: c.t.TempDir(), done: make(chan struct{})}
	p.cmd.Dir = c.workDir
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = c.stdin, p.create("stdout"), p.create("stderr")
	if err := p.cmd.Start(); err != nil {
		c.t.Fatalf("starting %q: %v", c.shown, err)
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	c.t.Cleanup(func() {
		<-p.done
		if c.t.Failed() {
			c.t.Logf("%q\nstdout: %s\nstderr: %s", p.name, tail(p.stdout()), tail(p.stderr()))
		}
	})
	return p
}

func (p *process) create(name string) *os.File {
	file, err := os.Create(filepath.Join(p.dir, name))
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { file.Close() })
	return file
}

func (p *process) read(name string) string {
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(text)
}

func (p *process) stdout() string { return p.read("stdout") }
func (p *process) stderr() string { return p.read("stderr") }

func (p *process) wait() error {
	<-p.done
	return p.err
}

// finish waits for the program to succeed, and returns its standard output.
func (p *process) finish() string {
	p.t.Helper()
	if err := p.wait(); err != nil {
		p.t.Fatalf("%q: %v", p.name, err)
	}
	return p.stdout()
}

// stop sends SIGTERM and waits. A JVM exits with 143 then, so the status is not judged.
func (p *process) stop() { p.end(syscall.SIGTERM) }

// kill is kill -9.
func (p *process) kill() { p.end(syscall.SIGKILL) }

func (p *process) end(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("%q had ended by itself: %v", p.name, p.wait())
	}
	<-p.done
}

func tail(text string) string {
	const shownBytes = 3000
	return text[max(0, len(text)-shownBytes):]
}
