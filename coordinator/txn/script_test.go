package txn

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/script"
)

func TestScripts(t *testing.T) { runScripts(t, func(*world) {}) }

// Clients must not be able to tell that the coordinator died, whenever it did.
func TestScriptsWithACoordinatorThatDiesAtEveryStep(t *testing.T) { runScripts(t, (*world).failOver) }

func runScripts(t *testing.T, afterStep func(*world)) {
	script.Run(t, "testdata/*.txt", func(t *testing.T) script.Harness {
		w := newWorld(t)
		return func(command string, args []string) []string {
			defer afterStep(w)
			defer w.commit()
			return w.play(command, args)
		}
	})
}

// play takes these commands, where a producer is id/epoch or "new":
//
//	init ID PRODUCER; add|verify ID PRODUCER TOPIC-N...; commit|abort ID PRODUCER v1|v2
//	markers; advance DURATION; set-epoch ID EPOCH; describe ID; list [KEY=VALUE]...
func (w *world) play(command string, args []string) []string {
	switch command {
	case "init":
		return showProducer(w.init(Init{TransactionalID: args[0], Current: w.producer(args[1]), Timeout: time.Minute}))
	case "add":
		return showCodes(w.add(w.claim(args)))
	case "verify":
		verdicts, err := w.machine.Verify(w.claim(args))
		if err != nil {
			return showCodes(err)
		}
		return showCodes(verdicts...)
	case "commit", "abort":
		return showProducer(w.end(End{TransactionalID: args[0], Producer: w.producer(args[1]), Commit: command == "commit", V2: args[2] == "v2"}))
	case "markers":
		return w.writeMarkers()
	case "advance":
		d, err := time.ParseDuration(args[0])
		w.must(err)
		w.advance(d)
		return nil
	case "set-epoch":
		w.setEpoch(args[0], int16(w.number(args[1])))
		return nil
	case "describe":
		return w.describe(args[0])
	case "list":
		return w.list(args)
	}
	w.t.Fatalf("no command %q", command)
	return nil
}

func (w *world) writeMarkers() (lines []string) {
	for _, e := range slices.SortedFunc(slices.Values(w.outbox), func(a, b Ending) int { return cmp.Compare(a.TransactionalID, b.TransactionalID) }) {
		if e.Marker.CoordinatorEpoch != w.epoch {
			w.t.Fatalf("marker of coordinator epoch %d in epoch %d", e.Marker.CoordinatorEpoch, w.epoch)
		}
		outcome, protocol := map[bool]string{true: "commit", false: "abort"}, map[bool]string{true: "v2", false: "v1"}
		lines = append(lines, fmt.Sprintf("%s %d/%d %s %v", outcome[e.Marker.Commit], e.Marker.ProducerID, e.Marker.ProducerEpoch, protocol[e.Marker.V2], e.Partitions))
		w.complete(e)
	}
	return lines
}

func (w *world) describe(id string) []string {
	d, err := w.machine.Describe(id)
	if err != nil {
		return showCodes(err)
	}
	line := fmt.Appendf(nil, "%s %d/%d", d.State, d.ProducerID, d.ProducerEpoch)
	for _, topic := range d.Topics {
		line = fmt.Append(line, " ", topic.Topic, topic.Partitions)
	}
	return []string{string(line)}
}

func (w *world) list(args []string) (lines []string) {
	req := kmsg.NewPtrListTransactionsRequest()
	for _, arg := range args {
		switch key, value, _ := strings.Cut(arg, "="); key {
		case "state":
			req.StateFilters = append(req.StateFilters, value)
		case "producer":
			req.ProducerIDFilters = append(req.ProducerIDFilters, w.number(value))
		case "older-ms":
			req.DurationFilterMillis = w.number(value)
		case "pattern":
			req.TransactionalIDPattern = &value
		default:
			w.t.Fatalf("no filter %q", key)
		}
	}
	filter, err := NewFilter(req)
	if err != nil {
		return showCodes(err)
	}
	for _, name := range filter.UnknownStates {
		lines = append(lines, "unknown state "+name)
	}
	for _, t := range filter.Finish(w.machine.List(filter, w.now)) {
		lines = append(lines, fmt.Sprintf("%s %d %s", t.TransactionalID, t.ProducerID, t.TransactionState))
	}
	return lines
}

func (w *world) claim(args []string) Claim {
	claim := Claim{TransactionalID: args[0], Producer: w.producer(args[1])}
	for _, arg := range args[2:] {
		topic, index, _ := strings.Cut(arg, "-")
		claim.Partitions = append(claim.Partitions, metadata.TopicPartition{Topic: topic, Partition: int32(w.number(index))})
	}
	return claim
}

func (w *world) producer(text string) Producer {
	if text == "new" {
		return NoProducer()
	}
	id, epoch, _ := strings.Cut(text, "/")
	return Producer{ID: w.number(id), Epoch: int16(w.number(epoch))}
}

func (w *world) number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	w.must(err)
	return n
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func showProducer(p Producer, err error) []string {
	if err != nil {
		return showCodes(err)
	}
	return []string{fmt.Sprintf("%d/%d", p.ID, p.Epoch)}
}

func showCodes(errs ...error) (lines []string) {
	for _, err := range errs {
		name := "NONE"
		if err != nil {
			name = kerr.TypedErrorForCode(kafkaerr.Code(err)).Message
		}
		lines = append(lines, name)
	}
	return lines
}
