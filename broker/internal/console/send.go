package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/registry/serde"
)

type sendOrder struct {
	Topic string `json:"topic"`
	// Partition is "" to go by the key, as Kafka's producers do.
	Partition string `json:"partition"`
	// Key and Value may be null.
	Key     *string     `json:"key"`
	Value   *string     `json:"value"`
	Headers [][2]string `json:"headers"`
	// Encode names the parts that are JSON for the latest schema of their subject.
	Encode []serde.Part `json:"encode"`
}

type sent struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

func (s *session) send(ctx context.Context, order sendOrder) (sent, error) {
	topic, err := s.describeTopic(ctx, order.Topic)
	if err != nil {
		return sent{}, err
	}
	r := &kgo.Record{Topic: order.Topic}
	options := append(slices.Clip(s.client.Opts()), kgo.ProducerLinger(0), kgo.RecordRetries(2), kgo.DisableIdempotentWrite(), kgo.ProducerBatchMaxBytes(4<<20))
	if order.Partition != "" {
		p, err := partitionOf(topic, order.Partition)
		if err != nil {
			return sent{}, err
		}
		r.Partition, options = p.Partition, append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	if r.Key, err = s.encode(ctx, order, serde.Key, order.Key); err != nil {
		return sent{}, err
	}
	if r.Value, err = s.encode(ctx, order, serde.Value, order.Value); err != nil {
		return sent{}, err
	}
	for _, h := range order.Headers {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h[0], Value: []byte(h[1])})
	}
	producer, err := kgo.NewClient(options...)
	if err != nil {
		return sent{}, err
	}
	defer producer.Close()
	err = producer.ProduceSync(ctx, r).FirstErr()
	return sent{r.Partition, r.Offset}, err
}

func (s *session) encode(ctx context.Context, order sendOrder, part serde.Part, text *string) ([]byte, error) {
	if text == nil {
		return nil, nil
	} else if !slices.Contains(order.Encode, part) {
		return []byte(*text), nil
	}
	encode, err := s.serde.Encoder(ctx, serde.Choice{Subject: part.Subject(order.Topic)})
	if err != nil {
		return nil, ofRegistry(err)
	}
	encoded, err := encode([]byte(*text))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the %s: %w", part, err)
	}
	return encoded, nil
}
