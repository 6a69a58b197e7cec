package acl

import (
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Filter selects bindings. A nil text, like an ANY, selects all.
type Filter struct {
	Resource   kmsg.ACLResourceType
	Pattern    kmsg.ACLResourcePatternType
	Name       *string
	Principal  *string
	Host       *string
	Operation  kmsg.ACLOperation
	Permission kmsg.ACLPermissionType
}

// Validate refuses a code that has no meaning.
func (f Filter) Validate() error {
	if f.Resource < kmsg.ACLResourceTypeAny || f.Resource > kmsg.ACLResourceTypeUser ||
		f.Pattern < kmsg.ACLResourcePatternTypeAny || f.Pattern > prefixed ||
		f.Operation < kmsg.ACLOperationAny || f.Operation > lastOperation ||
		f.Permission < kmsg.ACLPermissionTypeAny || f.Permission > allow {
		return errors.New("the filter has an unknown resource type, pattern type, operation or permission")
	}
	return nil
}

func (f Filter) selects(b *Binding) bool {
	return (f.Resource == kmsg.ACLResourceTypeAny || f.Resource == b.Resource) &&
		(f.Operation == kmsg.ACLOperationAny || f.Operation == b.Operation) &&
		(f.Permission == kmsg.ACLPermissionTypeAny || f.Permission == b.Permission) &&
		admits(f.Principal, b.Principal) && admits(f.Host, b.Host) && f.selectsPattern(b)
}

func (f Filter) selectsPattern(b *Binding) bool {
	switch {
	case f.Pattern != kmsg.ACLResourcePatternTypeMatch:
		return (f.Pattern == kmsg.ACLResourcePatternTypeAny || f.Pattern == b.Pattern) && admits(f.Name, b.Name)
	case b.Pattern == prefixed:
		return f.Name == nil || strings.HasPrefix(*f.Name, b.Name)
	default:
		return b.Name == Wildcard || admits(f.Name, b.Name)
	}
}

func admits(wanted *string, text string) bool { return wanted == nil || *wanted == text }

// Select returns the bindings that f selects, those of one resource together.
func (p *Policy) Select(f Filter) []Binding {
	var selected []Binding
	for _, r := range p.rules {
		if f.selects(&r.Binding) {
			selected = append(selected, r.Binding)
		}
	}
	return selected
}
