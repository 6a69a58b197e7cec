package broker

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/health"
	"sazava/internal/settings"
	"sazava/internal/testport"
)

func TestDeclaredTopicsAreLeftAsTheyAre(t *testing.T) {
	b := startBroker(t, "create.topics=a:2:1:compact")
	first := b.image().Topic("a")
	if first == nil || len(first.Partitions) != 2 || first.Configs["cleanup.policy"] != "compact" {
		t.Fatalf("the topic is %+v", first)
	}
	b = restartBroker(t, b, "create.topics=a:5:1,b")
	if again := b.image().Topic("a"); again.ID != first.ID || len(again.Partitions) != 2 || b.image().Topic("b") == nil {
		t.Errorf("after a restart the topics are %+v and %+v", again, b.image().Topic("b"))
	}
}

func TestHealthWaitsForDeclaredTopics(t *testing.T) {
	var addresses []string
	for range 2 {
		port, err := testport.Reserve()
		must(t, err)
		t.Cleanup(func() { port.Close() })
		addresses = append(addresses, port.Address())
	}
	shared := []string{"controller.quorum.voters=1@" + addresses[1], "create.topics=wide:3:2"}
	own := append([]string{fmt.Sprintf("listeners=PLAINTEXT://%s,CONTROLLER://%s", addresses[0], addresses[1]), "log.dirs=" + t.TempDir()}, shared...)
	node, _, err := settings.Load(settings.Sources{Overrides: own})
	must(t, err)

	ctx, cancel := context.WithCancel(testContext(t))
	started := make(chan *Broker, 1)
	go func() {
		b, _ := Start(ctx, Config{Overrides: own})
		started <- b
	}()
	t.Cleanup(func() {
		cancel()
		if b := <-started; b != nil {
			must(t, b.Close())
		}
	})

	client, err := kgo.NewClient(kgo.SeedBrokers(addresses[0]))
	must(t, err)
	defer client.Close()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: new("wide")}}, true
	eventually(t, "an answer from the waiting broker", func() bool {
		response, err := request.RequestWith(ctx, client)
		if err == nil && response.Topics[0].ErrorCode == 0 {
			t.Fatalf("a client has created the topic as %+v", response.Topics[0])
		}
		return err == nil
	})
	if err := health.Check(ctx, node); err == nil || !strings.Contains(err.Error(), "create.topics") {
		t.Errorf("without its topic, the broker's health is %v", err)
	}

	second := startBroker(t, append(shared, "node.id=2")...)
	if topic := second.image().Topic("wide"); len(topic.Partitions) != 3 || len(topic.Assignment[0]) != 2 {
		t.Errorf("the topic is %+v", topic)
	}
	eventually(t, "health", func() bool { return health.Check(ctx, node) == nil })
}

func TestDeclaredACLsAreStoredOnce(t *testing.T) {
	declared := []string{withAuthorizer, "create.acls=allow User:a read,write topic t"}
	b := startBroker(t, declared...)
	for range 2 {
		if count := b.authorizer.Len(); count != 2 {
			t.Errorf("%d ACLs are in force", count)
		}
		b = restartBroker(t, b, declared...)
	}
}
