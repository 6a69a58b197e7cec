//go:build !race

package broker

import (
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Under the race detector pools drop what they are given, so make test runs this apart.
func TestSteadyProduceAndFetchAllocateNothing(t *testing.T) {
	b := startBroker(t, "http.listener=127.0.0.1:0")
	id := createTopic(t, b, "steady", 1)
	conn, err := net.Dial("tcp", b.Addr())
	must(t, err)
	defer conn.Close()

	reply := make([]byte, 1<<20)
	exchange := func(frame []byte) []byte {
		_, err := conn.Write(frame)
		must(t, err)
		_, err = io.ReadFull(conn, reply[:4])
		must(t, err)
		body := reply[:binary.BigEndian.Uint32(reply)]
		_, err = io.ReadFull(conn, body)
		must(t, err)
		return body[5:]
	}
	write := kmsg.NewRequestFormatter().AppendRequest(nil, produceTo(12, "steady", id, batchOf(nil, "value")), 1)
	fetch := fetchFromStart(17, "steady", id)
	fetch.MaxBytes = 64 << 10
	read := kmsg.NewRequestFormatter().AppendRequest(nil, fetch, 2)

	// The mean is rounded down, which forgives what runs in the background.
	var last []byte
	allocations := testing.AllocsPerRun(5000, func() {
		exchange(write)
		last = exchange(read)
	})
	fetched := kmsg.FetchResponse{Version: fetch.Version}
	must(t, fetched.ReadFrom(last))
	if got := fetched.Topics[0].Partitions[0]; allocations > 0 || got.HighWatermark != 5001 || len(got.RecordBatches) == 0 {
		t.Fatalf("%v allocations for each pair, with the watermark at %d", allocations, got.HighWatermark)
	}
}
