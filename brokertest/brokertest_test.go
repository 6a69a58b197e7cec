package brokertest_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"sazava/brokertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRecordsSurviveStopsAndRestarts(t *testing.T) {
	cluster := brokertest.Start(t, 3, "create.topics=orders:3:3:min.insync.replicas=2")
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.DefaultProduceTopic("orders"),
		kgo.ConsumeTopics("orders"), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	roundTrip := func(value string) {
		t.Helper()
		if err := client.ProduceSync(ctx, kgo.StringRecord(value)).FirstErr(); err != nil {
			t.Fatal(err)
		}
		for ctx.Err() == nil {
			if records := client.PollFetches(ctx).Records(); len(records) == 1 && string(records[0].Value) == value {
				return
			} else if len(records) > 0 {
				t.Fatalf("read %q and %d more, not %q", records[0].Value, len(records)-1, value)
			}
		}
		t.Fatalf("%q was never read", value)
	}

	roundTrip("all are up")
	cluster.Stop(1)
	if conn, err := net.Dial("tcp", cluster.Addrs()[0]); err == nil {
		conn.Close()
		t.Error("a stopped broker listens")
	}
	roundTrip("one is down")
	cluster.Restart(1)
	roundTrip("it is back")
	cluster.Restart(1, 2, 3)
	roundTrip("all are back")
}

func TestLoneBrokerKeepsItsData(t *testing.T) {
	cluster := brokertest.Start(t, 1, "create.topics=orders")
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.DefaultProduceTopic("orders"), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for offset := range int64(2) {
		if record, err := client.ProduceSync(t.Context(), kgo.StringRecord("x")).First(); err != nil || record.Offset != offset {
			t.Fatalf("the record is at %d, not %d: %v", record.Offset, offset, err)
		}
		cluster.Restart(1)
	}
}
