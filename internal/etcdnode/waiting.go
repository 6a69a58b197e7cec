package etcdnode

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/wake"
)

const (
	// Nodes that start together find one another without a word.
	quietWait   = time.Second
	remindEvery = 10 * time.Second
	pauseMin    = 10 * time.Millisecond
	pauseMax    = 250 * time.Millisecond
)

// waiting paces the tries of one step of a start, and the log lines about it.
type waiting struct {
	log     zerolog.Logger
	started time.Time
	speakAt time.Time
}

func newWaiting(log zerolog.Logger) *waiting {
	now := time.Now()
	return &waiting{log: log, started: now, speakAt: now.Add(quietWait)}
}

func (w *waiting) due() bool { return time.Now().After(w.speakAt) }

func (w *waiting) say(what string, whom []string, cause error) {
	if !w.due() {
		return
	}
	w.speakAt = time.Now().Add(remindEvery)
	event := w.log.Info().Err(cause)
	if len(whom) > 0 {
		event = event.Strs("waiting_for", whom)
	}
	event.Msg(what)
}

// pause grows with the time already waited.
func (w *waiting) pause(ctx context.Context) error {
	return wake.Sleep(ctx, min(max(time.Since(w.started)/8, pauseMin), pauseMax))
}
