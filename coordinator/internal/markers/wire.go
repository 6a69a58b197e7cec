package markers

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/protocol/peer"
)

// requestVersion is the first that tells a marker of KIP-890 from an older one.
const requestVersion = 2

// endingTag carries Marker.Ending and then Write.LeaderEpochs. Its number is far
// above Kafka's own, and a broker that does not know it skips it.
const endingTag = 10_000

// FromRequest reads one marker of a WriteTxnMarkers request.
func FromRequest(m kmsg.WriteTxnMarkersRequestMarker) Write {
	w := Write{Marker: shard.Marker{
		ProducerID: m.ProducerID, ProducerEpoch: m.ProducerEpoch, CoordinatorEpoch: m.CoordinatorEpoch,
		Commit: m.Committed, V2: m.TransactionVersion >= txn.LevelV2,
	}}
	for _, topic := range m.Topics {
		w.Partitions = txn.AppendPartitions(w.Partitions, topic.Topic, topic.Partitions)
	}
	w.TopicIDs = txn.TopicIDs(&m.UnknownTags, len(w.Partitions))
	if r := (kbin.Reader{Src: txn.Tag(&m.UnknownTags, endingTag)}); len(r.Src) == 8+4*len(w.Partitions) {
		w.Marker.Ending = r.Int64()
		for range w.Partitions {
			w.LeaderEpochs = append(w.LeaderEpochs, r.Int32())
		}
	}
	return w
}

func (w Write) request() kmsg.WriteTxnMarkersRequestMarker {
	m := kmsg.NewWriteTxnMarkersRequestMarker()
	m.ProducerID, m.ProducerEpoch = w.Marker.ProducerID, w.Marker.ProducerEpoch
	m.CoordinatorEpoch, m.Committed = w.Marker.CoordinatorEpoch, w.Marker.Commit
	if w.Marker.V2 {
		m.TransactionVersion = txn.LevelV2
	}
	for topic, partitions := range txn.ByTopic(w.Partitions) {
		m.Topics = append(m.Topics, kmsg.WriteTxnMarkersRequestMarkerTopic{Topic: topic, Partitions: partitions})
	}
	txn.SetTopicIDs(&m.UnknownTags, w.TopicIDs)
	if w.LeaderEpochs != nil {
		field := kbin.AppendInt64(nil, w.Marker.Ending)
		for _, epoch := range w.LeaderEpochs {
			field = kbin.AppendInt32(field, epoch)
		}
		m.UnknownTags.Set(endingTag, field)
	}
	return m
}

// exchange relies on the peer answering in the order of the request.
func exchange(ctx context.Context, conn peer.Conn, writes []Write) ([][]error, error) {
	req := kmsg.NewPtrWriteTxnMarkersRequest()
	req.Version = requestVersion
	for _, w := range writes {
		req.Markers = append(req.Markers, w.request())
	}
	reply, err := conn.Request(ctx, req)
	if err != nil {
		return nil, err
	}
	resp, ok := reply.(*kmsg.WriteTxnMarkersResponse)
	if !ok || len(resp.Markers) != len(writes) {
		return nil, fmt.Errorf("the reply does not match the %d markers sent", len(writes))
	}
	answers := make([][]error, len(writes))
	for i, marker := range resp.Markers {
		for _, topic := range marker.Topics {
			for _, p := range topic.Partitions {
				answers[i] = append(answers[i], kerr.ErrorForCode(p.ErrorCode))
			}
		}
		if len(answers[i]) != len(writes[i].Partitions) {
			return nil, fmt.Errorf("the reply has %d of a marker's %d partitions", len(answers[i]), len(writes[i].Partitions))
		}
	}
	return answers, nil
}
