//go:build compat

package compat

import (
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const roundRecords = 500

// A round produces roundRecords numbers from first, and returns what the group
// then reads. Both the topic and the group are called name.
type round func(t *testing.T, c *site, name string, first int) string

// The second round follows kill -9, so a client reads only that round's records
// exactly when its commit was kept.
func TestClientsProduceConsumeAndResume(t *testing.T) {
	c := startSite(t, 1)
	clients := map[string]round{
		"java-4.4":   javaRound(kafkaJars, "4.4."),
		"java-2.1.0": javaRound(oldClientJars, "2.1.0"),
		"franz-go":   franzRound,
		"kcat":       kcatRound,
	}
	for name, round := range clients {
		c.createTopic(t, name, 3, 1)
		t.Run(name+"/first", func(t *testing.T) {
			sameLines(t, "records", round(t, c, name, 0), numbers(0, roundRecords))
		})
	}
	c.kill(t, 1)
	c.restart(t)
	for name, round := range clients {
		t.Run(name+"/resumed", func(t *testing.T) {
			sameLines(t, "records", round(t, c, name, roundRecords), numbers(roundRecords, roundRecords))
		})
	}
}

func javaRound(jars jarSet, version string) round {
	return func(t *testing.T, c *site, name string, first int) string {
		output := java(t, jars, "testdata/GroupClient.java", c.Bootstrap(), name, name, strconv.Itoa(first), strconv.Itoa(roundRecords)).run()
		used, records, _ := strings.Cut(output, "\n")
		if !strings.Contains(used, "kafka-clients-"+version) {
			t.Fatalf("the client is %s, want version %s", used, version)
		}
		return records
	}
}

func franzRound(t *testing.T, c *site, name string, first int) string {
	c.produce(t, name, numbers(first, roundRecords))
	consumer := c.client(t, kgo.ConsumerGroup(name), kgo.ConsumeTopics(name), kgo.DisableAutoCommit())
	read := poll(t, consumer, roundRecords)
	succeed(t, consumer.CommitUncommittedOffsets(t.Context()))
	return read
}

func kcatRound(t *testing.T, c *site, name string, first int) string {
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	share := roundRecords / len(codecs)
	for i, codec := range codecs {
		kcat(t, "-b", c.Bootstrap(), "-P", "-t", name, "-X", "compression.codec="+codec, "-X", "enable.idempotence=true").
			input(numbers(first+i*share, share)).run()
	}
	return kcat(t, "-b", c.Bootstrap(), "-X", "auto.offset.reset=earliest", "-e", "-G", name, name).run()
}
