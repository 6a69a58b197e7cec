package api

import (
	"context"
	"net/netip"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/extension"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/registry"
)

// answerForRegistry serves a client under its own ACLs. Only a broker may read the whole log, or write in another's name.
func (s *Server) answerForRegistry(ctx context.Context, call *protocol.Call, q extension.Question) (a extension.Answer, err error) {
	switch {
	case s.Registry == nil:
	case q.Registry != nil:
		a.Registry = new(extension.RegistryReply)
		a.Registry.Status, a.Registry.Body = s.Registry.Serve(ctx, registry.Call{
			Method: q.Registry.Method, Target: q.Registry.Target, Body: q.Registry.Body, Principal: call.Principal, Address: call.RemoteAddr.Addr(),
		})
	case !s.fromBroker(call):
		s.reportUnproven(call, kmsg.DescribeCluster)
		err = kafkaerr.New(kerr.ClusterAuthorizationFailed, "only a registered broker may ask that")
	default:
		if err = s.access(call).checkCluster(acl.ClusterAction); err == nil {
			a.RegistryPeer = s.Registry.Answer(ctx, q.RegistryPeer)
		}
	}
	return a, err
}

// ForRegistry judges a caller of the schema registry.
func (a *Authorizer) ForRegistry(principal string, address netip.Addr) registry.Access {
	return registryAccess{a.accessOf(principal, address)}
}

type registryAccess struct{ access }

func (a registryAccess) Has(r acl.Right, name string) bool    { return a.has(r, name) }
func (a registryAccess) Check(r acl.Right, name string) error { return a.check(r, name) }
