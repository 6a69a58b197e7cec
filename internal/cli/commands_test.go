package cli

import (
	"strings"
	"testing"

	"sazava/internal/testport"
)

func TestTopics(t *testing.T) {
	s := newShell(t, 1)
	s.prints("topic list --json", "[]\n")
	s.prints("topic create orders -p 2 -c retention.ms=60000", "Created topic orders: 2 partitions, 1 replica.\n")
	s.fails("", "topic create orders other", "already exists")
	s.prints("topic create orders --if-not-exists", "")
	s.fails("", "topic create bad -c retention.ms", "key=value")
	s.run("topic alter orders -p 3 -c cleanup.policy=compact,delete --unset retention.ms")
	s.feed("k:v\n", "produce orders -p 2 -K :")
	s.shows("topic describe orders", "cleanup.policy compact,delete topic", "2 1 1 1 0 1 70 B", "One copy of the topic takes 70 B.")
	equal(t, "settings", decode[topicDetail](s, "topic describe orders").Configs, map[string]string{"cleanup.policy": "compact,delete"})
	s.shows("topic list", "orders 3 1 0", "other 1 1 0")
	s.prints("__complete topic describe ord", "orders\n:4\n")
	s.fails("", "topic describe missing", `"missing" does not exist`)
	s.fails("", "topic delete missing orders other", `"missing"`)
	s.prints("topic list --json", "[]\n")
	s.fails("", "topic lst", `unknown command "lst"`)
}

func TestGroups(t *testing.T) {
	s := newShell(t, 1)
	s.feed("a\nb\nc\nd\n", "produce t")
	s.prints("consume t -g g -n 1", "a\n")
	s.prints("consume t -g g -n 2", "b\nc\n")
	s.shows("group describe g", "Group g is Empty, with 0 members and a lag of 1.", "t 0 3 4 1 -")
	s.shows("group reset g --to start --dry-run", "t 0 3 0")
	s.shows("group reset g --shift -2", "t 0 3 1")
	s.prints("consume t -g g -n 1 -X group.protocol=consumer", "b\n")
	s.shows("group reset g --to 99", "t 0 2 4")
	s.shows("group reset g --to 1h", "t 0 4 0")
	s.fails("", "group reset g --to soon", "not a position")
	s.fails("", "group reset typo --to start", "has no offsets")
	s.fails("", "group reset g --to start -t t -p 1", "no partition 1")
	s.prints("__complete group describe ", "g\n:4\n")
	s.run("group delete g")
	s.fails("", "group describe g", "not found")
}

func TestNamesCannotSteerATerminal(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\n\tb"
	s := newShell(t, 1, "create.topics=t:1:1")
	s.run("group reset " + name + " -t t --to start")
	s.shows("group list", `a\\x1b\[2J\\u009b\\u202e\\n\\tb classic Empty 0`)
	equal(t, "the name in JSON", decode[[]groupSummary](s, "group list")[0].Name, name)
	_, refusal := s.try("", "group describe x"+name)
	for _, out := range []string{s.run("group list --json"), s.run("group describe " + name), s.run("__complete group delete "), refusal.Error()} {
		if strings.ContainsAny(out, "\x1b\u009b\u202e") {
			t.Errorf("printed %q", out)
		}
	}
}

func TestUnreachableBroker(t *testing.T) {
	port, err := testport.Reserve()
	succeed(t, err)
	defer port.Close()
	s := &shell{t: t, env: map[string]string{"SAZAVA_BOOTSTRAP_SERVER": port.Address()}}
	for _, line := range []string{"topic list", "produce t", "consume t", "cluster rebalance"} {
		s.fails("", line, "cannot reach a broker at "+port.Address())
	}
	s.fails("", "consume", "usage: sazava consume TOPIC...")
	s.prints("__complete consume ", ":4\n")
	s.env["SAZAVA_TIMEOUT"] = "soon"
	s.fails("", "topic list", "SAZAVA_TIMEOUT=soon")
}
