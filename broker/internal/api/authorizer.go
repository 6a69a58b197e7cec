package api

import (
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sazava/coordinator/group"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/settings"
)

// An Authorizer follows the ACLs in the metadata.
type Authorizer struct {
	static *settings.Server
	// policy is nil if ACLs are off.
	policy  atomic.Pointer[acl.Policy]
	denials denials
	// applied belongs to the goroutine that calls Apply.
	applied metadata.Entries
}

// NewAuthorizer returns an Authorizer that needs an Apply before the broker serves.
func NewAuthorizer(static *settings.Server, log zerolog.Logger) *Authorizer {
	return &Authorizer{static: static, denials: denials{log: log.Sample(&zerolog.BurstSampler{Burst: denialsLoggedPerSecond, Period: time.Second})}}
}

// Apply fails on an ACL that it cannot read. That may be a denial, so it then lets nobody in.
func (a *Authorizer) Apply(image *metadata.Image) error {
	if !a.static.Authorizer {
		return nil
	}
	policy, entries := a.policy.Load(), image.Entries(metadata.ACLEntries)
	if policy == nil {
		policy = acl.NewPolicy(a.static.SuperUsers, a.static.AllowEveryoneIfNoACLFound)
	} else if entries == a.applied {
		return nil
	}
	policy, err := withChanges(policy, a.applied, entries)
	if err != nil {
		policy, entries = acl.NewPolicy(a.static.SuperUsers, false), metadata.Entries{}
	}
	a.applied = entries
	a.policy.Store(policy)
	return err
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

// Len returns how many ACLs are in force.
func (a *Authorizer) Len() int {
	if policy := a.policy.Load(); policy != nil {
		return policy.Len()
	}
	return 0
}

// ObserveLimit says so if the cluster has as many ACLs as it may.
func (a *Authorizer) ObserveLimit() string {
	if a.Len() >= aclsMax {
		return fmt.Sprintf("the cluster has %d ACLs", aclsMax)
	}
	return ""
}

func (a *Authorizer) accessOf(principal string, address netip.Addr) access {
	return access{a.policy.Load(), acl.Subject{Principal: principal, Address: address}, &a.denials}
}

// MemberMayDescribe judges a group's member between its requests.
func (a *Authorizer) MemberMayDescribe(client group.Client, topic string) bool {
	address, _ := netip.ParseAddr(strings.TrimPrefix(client.Host, "/"))
	return a.accessOf(client.Principal, address).has(acl.TopicDescribe, topic)
}

// Denials counts the operations that the ACLs have refused.
func (a *Authorizer) Denials() int64 { return a.denials.count.Load() }
