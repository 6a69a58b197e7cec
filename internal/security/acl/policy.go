package acl

import (
	"net/netip"
	"slices"
	"sort"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Subject is who asks, and from where.
type Subject struct {
	Principal string
	Address   netip.Addr
}

// A Policy is a set of ACLs, with the settings that bear on them.
type Policy struct {
	superUsers []string
	// openByDefault opens the resources that no ACL covers to everyone.
	openByDefault bool
	// rules are in the order of Binding.compare, which is the index.
	rules []*rule
}

type rule struct {
	Binding
	hosts netip.Prefix
}

func (r *rule) admits(address netip.Addr) bool {
	return r.Host == Wildcard || r.hosts.Contains(address.WithZone(""))
}

// NewPolicy returns a policy with no ACLs.
func NewPolicy(superUsers []string, openByDefault bool) *Policy {
	return &Policy{superUsers: superUsers, openByDefault: openByDefault}
}

// Len returns the number of ACLs.
func (p *Policy) Len() int { return len(p.rules) }

// With returns p without the ACLs in removed, and then with those in added.
func (p *Policy) With(added, removed []Binding) *Policy {
	kept := slices.Clone(p.rules)
	for i := range removed {
		if at, found := search(p.rules, &removed[i]); found {
			kept[at] = nil
		}
	}
	kept = slices.DeleteFunc(kept, func(r *rule) bool { return r == nil })

	next := &Policy{p.superUsers, p.openByDefault, make([]*rule, 0, len(kept)+len(added))}
	for _, b := range slices.Compact(slices.SortedFunc(slices.Values(added), func(a, b Binding) int { return a.compare(&b) })) {
		if at, found := search(kept, &b); !found {
			hosts, _ := parseHosts(b.Host)
			next.rules, kept = append(append(next.rules, kept[:at]...), &rule{b, hosts}), kept[at:]
		}
	}
	next.rules = append(next.rules, kept...)
	return next
}

func search(rules []*rule, b *Binding) (int, bool) {
	return sort.Find(len(rules), func(i int) int { return b.compare(&rules[i].Binding) })
}

// from returns the rules that do not sort before b.
func (p *Policy) from(b Binding) []*rule {
	at, _ := search(p.rules, &b)
	return p.rules[at:]
}

// A verdict sums up the ACLs that cover one resource.
type verdict struct {
	covered         bool
	allowed, denied Operations
}

// Allowed returns what who may do to a resource.
func (p *Policy) Allowed(who Subject, resource kmsg.ACLResourceType, name string) Operations {
	if slices.Contains(p.superUsers, who.Principal) {
		return Everything
	}
	var v verdict
	p.weigh(&v, who, Binding{Resource: resource, Pattern: literal, Name: name})
	p.weigh(&v, who, Binding{Resource: resource, Pattern: literal, Name: Wildcard})
	for name != "" {
		p.weigh(&v, who, Binding{Resource: resource, Pattern: prefixed, Name: name})
		name = p.shorterPrefix(resource, name)
	}
	if !v.covered && p.openByDefault {
		return Everything
	}
	return v.allowed &^ v.denied
}

// shorterPrefix cuts name to the longest that may have prefixed ACLs. Any that has
// sorts before name, and so also starts the last name that does.
func (p *Policy) shorterPrefix(resource kmsg.ACLResourceType, name string) string {
	at, _ := search(p.rules, &Binding{Resource: resource, Pattern: prefixed, Name: name})
	if at == 0 || p.rules[at-1].Resource != resource || p.rules[at-1].Pattern != prefixed {
		return ""
	}
	before, shared := p.rules[at-1].Name, 0
	for shared < min(len(before), len(name)-1) && before[shared] == name[shared] {
		shared++
	}
	return name[:shared]
}

// weigh adds to v the ACLs that have the resource type, pattern type and name of on.
func (p *Policy) weigh(v *verdict, who Subject, on Binding) {
	same := func(r *rule) bool { return r.Resource == on.Resource && r.Pattern == on.Pattern && r.Name == on.Name }
	if rest := p.from(on); len(rest) == 0 || !same(rest[0]) {
		return
	}
	v.covered = true
	for _, on.Principal = range [...]string{who.Principal, everyone} {
		for _, r := range p.from(on) {
			if !same(r) || r.Principal != on.Principal {
				break
			}
			switch {
			case !r.admits(who.Address):
			case r.Permission == deny:
				v.denied |= r.operations()
			default:
				v.allowed |= r.operations()
			}
		}
	}
}

// AllowedOnSome reports whether there could be a resource of the type to which who may do op.
// Unlike Allowed, it may read all ACLs of that type.
func (p *Policy) AllowedOnSome(who Subject, resource kmsg.ACLResourceType, op kmsg.ACLOperation) bool {
	// No ACL is expected to name this, so it stands for all that only a wildcard or a prefix covers.
	const unnamed = "\x00"
	if p.Allowed(who, resource, unnamed).Has(op) {
		return true
	}
	for _, r := range p.from(Binding{Resource: resource}) {
		if r.Resource != resource {
			break
		}
		if r.Permission == deny || r.Principal != who.Principal && r.Principal != everyone || !r.operations().Has(op) {
			continue
		}
		name := r.Name
		if r.Pattern == prefixed {
			name += unnamed
		}
		if p.Allowed(who, resource, name).Has(op) {
			return true
		}
	}
	return false
}
