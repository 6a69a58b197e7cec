package frame

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/spec"
)

// everyVersion leaves out the APIs, none of them served, whose layout cannot be learnt.
func everyVersion() map[int16]spec.API {
	versions := map[int16]spec.API{}
	for key := range int16(kmsg.MaxKey + 1) {
		if req := kmsg.RequestForKey(key); req != nil {
			versions[key] = spec.API{Max: req.MaxVersion()}
		}
	}
	for _, key := range []kmsg.Key{kmsg.UpdateRaftVoter, kmsg.BrokerHeartbeat, kmsg.StreamsGroupTopologyDescriptionUpdate, kmsg.FetchSnapshot} {
		delete(versions, key.Int16())
	}
	return versions
}

func encode(req kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, req, 7)[sizeBytes:]
}

func steadyRequests() (requests []kmsg.Request) {
	for version := int16(3); version <= 13; version++ {
		req := &kmsg.ProduceRequest{Version: version, Acks: -1, TimeoutMillis: 5, Topics: []kmsg.ProduceRequestTopic{
			{Topic: "a", TopicID: [16]byte{1}, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: 1, Records: []byte("one")}, {Partition: 2, Records: []byte("two")}}},
			{Topic: "b", TopicID: [16]byte{2}, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: 3, Records: []byte("three")}}},
		}}
		if version%2 == 0 {
			req.TransactionID = new("writer")
		}
		requests = append(requests, req)
	}
	for version := int16(12); version <= 18; version++ {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.LastFetchedEpoch, p.LogStartOffset, p.PartitionMaxBytes = 1, 2, 3, 4, 5, 6
		req := kmsg.NewPtrFetchRequest()
		req.Version, req.MaxWaitMillis, req.MinBytes, req.MaxBytes, req.IsolationLevel, req.SessionID, req.SessionEpoch, req.Rack = version, 7, 8, 9, 1, 10, 11, "rack"
		req.Topics = []kmsg.FetchRequestTopic{{Topic: "a", TopicID: [16]byte{1}, Partitions: []kmsg.FetchRequestTopicPartition{p, p}}}
		if version == 13 {
			req.ReplicaID = 2
		} else if version%2 == 1 {
			req.ReplicaState.ID, req.ReplicaState.Epoch = 2, 12
		}
		requests = append(requests, req)
	}
	return requests
}

func TestASteadyRequestIsDecodedWithoutAllocating(t *testing.T) {
	d := Decoder{APIs: everyVersion(), Buffers: NewBuffers(Limits{ProduceBytesMax: 1})}
	for _, sent := range steadyRequests() {
		frame := encode(sent)
		var got Request
		var err error
		allocations := testing.AllocsPerRun(10, func() { got, err = d.Decode(t.Context(), frame) })
		if err != nil || allocations > 0 || !bytes.Equal(encode(got.Body), frame) {
			t.Errorf("%T v%d: %v allocations, %v, %+v", sent, sent.GetVersion(), allocations, err, got.Body)
		}
	}
}

// FuzzDecode decodes two frames in turn, since the second reuses the first's memory.
func FuzzDecode(f *testing.F) {
	versions, steadies := everyVersion(), steadyRequests()
	for i, req := range steadies {
		f.Add(encode(steadies[(i+5)%len(steadies)]), encode(req))
	}
	for key, served := range versions {
		req := kmsg.RequestForKey(key)
		req.SetVersion(served.Max)
		f.Add([]byte{}, encode(req))
	}
	buffers := NewBuffers(Limits{ProduceBytesMax: 1})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		d := Decoder{APIs: versions, Buffers: buffers}
		defer d.Release()
		for _, frame := range [][]byte{first, second} {
			got, err := d.Decode(t.Context(), frame)
			if err != nil && !errors.Is(err, ErrBad) {
				t.Fatalf("%v is not marked as the client's fault", err)
			}
			if got.Body == &d.steady.produce || got.Body == &d.steady.fetch {
				checkAgainstKmsg(t, frame, got.Body)
			} else if decoded := decodedItems(reflect.ValueOf(got.Body)); err == nil && got.Items < decoded {
				t.Fatalf("counted %d items, and kmsg decoded %d", got.Items, decoded)
			}
			d.Forget()
		}
	})
}

func checkAgainstKmsg(t *testing.T, frame []byte, got kmsg.Request) {
	r := fields{}
	r.Src = frame[8:]
	r.Span(max(0, int(r.Int16())))
	if got.IsFlexible() {
		kmsg.SkipTags(&r.Reader)
	}
	want := kmsg.RequestForKey(got.Key())
	want.SetVersion(got.GetVersion())
	if err := want.ReadFrom(r.Src); err != nil || !bytes.Equal(got.AppendTo(nil), want.AppendTo(nil)) {
		t.Fatalf("decoded %+v, and kmsg %+v (%v)", got, want, err)
	}
}

// FuzzFetchReply holds whatever the steady decoder takes to kmsg's reading of it.
func FuzzFetchReply(f *testing.F) {
	p := kmsg.NewFetchResponseTopicPartition()
	p.Partition, p.HighWatermark, p.LastStableOffset, p.LogStartOffset, p.RecordBatches = 1, 4, 3, 2, []byte("batches")
	usual := (&kmsg.FetchResponse{Version: 17, SessionID: 5, Topics: []kmsg.FetchResponseTopic{
		{TopicID: [16]byte{1}, Partitions: []kmsg.FetchResponseTopicPartition{p, p}},
	}}).AppendTo(nil)
	var reply FetchReply
	if reply.Decode(17, usual) == nil || testing.AllocsPerRun(10, func() { reply.Decode(17, usual) }) > 0 {
		f.Fatal("a usual reply is declined, or allocates")
	}
	f.Add(usual)
	f.Fuzz(func(t *testing.T, body []byte) {
		if got, want := reply.Decode(17, body), (kmsg.FetchResponse{Version: 17}); got != nil {
			if err := want.ReadFrom(body); err != nil || !bytes.Equal(got.AppendTo(nil), want.AppendTo(nil)) {
				t.Errorf("got %+v, want %+v: %v", got, want, err)
			}
		}
	})
}
