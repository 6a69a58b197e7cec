//go:build compat

package compat

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"sazava/integration/internal/cluster"
	"sazava/storage/tier/s3/s3test"
)

func TestToolsOnATieredTopic(t *testing.T) {
	t.Parallel()
	store := must(cluster.StartSeaweed(patient(t)))(t)
	t.Cleanup(func() { succeed(t, store.Close()) })
	settings := slices.Concat(store.Settings, []string{"remote.log.manager.task.interval.ms=200", "offsets.topic.num.partitions=1"})
	c := startSite(t, 1, settings...)
	copies := func() []minio.ObjectInfo {
		return slices.DeleteFunc(must(store.Objects(t.Context()))(t), func(o minio.ObjectInfo) bool { return path.Ext(o.Key) != ".log" })
	}

	c.tool(t, "topics", "--create", "--topic", "old", "--config", "remote.storage.enable=true", "--config", "local.retention.ms=500", "--config", "retention.ms=-1").run()
	for round := range int64(2) {
		c.produce(t, "old", numbers(int(round)*20_000, 20_000))
		eventually(t, "the records leave the disk", func() bool {
			return must(c.admin.ListLocalLogStartOffsets(t.Context(), "old"))(t)["old"][0].Offset == (round+1)*20_000
		})
	}
	for time, want := range map[string]int{"earliest": 0, "earliest-local": 40_000, "latest-tiered": 39_999, "1": 0} {
		equal(t, time, c.tool(t, "get-offsets", "--topic", "old", "--time", time).run(), fmt.Sprintf("old:0:%d\n", want))
	}
	equal(t, "records", c.tool(t, "console-consumer", "--topic", "old", "--from-beginning", "--max-messages", "40000", "--isolation-level", "read_committed").run(), numbers(0, 40_000))

	segment := filepath.Join(t.TempDir(), "00000000000000000000.log")
	succeed(t, store.Client.FGetObject(t.Context(), s3test.Bucket, copies()[0].Key, segment, minio.GetObjectOptions{}))
	shows(t, tool(t, "dump-log", "--files", segment).run(), "^baseOffset: 0 .* isvalid: true$")

	before := len(copies())
	c.tool(t, "delete-records", "--offset-json-file", tempFile(t, "offsets.json", `{"version":1,"partitions":[{"topic":"old","partition":0,"offset":30000}]}`)).run()
	eventually(t, "the first objects go", func() bool { return len(copies()) < before })
	shows(t, c.tool(t, "configs", "--alter", "--topic", "old", "--add-config", "remote.storage.enable=false").refused(), "remote.log.delete.on.disable")

	other := startSite(t, 1, settings...)
	shows(t, must(other.Command(patient(t), "topic", "restore", "old"))(t), "^0 30000 40000$")
	equal(t, "restored records", other.consume(t, "old", 10_000), numbers(30_000, 10_000))

	c.tool(t, "topics", "--delete", "--topic", "old").run()
	must(other.admin.DeleteTopic(t.Context(), "old"))(t)
	eventually(t, "the bucket is empty", func() bool {
		return !slices.ContainsFunc(must(store.Objects(t.Context()))(t), func(o minio.ObjectInfo) bool {
			return !strings.HasSuffix(o.Key, "/") && !strings.Contains(o.Key, ".brokers/")
		})
	})
}
