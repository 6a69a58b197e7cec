package frame

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/spec"
)

func TestBudgetsShrinkWithTheMemoryLimit(t *testing.T) {
	const heapBytes = 99 << 20 // that of a container of 256 MiB
	b := NewBuffers(Limits{ProduceBytesMax: hugeProduceBudget, HeapBytes: heapBytes})
	total := b.readBuffers.mappedGoal
	for _, budget := range []*budget{b.modest, b.ordinaryProduce, b.hugeProduce, b.client, b.peer} {
		total += available(budget)
	}
	if total > heapBytes {
		t.Errorf("requests may take %d MiB", total>>20)
	}
	if share := b.work.shareOf(spec.API{Records: true}, peerItemsMax, true); !share.budget.tryTake(share.size) {
		t.Error("a follower's largest request would wait for ever")
	}
	if _, err := b.borrow(t.Context(), kmsg.Produce, 50<<20, false); !errors.Is(err, ErrBad) || b.Refusals.Observe(time.Now()) == "" {
		t.Errorf("a request larger than its budget: %v", err)
	}
}

func TestTheLargestRequestsFitUnderAnyLimit(t *testing.T) {
	const chosenMax = 50 << 20
	b := NewBuffers(Limits{ProduceBytesMax: chosenMax, Chosen: true, HeapBytes: 1 << 20})
	for key, sizes := range map[kmsg.Key][]int{kmsg.Produce: {readBufferBytes, ordinaryProduceBytesMax, chosenMax}, kmsg.Metadata: {otherBytesMax}, kmsg.SyncGroup: {otherBytesMax, chosenMax}} {
		for _, size := range sizes {
			if size > b.sizeMax(key) {
				t.Errorf("%s of %d bytes is over the limit", key.Name(), size)
			}
			l, err := b.borrow(t.Context(), key, size, false)
			if err != nil {
				t.Fatal(err)
			}
			b.repay(l)
		}
	}
}
