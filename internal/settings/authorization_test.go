package settings

import (
	"strings"
	"testing"
)

func TestKafkasAuthorizersTurnACLsOn(t *testing.T) {
	for _, class := range []string{standardAuthorizer, "kafka.security.authorizer.AclAuthorizer", "kafka.security.auth.SimpleAclAuthorizer"} {
		s, _, err := FromMap(map[string]string{"authorizer.class.name": class, "super.users": "User:CN=a,O=b; User:c;"})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "on", s.Authorizer, true)
		equal(t, "super users", strings.Join(s.SuperUsers, "|"), "User:CN=a,O=b|User:c")
	}
}

func TestACLsThatWouldNotHoldStopTheStart(t *testing.T) {
	for _, given := range []string{
		"authorizer.class.name=com.example.Authorizer",
		"super.users=admin authorizer.class.name=" + standardAuthorizer,
	} {
		key, _, _ := strings.Cut(given, "=")
		if _, _, err := FromMap(pairs(given)); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", given, err)
		}
	}
}
