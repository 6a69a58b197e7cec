package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

// The tests start this test binary again as the program, to see real signals
// and exit statuses.
const asProgram = "SAZAVA_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func program(t *testing.T, environ []string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir, cmd.Env = t.TempDir(), append([]string{asProgram + "=1"}, environ...)
	return cmd
}

type logLine struct {
	Level, Message string
	Node           int
	Data           []string
}

func TestServeLogsJSONAndStopsOnASignal(t *testing.T) {
	catchHangUp(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		cmd := program(t, []string{"KAFKA_NODE_ID=7", "KAFKA_NUM_PARTITION=3"},
			"serve", "--override", "listeners=PLAINTEXT://127.0.0.1:0", "--override", "log.dirs=a,b", "--override", "http.listener=off")
		stderr, err := cmd.StderrPipe()
		if err = errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		var ready logLine
		warned, stopping := false, false
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			var line logLine
			if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
				t.Errorf("%q is not JSON", lines.Text())
			}
			warned = warned || line.Level == "warn" && strings.Contains(line.Message, "num.partitions")
			stopping = stopping || line.Message == "stopping"
			if line.Message == "ready" {
				ready = line
				if err := cmd.Process.Signal(signal); err != nil {
					t.Error(err)
				}
			}
		}
		if err := cmd.Wait(); err != nil || !warned || !stopping || ready.Node != 7 || len(ready.Data) != 2 {
			t.Errorf("%v: exit %v, warned %t, said that it stops %t, ready line %+v", signal, err, warned, stopping, ready)
		}
	}
}

// catchHangUp gives children the default for SIGHUP, even if the tests run under nohup.
func catchHangUp(t *testing.T) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	t.Cleanup(func() { signal.Stop(caught) })
}

func TestServeStopsCleanlyThoughNobodyReadsItsLog(t *testing.T) {
	catchHangUp(t)
	cmd := program(t, nil, "serve", "--override", "listeners=PLAINTEXT://127.0.0.1:0", "--override", "http.listener=off", "--override", "log.level=trace")
	stderr, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.Contains(lines.Text(), `"message":"ready"`); {
	}
	if err := errors.Join(stderr.Close(), cmd.Process.Signal(syscall.SIGHUP), cmd.Wait()); err != nil {
		t.Error(err)
	}
}

func TestABadStartExitsWithAPlainMessage(t *testing.T) {
	for args, want := range map[string]string{
		"serve --override num.partitions=many": "sazava: num.partitions is \"many\"",
		"serve absent.properties":              "sazava: reading settings: open absent.properties",
		"serve --overide a=b":                  "sazava: unknown flag: --overide",
	} {
		cmd := program(t, nil, strings.Fields(args)...)
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 1 || !strings.HasPrefix(string(output), want) {
			t.Errorf("%s: %v with %q, want status 1 with %q", args, cmd.ProcessState, output, want)
		}
		if written, _ := os.ReadDir(cmd.Dir); len(written) > 0 {
			t.Errorf("%s wrote %v", args, written)
		}
	}
}
