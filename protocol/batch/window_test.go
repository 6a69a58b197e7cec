package batch

import (
	"bytes"
	"testing"

	"sazava/protocol/batch/internal/codec"
)

// A producer that streams at a high level declares a window far wider than its batch.
func TestAWideZstdWindowIsTakenUpToWhatClientsRead(t *testing.T) {
	const windowAt, wide, tooWide = 5, (27 - 10) << 3, (28 - 10) << 3
	for _, reserve := range []bool{false, true} {
		work, limit := codec.Get(), codec.PooledBytes
		if reserve {
			limit = decompressedBytesMax
			if err := work.Reserve(limit); err != nil {
				t.Fatal(err)
			}
		}
		frame := []byte("\x28\xb5\x2f\xfd\x00\x00\x19\x00\x00abc") // one raw block, and no size
		for window, taken := range map[byte]bool{wide: true, tooWide: false} {
			frame[windowAt] = window
			if out, err := work.DecodeZstd(frame, limit); (err == nil) != taken || taken && !bytes.Equal(out, []byte("abc")) || frame[windowAt] != window {
				t.Errorf("window %#x, limit %d: %q, %v", window, limit, out, err)
			}
		}
		work.Release()
	}
}
