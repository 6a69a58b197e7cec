package broker

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"sazava/coordinator/group"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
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

// An authorizer follows the ACLs in the metadata.
type authorizer struct {
	// policy is nil if ACLs are off.
	policy  atomic.Pointer[acl.Policy]
	denials zerolog.Logger
	// applied belongs to the goroutine that calls apply.
	applied metadata.Entries
}

// applyACLs first runs before the broker serves.
func (b *Broker) applyACLs(image *metadata.Image) {
	if !b.static.Authorizer {
		return
	}
	a, entries := &b.authorizer, image.Entries(metadata.ACLEntries)
	policy := a.policy.Load()
	if policy == nil {
		a.denials = b.log.Sample(&zerolog.BurstSampler{Burst: denialsLoggedPerSecond, Period: time.Second})
		policy = acl.NewPolicy(b.static.SuperUsers, b.static.AllowEveryoneIfNoACLFound)
	} else if entries == a.applied {
		return
	}
	policy, err := withChanges(policy, a.applied, entries)
	if err != nil {
		// It may be a denial, so nobody is let in until the broker has stopped.
		b.fail(err)
		policy, entries = acl.NewPolicy(b.static.SuperUsers, false), metadata.Entries{}
	}
	a.applied = entries
	a.policy.Store(policy)
}

func withChanges(policy *acl.Policy, previous, current metadata.Entries) (*acl.Policy, error) {
	var added, removed []acl.Binding
	for before, after := range current.Changed(previous) {
		if before != nil {
			binding, _ := acl.FromValues(before.Values) // it was read when it came
			removed = append(removed, binding)
		}
		if after != nil {
			binding, err := acl.FromValues(after.Values)
			if err != nil {
				return nil, fmt.Errorf("the stored ACL %q cannot be read: %w", after.Name, err)
			}
			added = append(added, binding)
		}
	}
	return policy.With(added, removed), nil
}

// An access judges one caller by the ACLs as they stood when it was made.
type access struct {
	policy  *acl.Policy
	who     acl.Subject
	denials *zerolog.Logger
}

func (b *Broker) access(call *protocol.Call) access {
	return b.accessOf(call.Principal, call.RemoteAddr.Addr())
}

func (b *Broker) accessOf(principal string, address netip.Addr) access {
	return access{b.authorizer.policy.Load(), acl.Subject{Principal: principal, Address: address}, &b.authorizer.denials}
}

func (a access) allowed(resource kmsg.ACLResourceType, name string) acl.Operations {
	if a.policy == nil {
		return acl.Everything
	}
	return a.policy.Allowed(a.who, resource, name)
}

// has is for leaving out what the caller may not see, which is no denial.
func (a access) has(r right, name string) bool {
	return a.allowed(r.resource(), name).Has(r.operation())
}

func (a access) hasOnCluster(r right) bool { return a.has(r, acl.ClusterName) }

func (a access) checkCluster(r right) error { return a.check(r, acl.ClusterName) }

// check returns Kafka's error, and logs it, if the caller lacks a right.
func (a access) check(r right, name string) error {
	if a.has(r, name) {
		return nil
	}
	return a.deny(r, name)
}

func (a access) deny(r right, name string) error {
	if event := a.denials.Info(); event.Enabled() {
		event.Str("principal", a.who.Principal[:min(len(a.who.Principal), loggedTextMax)]).Stringer("host", a.who.Address).
			Stringer("operation", r.operation()).Stringer("resource", r.resource()).Str("name", name[:min(len(name), loggedTextMax)]).Msg("denied")
	}
	switch r.resource() {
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
	if asked && !a.hasOnCluster(clusterDescribe) {
		return 0
	}
	return a.operations(asked, kmsg.ACLResourceTypeCluster, acl.ClusterName)
}

// memberMayDescribe judges a group's member between its requests.
func (b *Broker) memberMayDescribe(client group.Client, topic string) bool {
	address, _ := netip.ParseAddr(strings.TrimPrefix(client.Host, "/"))
	return b.accessOf(client.Principal, address).has(topicDescribe, topic)
}
