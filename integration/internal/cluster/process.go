package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A Process is a command that can be started again and again in one directory.
type Process struct {
	// Dir is the working directory, and holds the log.
	Dir string
	// Env is added to the environment, from which settings and KAFKA_HOME are removed.
	Env []string

	command []string
	run     *run
}

type run struct {
	cmd   *exec.Cmd
	ended chan struct{}
	err   error // valid once ended
	// expected is set once someone has ended the run, or waited for its end.
	expected bool
}

// Start returns as soon as the process exists.
func (p *Process) Start() error {
	if p.Running() {
		return fmt.Errorf("the process in %s is already running", p.Dir)
	}
	log, err := os.OpenFile(p.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.Dir, log, log, dieWithParent()
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isSetting), p.Env...)
	if err := cmd.Start(); err != nil {
		return err
	}
	r := &run{cmd: cmd, ended: make(chan struct{})}
	go func() {
		r.err = cmd.Wait()
		close(r.ended)
	}()
	p.run = r
	return nil
}

// isSetting spares the JVM's options, such as KAFKA_HEAP_OPTS.
func isSetting(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return name == "CLUSTER_ID" || strings.HasPrefix(name, "ETCD_") || strings.HasPrefix(name, "KAFKA_") && !strings.HasSuffix(name, "_OPTS")
}

// Running is true for a paused process too.
func (p *Process) Running() bool {
	if p.run == nil {
		return false
	}
	select {
	case <-p.run.ended:
		return false
	default:
		return true
	}
}

// PID is that of the latest start.
func (p *Process) PID() int { return p.run.cmd.Process.Pid }

// Wait waits for the process to end, and returns nil if its exit status is 0.
func (p *Process) Wait(ctx context.Context) error {
	p.run.expected = true
	select {
	case <-p.run.ended:
		return p.run.err
	case <-ctx.Done():
		return fmt.Errorf("the process in %s has not ended: %w", p.Dir, ctx.Err())
	}
}

// Stop sends SIGTERM, and then does Wait.
func (p *Process) Stop(ctx context.Context) error {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.Wait(ctx)
}

// Kill sends SIGKILL, and returns once the process has gone. It need not be running.
func (p *Process) Kill() error {
	if !p.Running() {
		return nil
	}
	p.run.expected = true
	if err := p.Signal(syscall.SIGKILL); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-p.run.ended
	return nil
}

// Pause sends SIGSTOP.
func (p *Process) Pause() error { return p.Signal(syscall.SIGSTOP) }

// Resume sends SIGCONT.
func (p *Process) Resume() error { return p.Signal(syscall.SIGCONT) }

// Signal sends a signal and does not wait for its effect.
func (p *Process) Signal(signal os.Signal) error {
	if err := p.run.cmd.Process.Signal(signal); err != nil {
		return errors.Join(err, p.crash())
	}
	return nil
}

// crash returns an error if the process ended when nobody expected it to.
func (p *Process) crash() error {
	if p.run == nil || p.Running() || p.run.expected {
		return nil
	}
	return fmt.Errorf("the process in %s ended by itself (%s):\n%s", p.Dir, p.run.cmd.ProcessState, p.logTail(10))
}

// Log returns what all the starts have printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logFile()) // there is none before the first start
	return string(text)
}

func (p *Process) logTail(count int) string {
	lines := slices.Collect(strings.Lines(p.Log()))
	return strings.Join(lines[max(0, len(lines)-count):], "")
}

func (p *Process) logFile() string { return filepath.Join(p.Dir, "log") }
