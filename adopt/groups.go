package adopt

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"sazava/adopt/internal/logfile"
)

// The record that every share group has in __consumer_offsets, and the size that its value had in Kafka 4.0's early access.
const shareGroupKind, earlyShareGroupBytes = 11, 7

// checkGroups refuses the share groups of Kafka 4.0, whose records have other fields under the same version.
// One of them, even of a deleted group, would keep every group of its partition from loading.
func (l *logSurvey) checkGroups() error {
	early := map[string]bool{}
	for _, s := range l.segments {
		err := logfile.Walk(l.Disk, l.path(s.base, logSuffix), func(c *logfile.Cursor) error {
			for c.Next() {
				b, sound := c.Batch()
				if !sound || b.IsControl() {
					continue
				}
				for record, err := range b.Records() {
					key := kbin.Reader{Src: record.Key}
					if err == nil && key.Int16() == shareGroupKind && len(record.Value) == earlyShareGroupBytes {
						early[key.String()] = true
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for id := range early {
		l.refuse("%.200q is a share group of Kafka 4.0's early access, whose records have an older form: delete it and wait until %s is compacted, %s",
			id, l.plan.TopicPartition, mirrorAdvice)
	}
	return nil
}
