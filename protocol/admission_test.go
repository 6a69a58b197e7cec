package protocol

import (
	"net/netip"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestClientsAtTheLimitDoNotLockBrokersOut(t *testing.T) {
	for name, limit := range map[string]func(*Options){
		"in all":     func(o *Options) { o.Limits.Connections = 1 },
		"by address": func(o *Options) { o.Limits.PerAddress = 1 },
		"overridden": func(o *Options) {
			o.Limits.ByAddress = map[netip.Addr]int{netip.MustParseAddr("127.0.0.1"): 1}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, answerEmpty, limit)
			dialAsBroker := func() {
				broker, err := Dial(t.Context(), Peer{Address: s.address, MaxResponseBytes: 1000})
				must(t, err)
				t.Cleanup(func() { _ = broker.Close() })
			}
			dialAsBroker()
			first := s.connect(t)
			first.send(encode(1, &kmsg.MetadataRequest{}))
			first.receive(1)
			second := s.connect(t)
			second.send(encode(1, &kmsg.MetadataRequest{}))
			second.awaitClose()
			dialAsBroker()
		})
	}
}

func TestASilentCrowdEndsItsOwnOldestProbation(t *testing.T) {
	a := newAdmission(Options{})
	ended := make(chan int, probationsMax+1)
	for i := range probationsMax + 1 {
		defer a.enter(netip.IPv6Loopback(), true, func(error) { ended <- i }, func() {}).leave()
	}
	if first := <-ended; first != 0 || len(ended) > 0 {
		t.Fatalf("probation %d ended first, and %d more", first, len(ended))
	}
}
