package batch

import (
	"math/rand/v2"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// typical is 640 records of 100 bytes that compress to half.
func typical() []kmsg.Record {
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]kmsg.Record, 640)
	for i := range records {
		records[i] = kmsg.Record{OffsetDelta: int32(i), Value: make([]byte, 100)}
		for j := range records[i].Value {
			records[i].Value[j] = 'a' + byte(random.IntN(16))
		}
	}
	return records
}

func TestCheckDoesNotAllocate(t *testing.T) {
	for _, f := range framings {
		buf := f.send(typical())
		// The best of several runs, because under the race detector pools drop buffers at random.
		allocations := 1.0
		for run := 0; allocations > 0 && run < 200; run++ {
			allocations = testing.AllocsPerRun(1, func() {
				if _, err := Check(buf, defaultRules()); err != nil {
					t.Fatal(err)
				}
			})
		}
		if allocations != 0 {
			t.Errorf("%s: %v allocations a batch", f.name, allocations)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, f := range framings {
		b.Run(f.name, func(b *testing.B) {
			buf := f.send(typical())
			b.SetBytes(640 * 100)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Check(buf, defaultRules()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
