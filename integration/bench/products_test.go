package main

import (
	"os/exec"
	"testing"
)

func TestOnlyAJVMMayNameTheSignalInItsStatus(t *testing.T) {
	for _, c := range []struct {
		kind   kind
		status string
		clean  bool
	}{
		{sazavaKind, "0", true},
		{sazavaKind, "143", false},
		{kafkaKind, "143", true},
		{kafkaKind, "1", false},
	} {
		err := exec.CommandContext(t.Context(), "sh", "-c", "exit "+c.status).Run()
		if got := (product{kind: c.kind}).stoppedCleanly(err); got != c.clean {
			t.Errorf("kind %d with status %s: clean is %t", c.kind, c.status, got)
		}
	}
}
