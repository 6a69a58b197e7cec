package group

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/shard"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/script"
)

const scriptGroup = "g"

// TestScripts plays one group. A command's first word is often a client's name;
// the client remembers the id and the epoch that it was last given. "t0" is
// partition 0 of topic t. After every command the log must replay to the live state.
func TestScripts(t *testing.T) {
	script.Run(t, "testdata/*.txt", func(t *testing.T) script.Harness {
		p := &player{world: newWorld(t), clients: map[string]*scriptClient{}}
		p.setTopic("t", 4)
		return func(command string, words []string) []string {
			p.out = nil
			p.play(command, parseArgs(words))
			p.checkReplay()
			p.checkAccount()
			return p.out
		}
	})
}

type player struct {
	*world
	clients map[string]*scriptClient
	out     []string
}

type scriptClient struct {
	name, id string
	instance *string
	epoch    int32
}

// args has a command's bare words in order, and its key=value words by key.
type args struct {
	bare  []string
	named map[string]string
}

func parseArgs(words []string) args {
	a := args{named: map[string]string{}}
	for _, word := range words {
		if key, value, isNamed := strings.Cut(word, "="); isNamed {
			a.named[key] = value
		} else {
			a.bare = append(a.bare, word)
		}
	}
	return a
}

func (a args) text(key, fallback string) string {
	if value, given := a.named[key]; given {
		return value
	}
	return fallback
}

func (a args) optional(key string) *string {
	if value, given := a.named[key]; given {
		return &value
	}
	return nil
}

// list returns nil only if there is neither a value nor a fallback.
func (a args) list(key string, fallback ...string) []string {
	if value, given := a.named[key]; given {
		return strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
	}
	return fallback
}

func (p *player) number(text string) int32 {
	n, err := strconv.Atoi(text)
	p.must(err)
	return int32(n)
}

func (p *player) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	p.must(err)
	return d
}

func (p *player) partition(text string) metadata.TopicPartition {
	topic := strings.TrimRight(text, "0123456789")
	return metadata.TopicPartition{Topic: topic, Partition: p.number(text[len(topic):])}
}

// client returns the named client, after applying the id, instance and epoch that the command gives.
func (p *player) client(a args) *scriptClient {
	name := a.bare[0]
	if p.clients[name] == nil {
		p.clients[name] = &scriptClient{name: name, epoch: -1}
	}
	c := p.clients[name]
	c.id, c.epoch = a.text("id", c.id), p.number(a.text("epoch", strconv.Itoa(int(c.epoch))))
	if instance := a.optional("instance"); instance != nil {
		c.instance = instance
	}
	return c
}

func (p *player) printf(format string, values ...any) {
	p.out = append(p.out, strings.TrimSpace(fmt.Sprintf(format, values...)))
}

func codeName(code int16) string {
	if code == 0 {
		return "NONE"
	}
	return kerr.TypedErrorForCode(code).Message
}

func errName(err error) string { return codeName(kafkaerr.Code(err)) }

func (p *player) play(command string, a args) {
	switch command {
	case "set":
		p.set(a.named)
	case "group-config":
		p.image = metadatatest.With(p.image, func(d *metadata.Draft) {
			d.SetConfigs(metadata.ConfigResource{Kind: metadata.ConfigGroup, Name: scriptGroup}, &metadata.Configs{Values: a.named})
		})
	case "topic", "topic-unannounced":
		if p.setTopic(a.bare[0], int(p.number(a.bare[1]))); command == "topic" {
			p.announceTopics(a.bare[1] == "0")
		}
	case "advance":
		p.advance(p.duration(a.bare[0]))
	case "reload":
		p.reload()
	case "refuse-write":
		p.refusals++
	case "idle":
		p.printf("%t", p.machine.NextDeadline().IsZero())
	case "stored":
		p.printf("%v", p.machine.groups[scriptGroup].partitions())
	case "marker":
		p.append(logEntry{at: shard.Position{ProducerID: int64(p.number(a.bare[0]))}, commit: a.bare[1] == "commit"})
	case "delete":
		p.printf("%s", errName(p.decide(func(m *Machine) error { return m.Delete(scriptGroup) })))
	default:
		commands := map[string]func(args){
			"join": p.join, "sync": p.sync, "heartbeat": p.heartbeat, "leave": p.leave, "beat": p.beat, "describe": p.describe,
			"commit": p.commit, "fetch": p.fetch, "delete-offsets": p.deleteOffsets,
		}
		if commands[command] == nil {
			p.t.Fatalf("unknown command %q", command)
		}
		commands[command](a)
	}
}
