package controller

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/registration"
	"sazava/internal/metadata"
)

func TestOneBrokerThatIgnoresCaseBindsTheCluster(t *testing.T) {
	c := newCluster(t, 1)
	caseless, err := c.open(2)
	must(t, err)
	must(t, caseless.Join(c.ctx, registration.Broker{DirectoryID: "caseless", IgnoresCase: true, Apply: func(*metadata.Image, int64) {}}))
	c.eventually("the other broker knows it", func() bool { return c.node(1).Latest().KnownBroker(2) != nil })
	c.create("orders", nil, []int32{1})
	wantRefusal := func(when string) {
		t.Helper()
		spec := metadata.NewTopic{Name: "Orders", Partitions: 1, ReplicationFactor: 1}
		if err := c.node(1).CreateTopics(c.ctx, []metadata.NewTopic{spec}, false)[0].Err; !errors.Is(err, kerr.InvalidTopicException) {
			t.Errorf("%s, creating Orders gave %v", when, err)
		}
	}
	wantRefusal("while that broker runs")
	caseless.Close()
	c.eventually("its registration ends", func() bool { return c.node(1).Latest().Broker(2) == nil })
	wantRefusal("while that broker is down")
}
