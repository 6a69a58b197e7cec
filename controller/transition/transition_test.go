package transition

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

// TestScripts runs testdata/*.txt. A line is a command, and a line that starts
// with "=>" is the state, or the error, that the command before it must give.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		s, got := script{t: t}, ""
		for number, line := range strings.Split(string(text), "\n") {
			if want, ok := strings.CutPrefix(line, "=> "); ok && got != want {
				t.Errorf("%s:%d:\n got %s\nwant %s", file, number+1, got, want)
			} else if words := strings.Fields(line); !ok && len(words) > 0 && words[0] != "#" {
				got = s.run(words[0], words[1:])
			}
		}
	}
}

type script struct {
	t     *testing.T
	env   Env
	state *metadata.Partition
}

func (s *script) run(command string, words []string) string {
	args := make([]int32, len(words))
	for i, word := range words {
		n, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			s.t.Fatal(err)
		}
		args[i] = int32(n)
	}
	switch command {
	case "partition":
		s.env, s.state = Env{Image: metadatatest.Cluster(1, 2, 3, 4, 5), MinISR: 2}, metadata.NewPartition(args)
	case "min-isr":
		s.env.MinISR = args[0]
	case "level":
		draft := s.env.Image.Edit()
		draft.SetLevel(metadata.Level(args[0]))
		s.env.Image = draft.Image(s.env.Image.Revision)
	case "allow-unclean":
		s.env.Unclean = true
	case "gone", "stopping", "ready", "back-clean", "back-older", "back-crashed", "back-wiped":
		for _, id := range args {
			s.setBroker(command, id)
		}
	default:
		step, err := Next(s.state, s.env, s.change(command, args))
		if code, ok := errors.AsType[*kerr.Error](err); ok {
			return code.Message
		}
		s.state = step.After
		return describe(s.state)
	}
	return ""
}

func (s *script) setBroker(event string, id int32) {
	image := s.env.Image
	b := metadata.Broker{ID: id, Epoch: image.Revision, State: metadata.Ready, Level: metadata.NewestLevel}
	switch event {
	case "gone":
		s.env.Image = metadatatest.WithoutBroker(image, id)
		return
	case "stopping":
		b.Epoch, b.State = image.Broker(id).Epoch, metadata.Stopping
	case "ready":
		b.Epoch = image.Broker(id).Epoch
	case "back-older":
		b.Level = metadata.Level1
	case "back-crashed":
		b.State, b.Loss = metadata.Joining, metadata.LostTail
	case "back-wiped":
		b.State, b.Loss = metadata.Joining, metadata.LostAll
	}
	s.env.Image = metadatatest.WithBroker(image, b)
}

func (s *script) change(command string, args []int32) Change {
	switch command {
	case "repair":
		return Repair{}
	case "rebalance":
		return Repair{Rebalance: true}
	case "elect-preferred":
		return ElectPreferred{}
	case "elect-unclean":
		return ElectUnclean{}
	case "reassign":
		return Reassign{Target: args}
	case "cancel":
		return CancelReassignment{}
	}
	// The rest are proposals, by the broker that is named first.
	epoch := func(id int32) int64 {
		if b := s.env.Image.Broker(id); b != nil {
			return b.Epoch
		}
		return -1
	}
	p := Proposed{
		Broker: args[0], BrokerEpoch: epoch(args[0]), MinISR: int32(s.state.MinISR(s.env.MinISR, s.env.Image.Level())),
		LeaderEpoch: s.state.LeaderEpoch, PartitionEpoch: s.state.PartitionEpoch,
	}
	for _, id := range args {
		p.ISR = append(p.ISR, metadata.Member{Broker: id, BrokerEpoch: epoch(id)})
	}
	switch command {
	case "isr":
	case "isr-on-old-state":
		p.PartitionEpoch--
	case "isr-after-old-fetch":
		p.ISR[len(p.ISR)-1].BrokerEpoch--
	case "isr-from-old-process":
		p.BrokerEpoch--
	case "isr-with-min-1":
		p.MinISR = 1
	case "offline":
		p.Kind = metadata.ProposeOffline
	case "full":
		p.Kind = metadata.ProposeFull
	case "room":
		p.Kind = metadata.ProposeRoom
	case "resync":
		p.Kind = metadata.ProposeResync
	case "yield":
		p.Kind = metadata.ProposeYield
	case "resign":
		p.Kind = metadata.ProposeResign
	case "report":
		p.Kind, p.LastEpoch, p.EndOffset = metadata.ProposeReport, args[1], int64(args[2])
		if len(args) > 3 {
			p.EpochStart, p.PriorEpoch = int64(args[3]), args[4]
		}
	case "rewound":
		p.Kind, p.LastEpoch = metadata.ProposeRewound, args[1]
	default:
		s.t.Fatalf("unknown command %q", command)
	}
	return p
}

func describe(p *metadata.Partition) string {
	words := []string{fmt.Sprintf("leader=%d epoch=%d isr=%v", p.Leader, p.LeaderEpoch, p.ISR)}
	for _, list := range []struct {
		name string
		ids  []int32
	}{{"elr", p.ELR}, {"last-known", p.LastKnown}, {"offline", p.Offline}, {"full", p.Full}, {"adding", p.Adding}, {"removing", p.Removing}} {
		if len(list.ids) > 0 {
			words = append(words, fmt.Sprintf("%s=%v", list.name, list.ids))
		}
	}
	if p.AllMustReport {
		words = append(words, "all-must-report")
	}
	return strings.TrimSpace(strings.Join(append(words, string(p.Election)), " "))
}
