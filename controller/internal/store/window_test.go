package store

import (
	"testing"
	"time"
)

// drive sends 200 requests to an etcd that syncs those that are out together, and then applies them in turn.
func drive(fsync, apply time.Duration) (longest, total time.Duration) {
	w := newWindow()
	var (
		out     []struct{ sent, answered time.Duration }
		applied time.Duration
	)
	for range 200 {
		for len(out) >= w.size {
			total = out[0].answered
			longest = max(longest, total-out[0].sent)
			w.answered(total - out[0].sent)
			out = out[1:]
		}
		applied = max(applied, total+fsync) + apply
		out = append(out, struct{ sent, answered time.Duration }{total, applied})
	}
	return longest, applied
}

func TestALargeWriteKeepsEtcdsQueueShort(t *testing.T) {
	const apply = 200 * time.Millisecond
	if longest, total := drive(time.Millisecond, apply); longest > 4*apply || total > 210*apply {
		t.Errorf("on a starved etcd a request took up to %v, and all took %v", longest, total)
	}
}

func TestALargeWriteSharesSlowFsyncs(t *testing.T) {
	const fsync = 200 * time.Millisecond
	if _, total := drive(fsync, time.Millisecond); total > 30*fsync {
		t.Errorf("200 requests took as long as %d fsyncs", total/fsync)
	}
}
