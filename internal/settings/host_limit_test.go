package settings

import (
	"strings"
	"testing"
)

func TestHostLimits(t *testing.T) {
	const key = "max.connections.per.ip.overrides"
	got := server(t, key+"=app:100,127.0.0.1:0,[::1]:7,fe80::2:9").MaxConnectionsPerIPOverrides
	equal(t, key, got, []HostLimit{{"app", 100}, {"127.0.0.1", 0}, {"::1", 7}, {"fe80::2", 9}})
	for _, bad := range []string{"app", "100", ":5", "app:", "app:-1", "app:many", "app:4294967296"} {
		if _, _, err := FromMap(pairs(key + "=" + bad)); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%q gives the error %v", bad, err)
		}
	}
}
