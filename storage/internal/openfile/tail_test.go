package openfile

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"sazava/storage/vfs"
)

func TestAFileWithATailReadsAsOneWithout(t *testing.T) {
	for seed := range uint64(20) {
		random, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "log")
		const budget = 128 << 10
		cache := NewCache(vfs.OS{}, 8, budget)
		f, err := cache.File(path), os.WriteFile(path, nil, 0o600)
		var model []byte
		for step := 0; step < 300 && err == nil; step++ {
			switch random.IntN(12) {
			case 0:
				model = model[:len(model)-random.IntN(min(len(model), 3000)+1)]
				err = f.Truncate(int64(len(model)))
			case 1:
				err = f.Tend()
			default:
				added, mayWait := bytes.Repeat([]byte{byte(step)}, 1+random.IntN(1<<random.IntN(18))), random.IntN(5) > 0
				err = f.Append(added, int64(len(model)), mayWait)
				model = append(model, added...)
				if info, _ := os.Stat(path); !mayWait && info.Size() != int64(len(model)) {
					t.Fatalf("seed %d: an append that may not wait is not in the file", seed)
				}
			}
			got := make([]byte, random.IntN(min(len(model), 1<<random.IntN(19))+1))
			if err := f.Read(got, int64(len(model)-len(got))); err != nil || !bytes.HasSuffix(model, got) {
				t.Fatalf("seed %d, step %d: the last %d bytes are wrong: %v", seed, step, len(got), err)
			}
		}
		for range 2 {
			if err == nil {
				err = f.Tend()
			}
		}
		if stored, _ := os.ReadFile(path); err != nil || !bytes.Equal(stored, model) || cache.tails.free.Load() != budget {
			t.Fatalf("seed %d: at rest the file differs, or memory is held: %v", seed, err)
		}
		f.Retire()
	}
}
