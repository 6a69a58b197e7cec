package container

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"
)

const commandTimeout = 30 * time.Second

// Look returns the container that this process is in.
func Look(ctx context.Context, environ []string) (Machine, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return Machine{}, err
	}
	workDir, err := os.Getwd()
	if err != nil {
		return Machine{}, err
	}
	table, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return Machine{}, err
	}
	run := func(command string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, commandTimeout)
		defer cancel()
		shell := exec.CommandContext(ctx, "bash", "-c", command)
		shell.Env, shell.Stderr, shell.WaitDelay = environ, os.Stderr, time.Second
		output, err := shell.Output()
		return string(output), err
	}
	return Machine{Environ: environ, Files: os.DirFS("/"), WorkDir: workDir, Mounts: mountPoints(string(table)), Hostname: hostname, Run: run}, nil
}

func mountPoints(table string) []string {
	var points []string
	for line := range strings.Lines(table) {
		if columns := strings.Fields(line); len(columns) > 1 {
			points = append(points, strings.ReplaceAll(columns[1], `\040`, " "))
		}
	}
	return points
}
