package api

import (
	"math"
	"sync/atomic"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/acl"
	"sazava/protocol"
)

const (
	denialsLoggedPerSecond = 10
	// loggedTextMax keeps a client's long names out of the log.
	loggedTextMax = 300
	// operationsOmitted stands in a reply for authorized operations that were not asked for.
	operationsOmitted = math.MinInt32
)

type denials struct {
	log   zerolog.Logger
	count atomic.Int64
}

// An access judges one caller by the ACLs as they stood when it was made.
type access struct {
	policy  *acl.Policy
	who     acl.Subject
	denials *denials
}

func (s *Server) access(call *protocol.Call) access {
	return s.Authorizer.accessOf(call.Principal, call.RemoteAddr.Addr())
}

func (a access) allowed(resource kmsg.ACLResourceType, name string) acl.Operations {
	if a.policy == nil {
		return acl.Everything
	}
	return a.policy.Allowed(a.who, resource, name)
}

// has is for leaving out what the caller may not see, which is no denial.
func (a access) has(r acl.Right, name string) bool {
	return a.allowed(r.Resource(), name).Has(r.Operation())
}

func (a access) hasOnCluster(r acl.Right) bool { return a.has(r, acl.ClusterName) }

func (a access) checkCluster(r acl.Right) error { return a.check(r, acl.ClusterName) }

// check returns Kafka's error, and logs it, if the caller lacks a right.
func (a access) check(r acl.Right, name string) error {
	if a.has(r, name) {
		return nil
	}
	return a.deny(r, name)
}

func (a access) deny(r acl.Right, name string) error {
	a.denials.count.Add(1)
	if event := a.denials.log.Info(); event.Enabled() {
		event.Str("principal", a.who.Principal[:min(len(a.who.Principal), loggedTextMax)]).Stringer("host", a.who.Address).
			Stringer("operation", r.Operation()).Stringer("resource", r.Resource()).Str("name", name[:min(len(name), loggedTextMax)]).Msg("denied")
	}
	switch r.Resource() {
	case kmsg.ACLResourceTypeTopic:
		return kerr.TopicAuthorizationFailed
	case kmsg.ACLResourceTypeGroup:
		return kerr.GroupAuthorizationFailed
	case kmsg.ACLResourceTypeTransactionalId:
		return kerr.TransactionalIDAuthorizationFailed
	default:
		return kerr.ClusterAuthorizationFailed
	}
}

// operations returns a reply's authorized operations.
func (a access) operations(asked bool, resource kmsg.ACLResourceType, name string) int32 {
	if !asked {
		return operationsOmitted
	}
	return int32(a.allowed(resource, name).Of(resource))
}

func (a access) clusterOperations(asked bool) int32 {
	if asked && !a.hasOnCluster(acl.ClusterDescribe) {
		return 0
	}
	return a.operations(asked, kmsg.ACLResourceTypeCluster, acl.ClusterName)
}
