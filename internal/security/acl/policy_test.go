package acl

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	topic = kmsg.ACLResourceTypeTopic
	read  = kmsg.ACLOperationRead
	write = kmsg.ACLOperationWrite
)

// naive reads the rules one by one.
func naive(acls map[Binding]bool, open bool, who Subject, resource kmsg.ACLResourceType, name string, op kmsg.ACLOperation) bool {
	impliedBy := map[kmsg.ACLOperation][]kmsg.ACLOperation{
		kmsg.ACLOperationDescribe:        {read, write, kmsg.ACLOperationDelete, kmsg.ACLOperationAlter},
		kmsg.ACLOperationDescribeConfigs: {kmsg.ACLOperationAlterConfigs},
	}
	var covered, allowed, denied bool
	for b := range acls {
		if b.Resource != resource || !covers(b, name) {
			continue
		}
		covered = true
		if (b.Principal == who.Principal || b.Principal == "User:*") && (b.Host == "*" || b.Host == who.Address.String()) {
			named := b.Operation == op || b.Operation == kmsg.ACLOperationAll
			denied = denied || b.Permission == deny && named
			allowed = allowed || b.Permission == allow && (named || slices.Contains(impliedBy[op], b.Operation))
		}
	}
	return who.Principal == "User:root" || !covered && open || allowed && !denied
}

func covers(b Binding, name string) bool {
	if b.Pattern == prefixed {
		return strings.HasPrefix(name, b.Name)
	}
	return b.Name == name || b.Name == "*"
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func names() []string {
	return []string{"*", "a", "b", "aa", "ab", "ba", "aab", "aba", "abb", "abab", "*a"}
}

func randomBindings(r *rand.Rand, most int) (all []Binding) {
	for range r.IntN(most + 1) {
		all = append(all, Binding{
			Resource: pick(r, topic, topic, kmsg.ACLResourceTypeGroup), Pattern: pick(r, literal, prefixed), Name: pick(r, names()...),
			Principal: pick(r, "User:ann", "User:anna", "User:*", "Group:ann"), Host: pick(r, "*", "*", "10.0.0.1", "::1", "somewhere"),
			Operation: kmsg.ACLOperationAll + kmsg.ACLOperation(r.IntN(10)), Permission: pick(r, allow, allow, deny),
		})
	}
	return all
}

func TestPolicyAgreesWithANaiveReading(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		open := seed%2 == 0
		policy, acls := NewPolicy([]string{"User:root"}, open), map[Binding]bool{}
		for range 3 {
			added, removed := randomBindings(r, 15), randomBindings(r, 2)
			held := policy.Select(everything())
			removed = append(removed, held[:r.IntN(len(held)/2+1)]...)
			added = append(added, held[r.IntN(len(held)+1):]...)
			maps.DeleteFunc(acls, func(b Binding, _ bool) bool { return slices.Contains(removed, b) })
			for _, b := range added {
				acls[b] = true
			}
			if policy = policy.With(added, removed); policy.Len() != len(acls) {
				t.Fatalf("seed %d: %d ACLs, want %d", seed, policy.Len(), len(acls))
			}
			who := Subject{pick(r, "User:ann", "User:ann", "User:anna", "User:bob", "User:root"), netip.MustParseAddr(pick(r, "10.0.0.1", "10.0.0.2", "::1"))}
			if err := compare(policy, acls, open, who, pick(r, topic, topic, kmsg.ACLResourceTypeGroup)); err != nil {
				t.Fatalf("seed %d: %v under %v", seed, err, acls)
			}
		}
	}
}

func compare(policy *Policy, acls map[Binding]bool, open bool, who Subject, resource kmsg.ACLResourceType) error {
	for op := read; op <= kmsg.ACLOperationIdempotentWrite; op++ {
		some := false
		for _, stem := range append(names(), "") {
			for _, name := range []string{stem, stem + "z"} {
				want := naive(acls, open, who, resource, name, op)
				if some = some || want; policy.Allowed(who, resource, name).Has(op) != want {
					return fmt.Errorf("%v, %s on %s %q: want %v", who, op, resource, name, want)
				}
			}
		}
		if policy.AllowedOnSome(who, resource, op) != some {
			return fmt.Errorf("%v, %s on some %s: want %v", who, op, resource, some)
		}
	}
	return nil
}

func everything() Filter {
	return Filter{Resource: kmsg.ACLResourceTypeAny, Pattern: kmsg.ACLResourcePatternTypeAny, Operation: kmsg.ACLOperationAny, Permission: kmsg.ACLPermissionTypeAny}
}

func TestMatchSelectsTheACLsThatCoverAName(t *testing.T) {
	policy := NewPolicy(nil, false).With(randomBindings(rand.New(rand.NewPCG(1, 0)), 500), nil)
	for _, name := range names() {
		filter := everything()
		filter.Pattern, filter.Name = kmsg.ACLResourcePatternTypeMatch, &name
		want := slices.DeleteFunc(policy.Select(everything()), func(b Binding) bool { return !covers(b, name) })
		if got := policy.Select(filter); len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", name, got, want)
		}
	}
}

func TestHostsAreAddressesOrRanges(t *testing.T) {
	for _, c := range []struct {
		host, address string
		want          bool
	}{
		{"0:0:0:0:0:0:0:1", "::1", true}, {"::ffff:10.0.0.1", "10.0.0.1", true}, {"fe80::1", "fe80::1%eth0", true},
		{"10.1.0.0/16", "10.1.2.3", true}, {"10.1.0.0/16", "10.2.0.1", false}, {"localhost", "127.0.0.1", false},
	} {
		policy := NewPolicy(nil, false).With([]Binding{{topic, literal, "t", "User:a", c.host, read, allow}}, nil)
		if got := policy.Allowed(Subject{"User:a", netip.MustParseAddr(c.address)}, topic, "t").Has(read); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestBindingsAreStoredWholeUnderDistinctKeys(t *testing.T) {
	byKey := map[string]Binding{}
	for _, b := range randomBindings(rand.New(rand.NewPCG(1, 0)), 500) {
		if got, err := FromValues(b.Values()); got != b || err != nil {
			t.Fatalf("%v came back as %v, %v", b, got, err)
		}
		if other, taken := byKey[b.Key()]; taken && other != b {
			t.Fatalf("%v and %v share a key", b, other)
		}
		byKey[b.Key()] = b
	}
	if _, err := FromValues(map[string]string{"name": "t"}); err == nil {
		t.Error("half an ACL was read")
	}
}

func crowdedPolicy() (*Policy, Subject) {
	var all []Binding
	for i := range 10_000 {
		all = append(all, Binding{topic, []kmsg.ACLResourcePatternType{literal, prefixed}[i%2], fmt.Sprint("team-", i/10), fmt.Sprint("User:", i), "*", write, allow})
	}
	return NewPolicy(nil, false).With(all, nil), Subject{"User:5001", netip.MustParseAddr("10.0.0.1")}
}

func TestADecisionAllocatesNothing(t *testing.T) {
	policy, who := crowdedPolicy()
	if allocations := testing.AllocsPerRun(10, func() { policy.Allowed(who, topic, "team-500-orders") }); allocations != 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func BenchmarkDecisionAmong10000(b *testing.B) {
	policy, who := crowdedPolicy()
	for b.Loop() {
		policy.Allowed(who, topic, "team-500-orders")
	}
}
