package producers

import (
	"encoding/binary"
	"errors"
	"testing"

	"sazava/internal/logtypes"
	"sazava/protocol/batch"
)

func TestOnlyANewProducerIsRefusedAtTheLimit(t *testing.T) {
	const producerIDAt = 43
	s, idle := State{producers: map[int64]*producer{}}, &producer{transactionStart: none}
	for id := range int64(producersMax) {
		s.producers[id] = idle
	}
	for id, want := range map[uint64]error{7: nil, producersMax: logtypes.ErrTooManyProducers} {
		b := make(batch.Batch, batch.HeaderSize)
		binary.BigEndian.PutUint64(b[producerIDAt:], id)
		if _, err := s.Check(b, logtypes.AppendOptions{Origin: logtypes.Client}, 1); !errors.Is(err, want) {
			t.Errorf("producer %d: got %v, want %v", id, err, want)
		}
	}
}
