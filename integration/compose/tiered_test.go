//go:build compose

package compose

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// This needs SeaweedFS's weed, of which it makes the store's image.
func TestTieredExample(t *testing.T) {
	const store = "sazava-test-store"
	weed, err := exec.LookPath("weed")
	check(t, err)
	program, err := os.ReadFile(weed)
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "weed"), program, 0o755))
	run(t, nil, "docker", "build", "-t", store, "-f", "integration/compose/testdata/store.Dockerfile", dir)
	t.Cleanup(func() { run(t, nil, "docker", "rmi", store) })

	p := up(t, "compose.tiered.yaml", "STORE_IMAGE="+store)
	load, admin := startLoad(t, 1, "localhost:9092")
	_, err = admin.AlterTopicConfigs(patient(t), []kadm.AlterConfig{
		{Name: "remote.storage.enable", Value: new("true")}, {Name: "local.retention.bytes", Value: new("0")},
	}, topic)
	check(t, err)
	eventually(t, func(ctx context.Context) error {
		if starts, err := admin.ListLocalLogStartOffsets(ctx, topic); err != nil || starts[topic][0].Offset <= 0 {
			return fmt.Errorf("nothing has left the disk: %v, %w", starts, err)
		}
		return nil
	})
	contains(t, p.compose(t, "exec", "-T", "sazava", "sazava", "topic", "describe", "history"), "LOCAL-START")
	p.compose(t, "up", "--wait", "--force-recreate")
	check(t, load.Verify(patient(t)))
}
