package workload

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestFaultsAreNoticed(t *testing.T) {
	type stored struct{ number, offset int64 }
	for name, test := range map[string]struct {
		log   []stored
		sound bool
	}{
		"sound":      {[]stored{{0, 0}, {1, 1}, {2, 2}}, true},
		"lost":       {log: []stored{{0, 0}, {2, 1}}},
		"doubled":    {log: []stored{{0, 0}, {0, 1}}},
		"reordered":  {log: []stored{{1, 0}, {0, 1}}},
		"skipped":    {log: []stored{{0, 0}, {2, 2}}},
		"read twice": {log: []stored{{0, 0}, {0, 0}}},
	} {
		load, consumer := &Load{acked: []int64{0}}, &reader{read: []int64{0}}
		var records []*kgo.Record
		for _, s := range test.log {
			records = append(records, &kgo.Record{Key: key(0, s.number), Offset: s.offset})
			load.settle(records[len(records)-1], nil)
		}
		consumer.take(kgo.Fetches{{Topics: []kgo.FetchTopic{{Partitions: []kgo.FetchPartition{{Records: records}}}}}})
		if (load.err == nil) != test.sound || (consumer.err == nil) != test.sound {
			t.Errorf("%s: %v", name, errors.Join(load.err, consumer.err))
		}
	}
}
