package etcdnode

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/lease/leasehttp"
	"google.golang.org/protobuf/proto"
)

// renewalBytesMax is far more than a lease's id takes.
const renewalBytesMax = 1 << 10

// renewAtOnce counts a renewal that another member passes on as soon as it arrives.
// etcd's own handler first waits for the leader to apply all that is committed, and drops
// the renewal after a second, so a burst of writes or a slow disk would end live sessions.
// That handler still gives the answer.
func renewAtOnce(server *etcdserver.EtcdServer, peers http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != leasehttp.LeasePrefix || r.Method != http.MethodPost {
			peers.ServeHTTP(w, r)
			return
		}
		var renewal pb.LeaseKeepAliveRequest
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, renewalBytesMax))
		if err != nil || proto.Unmarshal(body, &renewal) != nil {
			http.Error(w, "the body is not a lease's renewal", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))

		// With a context that has ended, a member that does not lead passes nothing on, so no renewal goes in circles.
		ended, cancel := context.WithCancel(r.Context())
		cancel()
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() { _, _ = server.LeaseRenew(ended, lease.LeaseID(renewal.ID)) })
		peers.ServeHTTP(w, r)
	})
}
