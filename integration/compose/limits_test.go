//go:build compose

package compose

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// The producers send twice the container's memory, most of it at once.
func TestABusyBrokerStaysWithinItsContainer(t *testing.T) {
	const producers, recordsEach = 300, 2
	n, port := newNetwork(t), freePort(t)
	broker := n.start(t, service{
		name:    "kafka",
		environ: "KAFKA_LISTENERS=PLAINTEXT://:9092 KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://127.0.0.1:" + port + " KAFKA_CREATE_TOPICS=busy:1:1",
		flags:   append(publish(port+":9092"), "--memory", "256m"),
	})
	broker.awaitHealthy(t)
	contains(t, broker.logs(), "keeping within a memory limit")

	value := make([]byte, 900_000)
	var sending errgroup.Group
	for range producers {
		client, err := kgo.NewClient(kgo.SeedBrokers("127.0.0.1:"+port), kgo.DefaultProduceTopic("busy"), kgo.ProducerBatchCompression(kgo.NoCompression()))
		check(t, err)
		sending.Go(func() (err error) {
			defer client.Close()
			for i := 0; i < recordsEach && err == nil; i++ {
				err = client.ProduceSync(patient(t), kgo.SliceRecord(value)).FirstErr()
			}
			return err
		})
	}
	check(t, sending.Wait())
	contains(t, broker.inspect(t, "{{.State.Status}}, killed for memory: {{.State.OOMKilled}}"), "running, killed for memory: false")
}
