package etcdnode

import (
	"io"
	"net/http"
	"sync"

	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
)

// A snapshotPoster is done with a snapshot when it returns. After an early refusal the
// transport alone would go on reading it, while etcd closes it.
type snapshotPoster struct{ http.RoundTripper }

func (p snapshotPoster) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Path != rafthttp.RaftSnapshotPrefix {
		return p.RoundTripper.RoundTrip(req)
	}
	body := &lentBody{from: req.Body}
	defer body.Close()
	req = req.Clone(req.Context())
	req.Body = body
	return p.RoundTripper.RoundTrip(req)
}

// A lentBody reads until it is closed, and leaves the closing of from to its owner.
type lentBody struct {
	mu   sync.Mutex
	from io.Reader
}

func (b *lentBody) Read(into []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.from == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.from.Read(into)
}

func (b *lentBody) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.from = nil
	return nil
}
