package broker

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

func TestDescribeLogDirs(t *testing.T) {
	first, second := t.TempDir(), filepath.Join(t.TempDir(), "disk")
	b := startBroker(t, "log.dirs="+first+","+second)
	createTopic(t, b, "a", 1)
	createTopic(t, b, "b", 1)
	createTopic(t, b, "c", 1)
	must(t, newClient(t, b).ProduceSync(testContext(t), &kgo.Record{Topic: "b", Value: []byte("hello")}).FirstErr())
	var segment os.FileInfo
	eventually(t, "the record to reach its segment", func() bool {
		var err error
		segment, err = os.Stat(filepath.Join(second, "b-0", "00000000000000000000.log"))
		return err == nil && segment.Size() > 0
	})

	wantSizes := func(topics []kmsg.DescribeLogDirsRequestTopic, want map[string]int64) {
		t.Helper()
		got := map[string]int64{}
		for _, dir := range request(t, b, &kmsg.DescribeLogDirsRequest{Version: 5, Topics: topics}).Dirs {
			if wantCode(t, dir.ErrorCode, nil); dir.UsableBytes <= 0 || dir.TotalBytes < dir.UsableBytes {
				t.Errorf("%s has %d bytes of %d left", dir.Dir, dir.UsableBytes, dir.TotalBytes)
			}
			for _, topic := range dir.Topics {
				for _, p := range topic.Partitions {
					got[dir.Dir+"/"+metadata.TopicPartition{Topic: topic.Topic, Partition: p.Partition}.String()] = p.Size
				}
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	wantSizes(nil, map[string]int64{first + "/a-0": 0, second + "/b-0": segment.Size(), first + "/c-0": 0})
	wantSizes([]kmsg.DescribeLogDirsRequestTopic{{Topic: "c", Partitions: []int32{0, 9}}}, map[string]int64{first + "/c-0": 0})
	wantSizes([]kmsg.DescribeLogDirsRequestTopic{}, nil)

	must(t, os.Rename(second, second+".unmounted"))
	dirs := request(t, b, &kmsg.DescribeLogDirsRequest{Version: 5}).Dirs
	wantCode(t, dirs[0].ErrorCode, nil)
	wantCode(t, dirs[1].ErrorCode, kerr.KafkaStorageError)
}
