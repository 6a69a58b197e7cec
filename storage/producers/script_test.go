package producers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sazava/protocol/batch"
)

// A script line is a command, then "=>" and the outcome if it has one. A
// producer is ID/EPOCH, and flags are txn, v2, coordinator, noguard, e=ENDING and c=EPOCH.
//
//	send PRODUCER SEQUENCE COUNT [flags]   verify PRODUCER SEQUENCE   commit|abort PRODUCER [flags]
//	replay PRODUCER SEQUENCE COUNT         stable HIGHWATERMARK       wait DURATION
//	restart    follow    describe    needed
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no scripts", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var w *world
		for i, line := range strings.Split(string(text), "\n") {
			if strings.HasPrefix(line, "#") { // each scenario has a log of its own
				w = &world{t: t, state: new(State), now: time.UnixMilli(1e12)}
			} else if command, want, _ := strings.Cut(line, "=>"); line != "" {
				if got := w.run(strings.Fields(command)); got != strings.TrimSpace(want) {
					t.Errorf("%s:%d: %s: got %q", path, i+1, line, got)
				}
			}
		}
	}
}

type world struct {
	t     *testing.T
	state *State
	log   []batch.Batch
	end   int64
	guard Guard // of the last verify
	now   time.Time
}

func (w *world) number(text string) int32 {
	n, err := strconv.ParseInt(text, 10, 32)
	w.must(err)
	return int32(n)
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) producer(text string) (int64, int16) {
	id, epoch, _ := strings.Cut(text, "/")
	return int64(w.number(id)), int16(w.number(epoch))
}

func data(producer batch.Producer, count int32, now time.Time) batch.Batch {
	var builder batch.Builder
	for range count {
		builder.Add(now.UnixMilli(), nil, nil)
	}
	return builder.Finish(&producer)
}

// play returns the outcome of the last command.
func (w *world) play(commands ...string) (outcome string) {
	for _, command := range commands {
		outcome = w.run(strings.Fields(command))
	}
	return outcome
}

func (w *world) run(words []string) string {
	switch words[0] {
	case "send", "replay":
		id, epoch := w.producer(words[1])
		b := data(batch.Producer{ID: id, Epoch: epoch, BaseSequence: w.number(words[2]), Transactional: slices.Contains(words, "txn")}, w.number(words[3]), w.now)
		if words[0] == "send" {
			return w.append(b, words)
		}
		_, err := w.state.Replay(w.place(b), w.now)
		w.must(err)
	case "commit", "abort":
		marker := batch.Marker{Commit: words[0] == "commit"}
		marker.ProducerID, marker.ProducerEpoch = w.producer(words[1])
		if epoch, ok := strings.CutPrefix(words[len(words)-1], "c="); ok {
			marker.CoordinatorEpoch = w.number(epoch)
		}
		return w.append(marker.Batch(w.now.UnixMilli()), append(words, "coordinator"))
	case "verify":
		id, epoch := w.producer(words[1])
		guard, needed, err := w.state.BeginVerification(id, epoch, w.number(words[2]), w.now)
		if err != nil {
			return refusal(err)
		} else if !needed {
			return "open"
		}
		w.guard = guard
	case "stable":
		return fmt.Sprint(w.state.LastStable(int64(w.number(words[1]))))
	case "wait":
		pause, err := time.ParseDuration(words[1])
		w.must(err)
		w.now = w.now.Add(pause)
		w.state.Expire(w.now, 24*time.Hour)
	case "restart":
		var err error
		w.state, err = Restore(w.state.Snapshot(), w.now)
		w.must(err)
	case "follow":
		w.state = new(State)
		for _, b := range w.log {
			_, err := w.state.Replay(b, w.now)
			w.must(err)
		}
	case "describe":
		var lines []string
		for _, p := range w.state.Describe() {
			lines = append(lines, fmt.Sprintf("%d/%d sequence %d c=%d open %d", p.ID, p.Epoch, p.LastSequence, p.CoordinatorEpoch, p.TransactionStart))
		}
		return strings.Join(lines, ", ")
	case "needed": // compacts the log down to those batches, emptied
		var offsets []int64
		w.log = slices.DeleteFunc(w.log, func(b batch.Batch) bool { return !w.state.Needs(b) })
		for i, b := range w.log {
			var err error
			w.log[i], err = new(batch.Filter).Apply(b, func(batch.Record) bool { return b.IsControl() }, 0, 0)
			w.must(err)
			offsets = append(offsets, b.BaseOffset())
		}
		return fmt.Sprint(offsets)
	default:
		w.t.Fatalf("unknown command %q", words[0])
	}
	return ""
}

func (w *world) place(b batch.Batch) batch.Batch {
	b.SetBaseOffset(w.end)
	w.log, w.end = append(w.log, b), b.LastOffset()+1
	return b
}

func (w *world) append(b batch.Batch, flags []string) string {
	options := AppendOptions{Guard: w.guard, TransactionV2: slices.Contains(flags, "v2"), Now: w.now}
	if slices.Contains(flags, "coordinator") {
		options.Origin = Coordinator
	}
	for _, flag := range flags {
		if ending, ok := strings.CutPrefix(flag, "e="); ok {
			options.Ending = int64(w.number(ending))
		}
	}
	if slices.Contains(flags, "noguard") {
		options.Guard = 0
	}
	original, err := w.state.Check(b, options, w.end)
	if err != nil {
		return refusal(err)
	} else if original.Duplicate {
		return fmt.Sprintf("duplicate of %d to %d", original.BaseOffset, original.EndOffset)
	}
	aborted, err := w.state.Appended(w.place(b), options)
	w.must(err)
	if aborted != nil {
		return fmt.Sprintf("%d aborts from %d, stable %d", aborted.LastOffset, aborted.FirstOffset, aborted.LastStableOffset)
	}
	return fmt.Sprint(b.BaseOffset())
}

func refusal(err error) string {
	for name, kind := range map[string]error{
		"out of order": ErrOutOfOrderSequence, "fenced": ErrProducerFenced,
		"coordinator fenced": ErrCoordinatorFenced, "bad state": ErrTransactionState, "send again": ErrUnconfirmed,
	} {
		if errors.Is(err, kind) {
			return name
		}
	}
	return err.Error()
}
