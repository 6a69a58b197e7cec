package protocol

import (
	"bytes"
	"context"
	"encoding/binary"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func framed(body ...byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func produceOf(version int16, partitions ...kmsg.ProduceRequestTopicPartition) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, Topics: []kmsg.ProduceRequestTopic{{Topic: "t", Partitions: partitions}}}
}

func TestBadRequestClosesOnlyItsConnectionWithOneLogLine(t *testing.T) {
	crowd := make([]kmsg.ProduceRequestTopicPartition, 200_000)
	for _, tc := range []struct {
		cause string
		sent  []byte
	}{
		{"size -1 is too small", []byte{0xff, 0xff, 0xff, 0xff}},
		{"size 0 is too small", framed()},
		{"socket.request.max.bytes", []byte{0x7f, 0, 0, 0}},
		{"Metadata request of 16777216 bytes", []byte{1, 0, 0, 0, 0, 3, 0, 1, 0, 0, 0, 1, 0, 0}},
		{"speaks TLS", []byte{0x16, 3, 1, 2, 0}},
		{"speaks HTTP", []byte("GET / HTTP/1.1\r\n\r\n")},
		{"API key 999", framed(3, 0xe7, 0, 0, 0, 0, 0, 1, 0, 0)},
		{"API key -1", framed(0xff, 0xff, 0, 0, 0, 0, 0, 1, 0, 0)},
		{"Fetch v3 is not served", encode(1, &kmsg.FetchRequest{Version: 3})},
		{"header of Metadata v1", framed(0, 3, 0, 1, 0, 0, 0, 1, 0, 9, 'x')},
		{"body of Metadata v1", framed(0, 3, 0, 1, 0, 0, 0, 1, 0, 0, 0x7f, 0, 0, 0)},
		{"Produce has over 125000 topics", encode(1, produceOf(8, crowd...))},
		{"Produce has over 125000 topics", encode(1, produceOf(9, crowd...))},
		{"Produce has over 125000 topics", encode(1, produceOf(13, crowd...))},
		{"Metadata has over 125000 topics", encode(1, &kmsg.MetadataRequest{Topics: make([]kmsg.MetadataRequestTopic, 500_001)})},
		{"Fetch has over 125000 topics", encode(1, &kmsg.FetchRequest{
			Version: 12, ForgottenTopics: []kmsg.FetchRequestForgottenTopic{{Partitions: make([]int32, 500_000)}},
		})},
		{"ended 14 bytes into a request", encode(1, &kmsg.MetadataRequest{})[:14]},
	} {
		t.Run(tc.cause, func(t *testing.T) {
			s := startServer(t, answerEmpty)
			good, bad := s.connect(t), s.connect(t)
			bad.send(tc.sent)
			_ = bad.CloseWrite() // the server may have closed already
			bad.awaitClose()
			good.send(encode(7, &kmsg.MetadataRequest{}))
			good.receive(7)
			if got := s.warnings(); len(got) != 1 || !strings.Contains(got[0], tc.cause) {
				t.Fatalf("logged %q, want one line with %q", got, tc.cause)
			}
		})
	}
}

func TestNewerApiVersionsIsToldWhatToTry(t *testing.T) {
	c := startServer(t, answerEmpty).connect(t)
	c.send(framed(0, 18, 0, 99, 0, 0, 0, 5, 0xde, 0xad), encode(6, &kmsg.ApiVersionsRequest{Version: 3}))
	if got, want := c.receive(5), []byte{0, 35, 0, 0, 0, 1, 0, 18, 0, 0, 0, 5}; !bytes.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	empty := (&kmsg.ApiVersionsRequest{Version: 3}).ResponseKind()
	if got := c.receive(6); !bytes.Equal(got, empty.AppendTo(nil)) {
		t.Fatalf("got %v, want a body straight after the correlation id", got)
	}
}

func TestTrailingBytesAreIgnored(t *testing.T) {
	c := startServer(t, answerEmpty).connect(t)
	c.send(framed(append(encode(1, &kmsg.MetadataRequest{Version: 12})[4:], 0, 0, 0)...))
	c.receive(1)
}

func TestFramesOfAnySizeArriveWhole(t *testing.T) {
	seen := make(chan []byte, 1)
	c := startServer(t, func(_ context.Context, req kmsg.Request) (Reply, error) {
		if produce, ok := req.(*kmsg.ProduceRequest); ok {
			seen <- bytes.Clone(produce.Topics[0].Partitions[0].Records)
		}
		return Reply{}, nil
	}).connect(t)
	var stream []byte
	var sent [][]byte
	for i, size := range []int{1, 70_000, 70_000, 131_020, 131_023, 131_024, 131_072, 3, 1 << 20, 3 << 20, 5} {
		sent = append(sent, bytes.Repeat([]byte{byte(i)}, size))
		stream = append(stream, encode(1, produceOf(7, kmsg.ProduceRequestTopicPartition{Records: sent[i]}))...)
	}
	written := make(chan error)
	go func() {
		_, err := c.Write(stream)
		written <- err
	}()
	for i, want := range sent {
		if got := <-seen; !bytes.Equal(got, want) {
			t.Errorf("frame %d: got %d bytes, want %d", i, len(got), len(want))
		}
	}
	must(t, <-written)
}

func TestOnlyParkedRequestsLeaveTheirBudgetToOthers(t *testing.T) {
	for _, tc := range []struct {
		req    kmsg.Request
		atOnce int
	}{{&kmsg.MetadataRequest{}, 2}, {&kmsg.FetchRequest{Version: 4}, 3}} {
		entered, proceed := make(chan struct{}, 3), make(chan struct{})
		s := startServer(t, func(ctx context.Context, req kmsg.Request) (Reply, error) {
			entered <- struct{}{}
			<-proceed
			return answerEmpty(ctx, req)
		})
		// Two of these fit the budget, and three do not.
		large := framed(append(encode(1, tc.req)[4:], make([]byte, 6<<20)...)...)
		var senders sync.WaitGroup
		clients := []testClient{s.connect(t), s.connect(t), s.connect(t)}
		for _, c := range clients {
			senders.Go(func() { _, _ = c.Write(large) }) // a failure shows as a missing reply
		}
		for range tc.atOnce {
			<-entered
		}
		select {
		case <-entered:
			t.Errorf("more than %d large %T were handled at once", tc.atOnce, tc.req)
		case <-time.After(200 * time.Millisecond):
		}
		close(proceed)
		for _, c := range clients {
			c.receive(1)
		}
		senders.Wait()
	}
}

func TestIdleClientIsClosedButAnIdlePeerIsNot(t *testing.T) {
	s := startServer(t, answerEmpty, func(o *Options) { o.IdleTimeout = 500 * time.Millisecond })
	broker, err := Dial(t.Context(), Peer{Address: s.address, MaxResponseBytes: 1000})
	must(t, err)
	defer func() { must(t, broker.Close()) }()
	s.connect(t).awaitClose()
	_, err = broker.Request(t.Context(), &kmsg.MetadataRequest{Version: 12})
	must(t, err)
}

func TestConnectionsOfOneAddressAreBounded(t *testing.T) {
	s := startServer(t, answerEmpty, func(o *Options) { o.Limits.PerAddress, o.PeerListener = 1, "OTHER" })
	first := s.connect(t)
	first.send(encode(1, &kmsg.MetadataRequest{}))
	first.receive(1)
	s.connect(t).awaitClose()
}

func TestDialRefusesTheWrongBroker(t *testing.T) {
	s := startServer(t, func(context.Context, kmsg.Request) (Reply, error) {
		return Reply{Message: &kmsg.ApiVersionsResponse{ErrorCode: kerr.RebootstrapRequired.Code}}, nil
	})
	_, err := Dial(t.Context(), Peer{Address: s.address, NodeID: 2, MaxResponseBytes: 1000})
	if err == nil || !strings.Contains(err.Error(), "another broker answers") {
		t.Fatalf("got %v", err)
	}
}
