package etcdnode

import (
	"context"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
)

// outliveRemoval ends with an error the calls that reach a member as it is removed. etcd would
// panic when it looks for itself among the members, and the broker must go on.
func (m *member) outliveRemoval() []grpc.ServerOption {
	forgive := func(err *error) {
		if m.server.IsMemberExist(m.server.MemberID()) {
			return
		}
		if recover() != nil {
			*err = rpctypes.ErrGRPCStopped
		}
	}
	return []grpc.ServerOption{
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (_ any, err error) {
			defer forgive(&err)
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
			defer forgive(&err)
			return handle(service, stream)
		}),
	}
}
