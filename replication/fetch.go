package replication

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/replicatypes"
	"sazava/protocol/records"
	"sazava/replication/fetch"
)

// A Reader is what one connection keeps between its fetches.
type Reader fetch.Reader

// NewReader returns a Reader for a connection to the named listener.
func (m *Manager) NewReader(listener string) *Reader { return (*Reader)(m.server.NewReader(listener)) }

// Close frees the fetch session that the connection opened.
func (r *Reader) Close() { (*fetch.Reader)(r).Close() }

// Restrict holds the next fetches to access, which is nil to allow everything.
func (r *Reader) Restrict(access replicatypes.Access) { (*fetch.Reader)(r).Restrict(access) }

// Withhold answers a fetch with nothing, and keeps its session in step.
func (r *Reader) Withhold(req *kmsg.FetchRequest) *records.Fetched {
	return (*fetch.Reader)(r).Withhold(req)
}

// Refuse answers all of a fetch with err, and touches no session.
func (r *Reader) Refuse(req *kmsg.FetchRequest, err error) *records.Fetched {
	return (*fetch.Reader)(r).Refuse(req, err)
}

// Fetch serves a consumer or a follower, waiting as the request asks or until
// ctx ends. The caller has checked that a follower is who it says, and releases
// the result, which is valid until the reader's next Fetch.
func (m *Manager) Fetch(ctx context.Context, req *kmsg.FetchRequest, reader *Reader) *records.Fetched {
	return (*fetch.Reader)(reader).Fetch(ctx, req)
}
