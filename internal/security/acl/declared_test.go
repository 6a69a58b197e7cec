package acl

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseDeclared(t *testing.T) {
	all, err := ParseDeclared("allow User:alice read, describe-configs topic orders;\r\n DENY User:* all group shop-* from 10.0.0.0/8\n" +
		"allow User:CN=ops,O=Example Inc alter cluster; allow User:bob write transactional-id *")
	if err != nil {
		t.Fatal(err)
	}
	const want = "[{TOPIC LITERAL orders User:alice * READ ALLOW} {TOPIC LITERAL orders User:alice * DESCRIBE_CONFIGS ALLOW} " +
		"{GROUP PREFIXED shop- User:* 10.0.0.0/8 ALL DENY} {CLUSTER LITERAL kafka-cluster User:CN=ops,O=Example Inc * ALTER ALLOW} " +
		"{TRANSACTIONAL_ID LITERAL * User:bob * WRITE ALLOW}]"
	if got := fmt.Sprint(all); got != want {
		t.Errorf("the ACLs are\n%s, not\n%s", got, want)
	}
}

func TestParseDeclaredRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"allow alice read topic a":                  "an ACL is",
		"deny User:a read write topic a":            "an ACL is",
		"deny User:a read topic a b":                "an ACL is",
		"allow User:a reed topic a":                 `"reed" is no operation`,
		"allow User:a any topic a":                  "cannot have the operation",
		"deny User:a read topic a from app.example": "no address",
	} {
		if _, err := ParseDeclared(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, and lacks %q", text, err, want)
		}
	}
}
