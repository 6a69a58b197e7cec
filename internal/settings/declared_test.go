package settings

import (
	"fmt"
	"strings"
	"testing"
)

func TestDeclaredTopics(t *testing.T) {
	s, _, err := FromMap(map[string]string{"create.topics": "a, b:3:1:compact,\r\n c::1:cleanup.policy=[compact,delete]:retention.ms=5,"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "topics", fmt.Sprint(s.Declared.Topics),
		"[{a -1 -1 [] map[] map[]} {b 3 1 [] map[cleanup.policy:compact] map[]} {c -1 1 [] map[cleanup.policy:compact,delete retention.ms:5] map[]}]")
}

func TestBadDeclarations(t *testing.T) {
	for text, want := range map[string]string{
		"a:0:1":                "at least 1",
		"a:1:99999":            "at least 1",
		"a/b:1:1":              `"a/b:1:1"`,
		"a,a:2":                "twice",
		"a:1:1:compacted":      "cleanup.policy",
		"a:1:1:retention.mx=1": "retention.ms",
		"__consumer_offsets":   "internal",
	} {
		if _, _, err := FromMap(map[string]string{"create.topics": text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, and lacks %q", text, err, want)
		}
	}
}

func TestDeclaredACLsNeedAnAuthorizer(t *testing.T) {
	if _, _, err := FromMap(map[string]string{"create.acls": "deny User:a all cluster"}); err == nil || !strings.Contains(err.Error(), "authorizer.class.name") {
		t.Errorf("the error is %v", err)
	}
}
