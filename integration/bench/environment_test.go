package main

import (
	"strings"
	"testing"
)

func TestTuningVariablesAreRefusedByName(t *testing.T) {
	environment := map[string]string{"KAFKA_HOME": "kafka", "KAFKA_OPTS": ""}
	getenv := func(name string) string { return environment[name] }
	if err := checkUntuned(getenv); err != nil {
		t.Fatal(err)
	}
	environment["KAFKA_HEAP_OPTS"], environment["GOGC"] = "-Xmx64m", "off"
	if err := checkUntuned(getenv); err == nil || !strings.HasSuffix(err.Error(), "unset KAFKA_HEAP_OPTS, GOGC") {
		t.Fatal(err)
	}
}
