package broker

import (
	"os"
	"strings"
	"testing"
)

func TestDirectoryPutBeforeTheMetadataIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	first, added := t.TempDir(), t.TempDir()
	b := startBroker(t, "log.dirs="+first)
	createTopic(t, b, "t", 1)
	must(t, b.Close())

	dirs := "log.dirs=" + added + "," + first
	_, err := Start(testContext(t), Config{Overrides: []string{"listeners=PLAINTEXT://127.0.0.1:0", dirs}})
	if err == nil || !strings.Contains(err.Error(), `set metadata.log.dir to "`+first) {
		t.Fatalf("got %v, want advice on metadata.log.dir", err)
	}
	written, err := os.ReadDir(added)
	must(t, err)
	if len(written) > 0 {
		t.Fatalf("the refused start wrote %v", written)
	}
	if startBroker(t, dirs, "metadata.log.dir="+first).image().Topic("t") == nil {
		t.Fatal("the topic is gone after following the advice")
	}
}
