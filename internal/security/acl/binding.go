package acl

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// ClusterName is the name of the one resource of type cluster.
	ClusterName = "kafka-cluster"
	// Wildcard is the literal name that stands for all resources of a type, and the host that stands for all hosts.
	Wildcard = "*"
	everyone = "User:*"

	// textBytesMax is the most that replies before v2 can carry.
	textBytesMax = 1<<15 - 1

	literal  = kmsg.ACLResourcePatternTypeLiteral
	prefixed = kmsg.ACLResourcePatternTypePrefixed
	allow    = kmsg.ACLPermissionTypeAllow
	deny     = kmsg.ACLPermissionTypeDeny
	// lastOperation is TwoPhaseCommit.
	lastOperation kmsg.ACLOperation = 15
)

// A Binding is one ACL.
type Binding struct {
	Resource   kmsg.ACLResourceType
	Pattern    kmsg.ACLResourcePatternType
	Name       string
	Principal  string
	Host       string
	Operation  kmsg.ACLOperation
	Permission kmsg.ACLPermissionType
}

// Validate says why b cannot be stored.
func (b Binding) Validate() error {
	for _, text := range []string{b.Name, b.Principal, b.Host} {
		if len(text) > textBytesMax || !utf8.ValidString(text) {
			return fmt.Errorf("%.50q is not UTF-8 of at most %d bytes", text, textBytesMax)
		}
	}
	_, hostErr := parseHosts(b.Host)
	switch {
	case b.Resource < kmsg.ACLResourceTypeTopic || b.Resource > kmsg.ACLResourceTypeUser:
		return fmt.Errorf("an ACL cannot have the resource type %s", b.Resource)
	case b.Pattern != literal && b.Pattern != prefixed:
		return fmt.Errorf("an ACL's pattern type is LITERAL or PREFIXED, not %s", b.Pattern)
	case b.Operation < kmsg.ACLOperationAll || b.Operation > lastOperation:
		return fmt.Errorf("an ACL cannot have the operation %s", b.Operation)
	case b.Permission != allow && b.Permission != deny:
		return fmt.Errorf("an ACL's permission is ALLOW or DENY, not %s", b.Permission)
	case b.Name == "":
		return errors.New("the resource has no name")
	case b.Resource == kmsg.ACLResourceTypeCluster && b.Name != ClusterName:
		return fmt.Errorf("the cluster's resource is named %s, not %.200q", ClusterName, b.Name)
	case !strings.Contains(b.Principal, ":"):
		return fmt.Errorf("the principal %.200q lacks a type, as in User:alice", b.Principal)
	case b.Host == "":
		return errors.New("the host is empty: give an address, or * for all")
	case hostErr != nil && strings.Contains(b.Host, "/"):
		return fmt.Errorf("the host %.200q is no range of addresses, such as 10.0.0.0/8", b.Host)
	}
	return nil
}

// parseHosts reads an address or a range of them. A host's name matches nobody, as in Kafka.
func parseHosts(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}

// Key names b in the metadata. Equal bindings share it, so none is stored twice.
func (b Binding) Key() string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%d %d %d %d %x %x %x", b.Resource, b.Pattern, b.Operation, b.Permission, b.Name, b.Principal, b.Host))
	return hex.EncodeToString(hash[:16])
}

// Values is b as it is stored. The numbers are those of Kafka's protocol.
func (b Binding) Values() map[string]string {
	return map[string]string{
		"resource_type": number(b.Resource), "pattern_type": number(b.Pattern), "name": b.Name,
		"principal": b.Principal, "host": b.Host, "operation": number(b.Operation), "permission": number(b.Permission),
	}
}

// FromValues undoes Values.
func FromValues(values map[string]string) (Binding, error) {
	b := Binding{
		Resource: code[kmsg.ACLResourceType](values["resource_type"]), Pattern: code[kmsg.ACLResourcePatternType](values["pattern_type"]),
		Name: values["name"], Principal: values["principal"], Host: values["host"],
		Operation: code[kmsg.ACLOperation](values["operation"]), Permission: code[kmsg.ACLPermissionType](values["permission"]),
	}
	return b, b.Validate()
}

func number[Code ~int8](c Code) string { return strconv.Itoa(int(c)) }

// code returns 0, which is Kafka's UNKNOWN, for what is no number.
func code[Code ~int8](text string) Code {
	n, _ := strconv.ParseInt(text, 10, 8)
	return Code(n)
}

// compare puts the bindings of one resource together, and within those each principal's.
func (b *Binding) compare(other *Binding) int {
	if order := cmp.Or(cmp.Compare(b.Resource, other.Resource), cmp.Compare(b.Pattern, other.Pattern), strings.Compare(b.Name, other.Name)); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(b.Principal, other.Principal), strings.Compare(b.Host, other.Host),
		cmp.Compare(b.Operation, other.Operation), cmp.Compare(b.Permission, other.Permission))
}
