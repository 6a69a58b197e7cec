package replica

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/script"
)

type brokers map[int32]*metadata.Broker

func (b brokers) Broker(id int32) *metadata.Broker { return b[id] }

func (brokers) Level() metadata.Level { return metadata.NewestLevel }

// A stage plays broker 1 of brokers 1 to 4, whose epochs are ten times their ids.
type stage struct {
	t       *testing.T
	brokers brokers
	replica *Replica
	stored  metadata.Partition
	asked   metadata.Proposal
	log     Log
	now     time.Time
	args    map[string]string
	said    []string
}

// Each command is an event, and prints all that it visibly causes.
func TestScripts(t *testing.T) {
	script.Run(t, "testdata/*.txt", func(t *testing.T) script.Harness {
		s := newStage(t)
		return func(command string, args []string) []string {
			if command == "start-over" {
				s = newStage(t)
				return nil
			}
			return s.play(command, args)
		}
	})
}

func newStage(t *testing.T) *stage {
	s := &stage{t: t, brokers: brokers{}, now: time.Unix(1, 0), stored: metadata.Partition{Replicas: []int32{1, 2, 3}}}
	for id := range int32(4) {
		s.brokers[id+1] = &metadata.Broker{ID: id + 1, Epoch: int64(id+1) * 10, State: metadata.Ready, Level: metadata.NewestLevel}
	}
	s.replica = New(1, s.brokers, -1)
	s.replica.Configure(Config{MinISR: 2, LagMax: 10 * time.Second})
	return s
}

func (s *stage) play(verb string, words []string) []string {
	s.args, s.said = map[string]string{}, nil
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		s.args[name] = value
	}
	s.act(verb)
	s.react()
	return s.said
}

func (s *stage) act(verb string) {
	r := s.replica
	switch verb {
	case "config":
		_, flush := s.args["flush"]
		r.Configure(Config{MinISR: int32(s.number("min", 2)), LagMax: 10 * time.Second, Flush: flush, FlushAcksOne: flush})
	case "open":
		s.replica = New(1, s.brokers, int32(s.number("epoch", -1)))
	case "log":
		s.log = Log{HighWatermark: s.number("hw", 0), End: s.number("end", 0), Synced: s.number("end", 0)}
	case "state":
		r.Apply(s.store(), s.now)
	case "old-state":
		r.Apply(&metadata.Partition{Replicas: []int32{1}, Leader: 1, ISR: []int32{1}, PartitionEpoch: int32(s.number("version", 0))}, s.now)
	case "accept":
		if s.asked.Kind == metadata.ProposeISR {
			s.stored.ISR = members(s.asked)
		}
		r.Resolve(metadata.Outcome{Accepted: true, State: s.store()}, s.now)
	case "reject":
		stored := new(s.stored)
		if len(s.args) > 0 {
			stored = s.store()
		}
		r.Resolve(metadata.Outcome{State: stored}, s.now)
	case "image":
		r.Apply(new(s.stored), s.now)
	case "broker":
		id := int32(s.number("id", 0))
		s.brokers[id] = &metadata.Broker{
			ID: id, Epoch: s.number("epoch", int64(id)*10), State: metadata.BrokerState(s.args["state"]),
			Rack: s.args["rack"], Endpoints: []metadata.Endpoint{{Listener: "CLIENT"}}, Level: metadata.Level(s.number("level", 2)),
		}
	case "append", "stall":
		if s.check(r.BeginAppend(-1, s.args["acks"] == "all", s.now)) && verb == "append" {
			s.log.End = s.number("end", 0)
			r.EndAppend(s.log.End, s.now)
		}
	case "sync":
		r.EndSync(s.number("end", 0))
	case "fetch":
		id := int32(s.number("by", 0))
		f := Fetch{Broker: id, BrokerEpoch: s.number("as", int64(id)*10), Start: s.number("start", 0), End: s.number("at", 0), Cleaned: s.number("cleaned", 0)}
		if s.check(r.CheckFollower(int32(s.number("epoch", int64(s.stored.LeaderEpoch))), id, f.BrokerEpoch)) {
			r.Fetched(f, s.now)
		}
	case "wait":
		s.wait(s.now.Add(time.Duration(s.number("ms", 0)) * time.Millisecond))
	case "fail":
		r.Fail()
	case "full", "room":
		r.SetFull(verb == "full")
	case "lose":
		r.LoseRecords()
	default:
		s.ask(verb)
	}
}

func (s *stage) ask(verb string) {
	switch r := s.replica; verb {
	case "settled?":
		done, err := r.Settled(int32(s.number("epoch", int64(s.stored.LeaderEpoch))), s.number("end", 0), s.args["acks"] != "1")
		if s.check(err) {
			s.say("%v", done)
		}
	case "role?":
		s.say("leads=%v source=%d", r.Leads(), r.Source())
	case "consumer?":
		s.check(r.CheckConsumer(int32(s.number("epoch", -1))))
	case "timer?":
		s.say("%v", !r.NextDeadline().IsZero())
	case "current?":
		s.say("%v", r.WatermarkCurrent())
	case "bound?":
		s.say("%d", r.RemovalBound(s.number("cleaned", 0)))
	case "low?":
		s.say("%d", r.LowWatermark(s.number("start", 0)))
	case "near?":
		id, ok := r.NearFollower(s.args["rack"], "CLIENT", s.number("at", 0))
		s.say("%d %v", id, ok)
	default:
		s.t.Fatalf("unknown event %q", verb)
	}
}

func (s *stage) wait(until time.Time) {
	for next := s.replica.NextDeadline(); due(next, until); next = s.replica.NextDeadline() {
		if next.After(s.now) {
			s.now = next
		}
		s.replica.Tick(s.now)
		s.react()
	}
	s.now = until
}

// react is the driver's part.
func (s *stage) react() {
	if s.replica.Elected() {
		s.replica.Lead(s.log, s.now)
	}
	if s.replica.Leads() && s.replica.HighWatermark() != s.log.HighWatermark {
		s.log.HighWatermark = s.replica.HighWatermark()
		s.say("hw %d", s.log.HighWatermark)
	}
	proposal, ok := s.replica.NextProposal(s.brokers[1].Epoch, s.now)
	switch {
	case !ok:
		return
	case proposal.Kind == metadata.ProposeISR:
		s.say("propose %v", members(proposal))
	default:
		s.say("propose %s", []string{"", "offline", "resync", "resign", "report", "rewound", "yield", "full", "room"}[proposal.Kind])
	}
	s.asked = proposal
}

// store changes the stored state by the event's arguments.
func (s *stage) store() *metadata.Partition {
	s.stored.PartitionEpoch++
	if _, elected := s.args["leader"]; elected {
		s.stored.Leader = int32(s.number("leader", 0))
		s.stored.LeaderEpoch++
	}
	for name, list := range map[string]*[]int32{"replicas": &s.stored.Replicas, "isr": &s.stored.ISR, "elr": &s.stored.ELR, "offline": &s.stored.Offline, "full": &s.stored.Full} {
		if digits, given := s.args[name]; given {
			*list = nil
			for _, digit := range digits {
				*list = append(*list, digit-'0')
			}
		}
	}
	if _, reported := s.args["reported"]; reported {
		s.stored.Reports = []metadata.LogReport{{Broker: 1, BrokerEpoch: s.asked.BrokerEpoch}}
	}
	return new(s.stored)
}

func (s *stage) number(name string, otherwise int64) int64 {
	text, given := s.args[name]
	if !given {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		s.t.Fatal(err)
	}
	return n
}

func (s *stage) check(err error) bool {
	if wire, ok := errors.AsType[*kerr.Error](err); ok {
		s.say("%s", wire.Message)
	}
	return err == nil
}

func (s *stage) say(format string, args ...any) {
	s.said = append(s.said, fmt.Sprintf(format, args...))
}

func members(p metadata.Proposal) (ids []int32) {
	for _, member := range p.ISR {
		ids = append(ids, member.Broker)
	}
	return ids
}
