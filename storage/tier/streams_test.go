package tier

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"sazava/internal/settings"
)

// A countingBucket notes the size of each request, and how many are open.
type countingBucket struct {
	Bucket
	asked []int64
	open  int
}

func (b *countingBucket) Get(_ context.Context, _ string, _, size int64) (io.ReadCloser, error) {
	b.asked, b.open = append(b.asked, size), b.open+1
	return struct {
		io.Reader
		io.Closer
	}{strings.NewReader(strings.Repeat(".", int(size))), b}, nil
}

func (b *countingBucket) Close() error {
	b.open--
	return nil
}

func TestLastingStreamsAreFewAndEndWhenTheirReadersGo(t *testing.T) {
	t.Parallel()
	now, bucket := time.Now(), new(countingBucket)
	pool := &New(t.Context(), Options{
		Bucket: bucket, Now: func() time.Time { return now }, Settings: func() *settings.Tier { return &settings.Tier{Readers: 2} },
	}).cache.streams
	readTen := func(object string, position int64, open int, asked ...int64) {
		t.Helper()
		bucket.asked = nil
		s, err := pool.open(streamKey{object, position}, position+10, 30)
		if err == nil {
			_, err = io.CopyN(io.Discard, s, 10)
			pool.pause(s)
		}
		if err != nil || bucket.open != open || !slices.Equal(bucket.asked, asked) {
			t.Fatalf("%s at %d: %v, asked for %v with %d left open; want %v with %d", object, position, err, bucket.asked, bucket.open, asked, open)
		}
	}
	readTen("a", 0, 1, 30)
	readTen("a", 0, 1, 30) // Two would stand at the same byte.
	readTen("b", 0, 2, 30)
	readTen("c", 0, 2, 10)
	readTen("a", 10, 2)
	readTen("a", 20, 1)
	readTen("c", 10, 2, 20)
	now = now.Add(pauseMax)
	readTen("d", 0, 1, 30)
}
