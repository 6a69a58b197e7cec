//go:build compose

// Package testcontainers starts the image with the stock Kafka module of
// Testcontainers. It is a module of its own, to keep that out of the broker's.
package testcontainers

import (
	"context"
	"testing"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestKafkaModule(t *testing.T) {
	t.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true") // the test cleans up, and needs no other image
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	container, err := kafka.Run(ctx, "sazava", kafka.WithClusterID("test-cluster"))
	testcontainers.CleanupContainer(t, container, testcontainers.StopTimeout(0))
	if err != nil {
		t.Fatal(err)
	}
	brokers, err := container.Brokers(ctx)
	if err != nil {
		t.Fatal(err)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.AllowAutoTopicCreation(), kgo.MetadataMinAge(50*time.Millisecond),
		kgo.DefaultProduceTopic("greetings"), kgo.ConsumeTopics("greetings"), kgo.ConsumerGroup("readers"))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(ctx, kgo.StringRecord("hello")).FirstErr(); err != nil {
		t.Fatal(err)
	}
	fetches := client.PollFetches(ctx)
	if records := fetches.Records(); len(records) != 1 || string(records[0].Value) != "hello" {
		t.Errorf("read %v: %v", records, fetches.Err())
	}
}
