//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
	"sazava/internal/cli/kafkatools"
)

// A toolCall is a line of testdata/tools.txt.
type toolCall struct {
	line, tool, input string
	args              []string
	// measured output has numbers that differ each time. Of exact output, nothing else is blanked.
	unordered, measured, exact bool
}

type toolAnswer struct {
	stdout, stderr string
	status         int
}

// Each side has a broker of its own, so every call also checks what those before it did.
func TestScriptNamesMatchKafkasTools(t *testing.T) {
	calls := parseToolCalls(lines(string(must(os.ReadFile("testdata/tools.txt"))(t))))
	for _, name := range kafkatools.Names() {
		if !slices.ContainsFunc(calls, func(c toolCall) bool { return "kafka-"+c.tool == name }) {
			t.Errorf("no call of %s", name)
		}
	}
	wants := runInOneJVM(t, toolSite(t), calls)
	runNatively(t, toolSite(t), calls, wants)
}

func runNatively(t *testing.T, c *site, calls []toolCall, wants []toolAnswer) {
	links := t.TempDir()
	for _, name := range kafkatools.Names() {
		succeed(t, os.Symlink(must(cluster.Binary())(t), filepath.Join(links, name+".sh")))
	}
	for i, call := range calls {
		t.Run(call.tool, func(t *testing.T) {
			program := &command{t: t, program: filepath.Join(links, "kafka-"+call.tool+".sh"), args: call.against(t, c), shown: []string{call.line}}
			p := program.input(call.input).start()
			_ = p.wait() // the status is compared
			compareAnswers(t, call, toolAnswer{p.stdout(), p.stderr(), p.cmd.ProcessState.ExitCode()}, wants[i])
		})
	}
}

func parseToolCalls(script []string) []toolCall {
	unescape := strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\r`, "\r", `\s`, " ").Replace
	var calls []toolCall
	for _, line := range script {
		if line == "" || line[0] == '#' {
			continue
		}
		text, unordered := strings.CutPrefix(line, "~ ")
		text, measured := strings.CutPrefix(text, "% ")
		text, input, _ := strings.Cut(text, " < ")
		words := strings.Fields(text)
		calls = append(calls, toolCall{line, words[0], unescape(input), words[1:], unordered, measured, false})
	}
	return calls
}

func (call toolCall) against(t *testing.T, c *site) []string {
	args, servers := slices.Clone(call.args), []string{"--bootstrap-server", c.Bootstrap()}
	if i := slices.Index(args, "FILE"); i >= 0 {
		args[i] = filepath.Join(t.TempDir(), "input")
		succeed(t, os.WriteFile(args[i], []byte(call.input), 0o600))
	}
	switch call.tool {
	case "dump-log":
		return args
	case "features", "metadata-quorum", "transactions": // These take the brokers before their command.
		return slices.Concat(servers, args)
	}
	return slices.Concat(args, servers)
}

func toolSite(t *testing.T) *site {
	c := startSite(t, 1, "group.initial.rebalance.delay.ms=0", "offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1",
		"share.coordinator.state.topic.num.partitions=1",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS")
	c.createTopic(t, "live", 1, 1)
	c.produce(t, "live", numbers(0, 3))
	for group, protocol := range map[string]kgo.Opt{"classic": kgo.InstanceID("first"), "modern": kgo.ServerSideBalancer()} {
		member := c.client(t, kgo.ConsumerGroup(group), kgo.ConsumeTopics("live"), kgo.DisableAutoCommit(), protocol)
		poll(t, member, 3)
		succeed(t, member.CommitUncommittedOffsets(patient(t)))
	}
	c.client(t, kgo.ShareGroup("working"), kgo.ConsumeTopics("live"))
	c.awaitDrained(t, "working", "live")
	return c
}

func runInOneJVM(t *testing.T, c *site, calls []toolCall) []toolAnswer {
	dir := t.TempDir()
	file := func(n int, kind string) string { return filepath.Join(dir, fmt.Sprintf("%d.%s", n, kind)) }
	for n, call := range calls {
		words := append([]string{mainClasses[call.tool]}, call.against(t, c)...)
		succeed(t, os.WriteFile(file(n, "args"), []byte(strings.Join(words, "\n")), 0o600))
		succeed(t, os.WriteFile(file(n, "in"), []byte(call.input), 0o600))
	}
	java(t, kafkaJars, "testdata/RunTools.java", dir).run()
	// Kafka's tools put this among the records, which ours must not.
	deprecation := regexp.MustCompile(`(?m)^(Option|Warning:) --\S+ is deprecated[ .].*\n`)
	var answers []toolAnswer
	for n := range calls {
		read := func(kind string) string { return string(must(os.ReadFile(file(n, kind)))(t)) }
		answers = append(answers, toolAnswer{deprecation.ReplaceAllString(read("out"), ""), read("err"), must(strconv.Atoi(read("status")))(t)})
	}
	return answers
}

// compareAnswers compares the output of a success, and the exception of a refusal.
func compareAnswers(t *testing.T, call toolCall, got, want toolAnswer) {
	t.Helper()
	same := got.status == want.status
	if want.status == 0 && !strings.Contains(want.stdout, "Exception") {
		same = same && call.comparable(got.stdout) == call.comparable(want.stdout)
	} else {
		exception := regexp.MustCompile(`org\.apache\.kafka\.common\.errors\.\w+`).FindString(want.stdout + want.stderr)
		same = same && got.stdout+got.stderr != "" && strings.Contains(got.stdout+got.stderr, exception)
	}
	if !same {
		t.Errorf("%s\nSazava's tool: status %d, %q\n%.300s\nKafka's tool:  status %d, %q\n%.300s",
			call.line, got.status, got.stdout, got.stderr, want.status, want.stdout, want.stderr)
	}
}

// comparable blanks what differs between two clusters, and keeps the widths.
func (call toolCall) comparable(output string) string {
	if call.measured {
		output = regexp.MustCompile(`[\w-]{22}(["\t\n])|-?[\d.]+ *`).ReplaceAllString(output, "?$1")
	}
	if !call.exact {
		varying := regexp.MustCompile(`(TopicId|Cluster ID): \S+|CreateTime:\d+|\b\d{5}( +\(| +null)|first-\S+|\S{22}== `)
		output = varying.ReplaceAllStringFunc(output, func(s string) string { return strings.Repeat("?", len(s)) })
		output = regexp.MustCompile(`/[^\s"]+/data\b`).ReplaceAllString(output, "DIR")
	}
	if !call.unordered {
		return output
	}
	return strings.Join(slices.Sorted(slices.Values(regexp.MustCompile(`\n ?|, ?|Configs: | are `).Split(output, -1))), "\n")
}
