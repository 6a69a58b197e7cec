package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const javaToolName = "Java tool"

// besideJavaTool points both at Sazava, so that only the tool differs.
func besideJavaTool(sazava product) []product {
	java := sazava
	sazava.name, java.name = "Native tool", javaToolName
	if java.kafkaHome == "" {
		return alone(sazava)
	}
	return []product{sazava, java}
}

// A toolCall is timed from its start to its exit.
type toolCall struct{ tool, args, input, prints string }

func (c toolCall) measure() string { return c.tool + ", ms" }

func toolCalls() []toolCall {
	return []toolCall{
		{"kafka-topics", "--create --if-not-exists --topic tool", "", ""},
		{"kafka-broker-api-versions", "", "", "Produce(0)"},
		{"kafka-console-producer", "--topic tool", "hello\n", ""},
		{"kafka-console-consumer", "--topic tool --partition 0 --offset 0 --max-messages 1", "", "hello"},
		{"kafka-get-offsets", "--topic tool", "", "tool:0:"},
	}
}

func toolTargets() map[string]target {
	tenth := map[string]target{}
	for _, call := range toolCalls() {
		tenth[call.measure()] = atMost(0.1)
	}
	return tenth
}

func toolTimes(ctx context.Context, s *subject) error {
	for range 1 + countedSamples {
		for _, call := range toolCalls() {
			args := append(strings.Fields(call.args), "--bootstrap-server", s.addresses()[0])
			command := exec.CommandContext(ctx, filepath.Join(s.kafkaHome, "bin", call.tool+".sh"), args...)
			if s.name != javaToolName {
				command = exec.CommandContext(ctx, s.binary, args...)
				command.Args[0] = call.tool
			}
			command.Stdin = strings.NewReader(call.input)
			start := time.Now()
			output, err := command.CombinedOutput()
			s.record(call.measure(), milliseconds(time.Since(start)))
			if err != nil {
				return fmt.Errorf("%s: %w: %s", call.tool, err, output)
			}
			if !strings.Contains(string(output), call.prints) {
				return fmt.Errorf("%s printed no %q: %s", call.tool, call.prints, output)
			}
		}
	}
	return nil
}
