package cli

import (
	"net/http/httptest"
	"testing"

	"sazava/storage/tier/s3/s3test"
)

func TestATieredTopicIsDescribedAndRestored(t *testing.T) {
	server := httptest.NewServer(new(s3test.Store))
	t.Cleanup(server.Close)
	settings := []string{"remote.log.manager.task.interval.ms=20"}
	for key, value := range s3test.Settings(server.URL) {
		settings = append(settings, key+"="+value)
	}
	s := newShell(t, 1, settings...)
	s.run("topic create old -c remote.storage.enable=true -c local.retention.bytes=0")
	s.feed("a\nb\n", "produce old")
	s.eventually("the records leave the disk", func() bool {
		p := decode[topicDetail](s, "topic describe old").Partitions[0]
		return p.LocalStart != nil && *p.LocalStart == 2
	})
	s.shows("topic describe old", "PARTITION LEADER REPLICAS IN-SYNC START LOCAL-START COPIED-END END SIZE", "0 1 1 1 0 2 2 2 .*")
	s.fails("", "topic restore old", "already exists")
	s.fails("", "topic restore old --as new -c cleanup.policy=compact", "compact")
	s.shows("topic restore old --as new --dry-run", "Would restore topic new from .*", "0 0 2")
	s.shows("topic restore old --as new", "Restored topic new from .*/old-.*", "0 0 2")
	s.prints("consume new --until-end", "a\nb\n")
}
