package brokertest_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/brokertest"
)

func ExampleStart() {
	// The body of a test:
	_ = func(t *testing.T) {
		cluster := brokertest.Start(t, 3, "create.topics=orders:6:3")
		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.DefaultProduceTopic("orders"))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()

		cluster.Stop(2)
		if err := client.ProduceSync(t.Context(), kgo.StringRecord("sent with a broker down")).FirstErr(); err != nil {
			t.Fatal(err)
		}
		cluster.Restart(2)
	}
}
