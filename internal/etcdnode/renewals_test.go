package etcdnode

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/lease/leasehttp"
	"google.golang.org/protobuf/proto"
)

func TestARenewalCountsThoughEtcdsHandlerDropsIt(t *testing.T) {
	t.Parallel()
	leader, followers := startTimelessVoters(t)
	granted, err := leader.Client().Grant(t.Context(), 1_000_000)
	check(t, err)
	isFresh := func(ctx context.Context) bool {
		answer, err := leader.Client().TimeToLive(ctx, granted.ID)
		return err == nil && answer.TTL >= granted.TTL-1
	}
	renewal, err := proto.Marshal(&pb.LeaseKeepAliveRequest{ID: int64(granted.ID)})
	check(t, err)
	send := func(to timeless) {
		renewAtOnce(to.server, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); !bytes.Equal(body, renewal) {
				t.Errorf("etcd's handler got %q", body)
			}
		})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, leasehttp.LeasePrefix, bytes.NewReader(renewal)))
	}
	eventually(t, "the lease ages, as a follower passes nothing on", func(ctx context.Context) bool {
		send(followers[0])
		return !isFresh(ctx)
	})
	eventually(t, "the leader renews the lease", func(ctx context.Context) bool {
		send(leader)
		return isFresh(ctx)
	})
}
