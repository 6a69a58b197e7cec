package main

import (
	"os"
	"strings"
	"testing"

	"sazava/integration/internal/cluster"
)

func TestFieldOfProcIsReadOrRefused(t *testing.T) {
	if resident, err := readField("/proc/self/status", "VmRSS:"); resident <= 0 || err != nil {
		t.Errorf("%d KiB resident: %v", resident, err)
	}
	for _, label := range []string{"Absent:", "State:"} {
		if value, err := readField("/proc/self/status", label); err == nil {
			t.Errorf("%s gave %d", label, value)
		}
	}
	if used, err := cpuNanoseconds(os.Getpid()); used <= 0 || err != nil {
		t.Errorf("%d ns of CPU: %v", used, err)
	}
}

func TestFigureOfAProcessThatHasGoneFailsTheSuite(t *testing.T) {
	for want, read := range map[string]func(*subject){
		"/status":   func(s *subject) { s.peakMiB() },
		"CPU clock": func(s *subject) { s.cpu() },
	} {
		c, err := cluster.New(cluster.Config{Serve: []string{"true"}})
		if err != nil {
			t.Fatal(err)
		}
		if err := c.Nodes[0].Start(); err != nil {
			t.Fatal(err, c.Close())
		}
		if err := c.Nodes[0].Wait(t.Context()); err != nil {
			t.Error(err)
		}
		s := &subject{cluster: c}
		read(s)
		if err := s.close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
