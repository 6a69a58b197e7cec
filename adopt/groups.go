package adopt

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"sazava/adopt/internal/logfile"
)

// unserved has the kinds of group that cannot be carried over, by the kind of the key in __consumer_offsets that every such group has.
var unserved = map[int16]string{11: "share", 17: "streams"}

// checkGroups refuses the groups in a partition of __consumer_offsets that Sazava would pass over.
func (l *logSurvey) checkGroups() error {
	type group struct{ kind, id string }
	exists := map[group]bool{}
	for _, s := range l.segments {
		err := logfile.Walk(l.Disk, l.path(s.base, logSuffix), func(c *logfile.Cursor) error {
			for c.Next() {
				b, sound := c.Batch()
				if !sound || b.IsControl() {
					continue
				}
				for record, err := range b.Records() {
					key := kbin.Reader{Src: record.Key}
					if kind, found := unserved[key.Int16()]; found && err == nil {
						exists[group{kind, key.String()}] = record.Value != nil
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for g, exists := range exists {
		if exists {
			l.refuse("%.200q is a %[2]s group, which Sazava does not serve: delete it with kafka-%[2]s-groups.sh", g.id, g.kind)
		}
	}
	return nil
}
