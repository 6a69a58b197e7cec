package store

import "time"

const (
	// maxRequestsOut lets several requests share an fsync of etcd's log.
	maxRequestsOut = 8
	// queueingMax is how long a request may wait behind the others of its write.
	queueingMax = 50 * time.Millisecond
)

// A window says how many requests of a large write may be out at once. etcd
// serves a lease's renewal, a read or a suspicion only after all that it has
// committed before, so the window shrinks when requests begin to queue there.
type window struct {
	size int
	// prompt counts the answers that came in time since size last changed.
	prompt int
	// quickest is taken for what a request costs alone. A slow disk raises it, and so shrinks nothing.
	quickest time.Duration
}

func newWindow() window { return window{size: 2} }

// answered takes how long a request took. It may have had to wait for one fsync besides its own.
func (w *window) answered(took time.Duration) {
	if w.quickest == 0 || took < w.quickest {
		w.quickest = took
	}
	if took > 2*w.quickest+queueingMax {
		w.size, w.prompt = max(w.size/2, 1), 0
	} else if w.prompt++; w.prompt >= w.size {
		w.size, w.prompt = min(w.size+1, maxRequestsOut), 0
	}
}
