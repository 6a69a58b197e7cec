package protocol

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAStalledFrameGivesWayToOneThatWaits(t *testing.T) {
	s := startServer(t, func(context.Context, kmsg.Request) (Reply, error) { return Reply{}, nil },
		func(o *Options) { o.ProduceBudgetBytes = 1 })
	large := encode(1, &kmsg.ProduceRequest{Version: 9, Topics: []kmsg.ProduceRequestTopic{
		{Partitions: []kmsg.ProduceRequestTopicPartition{{Records: make([]byte, 1500_000)}}},
	}})
	// Whichever gets the budget stalls while the other waits. Alone, it would have had ten seconds.
	first, second := s.connect(t), s.connect(t)
	first.send(large[:1000])
	second.send(large[:1000])
	eventually(t, func() bool { return len(s.warnings()) > 0 })
	if got := s.warnings()[0]; !strings.Contains(got, "too slow, with 996 of its") || strings.Contains(got, "after 10") {
		t.Fatal(got)
	}
}

func TestATrickleGivesBackItsReadBuffer(t *testing.T) {
	t.Parallel()
	s := startServer(t, func(context.Context, kmsg.Request) (Reply, error) { return Reply{}, nil })
	request := encode(1, &kmsg.ProduceRequest{Version: 9, Topics: []kmsg.ProduceRequestTopic{
		{Partitions: []kmsg.ProduceRequestTopicPartition{{Records: make([]byte, 300)}}},
	}})
	slow, drip := s.connect(t), time.NewTicker(100*time.Millisecond)
	defer drip.Stop()
	must(t, slow.SetDeadline(time.Now().Add(time.Minute)))
	slow.send(request[:20])
	for sent := 20; sent < len(request); sent++ {
		<-drip.C
		if _, err := slow.Write(request[sent : sent+1]); err != nil {
			break
		}
	}
	eventually(t, func() bool { return len(s.warnings()) > 0 })
	if got := s.warnings()[0]; !strings.Contains(got, "too slow") {
		t.Fatal(got)
	}
}

func TestUnreadRepliesAreBounded(t *testing.T) {
	huge := &kmsg.MetadataResponse{ClusterID: new(strings.Repeat("x", backlogBytesMax/2+1))}
	s := startServer(t, func(context.Context, kmsg.Request) (Reply, error) { return Reply{Message: new(*huge)}, nil })
	ask := encode(1, &kmsg.MetadataRequest{Version: 12})
	deaf, good := s.connect(t), s.connect(t)
	deaf.send(ask)
	_, err := deaf.Read(make([]byte, 1))
	must(t, err)
	good.send(ask)
	good.receive(1)
	eventually(t, func() bool { return len(s.warnings()) > 0 })
	if got := s.warnings(); len(got) != 1 || !strings.Contains(got[0], "slow clients") || !strings.Contains(got[0], deaf.LocalAddr().String()) {
		t.Fatal(got)
	}
}
