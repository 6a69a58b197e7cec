// Package etcdtest gives a test an etcd of its own.
package etcdtest

import (
	"testing"

	"github.com/rs/zerolog"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/etcdnode"
	"sazava/internal/settings"
)

// Start runs an empty lone member, with no port, until the test ends. It has
// etcd's default request limits, and grants leases from one second up.
func Start(t testing.TB) *clientv3.Client {
	t.Helper()
	defaults, _, err := settings.FromMap(nil)
	if err != nil {
		t.Fatal(err)
	}
	node, err := etcdnode.Start(t.Context(), etcdnode.Options{Settings: defaults, Dir: t.TempDir(), Logger: zerolog.Nop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := node.Close(); err != nil {
			t.Error(err)
		}
	})
	return node.Client()
}
