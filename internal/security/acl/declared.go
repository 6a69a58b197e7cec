package acl

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ParseDeclared reads ACLs as settings give them, one a line or with ";" between:
//
//	allow User:alice read,write topic orders
//	deny User:* all group shop-* from 10.0.0.0/8
//	allow User:CN=ops,O=Example Inc alter cluster
func ParseDeclared(text string) ([]Binding, error) {
	var all []Binding
	for _, entry := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		bindings, err := parseEntry(entry)
		if err != nil {
			return nil, fmt.Errorf("%.200q: %w", entry, err)
		}
		all = append(all, bindings...)
	}
	return all, nil
}

func parseEntry(entry string) ([]Binding, error) {
	// Only a distinguished name has spaces, so that a slip cannot become part of a principal.
	form := regexp.MustCompile(`(?i)^(allow|deny)\s+(\w+:(?:\S+|\w+=.+?))\s+([\w-]+(?:,\s*[\w-]+)*)\s+` +
		`(?:cluster|(topic|group|transactional[-_]?id)\s+(\S+))(?:\s+from\s+(\S+))?$`)
	parts := form.FindStringSubmatch(entry)
	if parts == nil {
		return nil, errors.New("an ACL is: allow or deny, a principal, operations, then cluster or else topic, group or transactional-id and a name, as in \"allow User:alice read,write topic orders\"")
	}
	b := Binding{Principal: parts[2], Pattern: literal, Name: cmp.Or(parts[5], ClusterName), Host: cmp.Or(parts[6], Wildcard)}
	b.Permission, _ = kmsg.ParseACLPermissionType(parts[1]) // the form has checked these two
	b.Resource, _ = kmsg.ParseACLResourceType(cmp.Or(parts[4], "cluster"))
	if prefix, ok := strings.CutSuffix(b.Name, Wildcard); ok && prefix != "" {
		b.Pattern, b.Name = prefixed, prefix
	}
	if _, err := parseHosts(b.Host); err != nil && b.Host != Wildcard {
		return nil, fmt.Errorf("%q is no address or range of addresses", b.Host)
	}
	var bindings []Binding
	for name := range strings.SplitSeq(parts[3], ",") {
		var err error
		if b.Operation, err = kmsg.ParseACLOperation(strings.TrimSpace(name)); err != nil {
			return nil, fmt.Errorf("%q is no operation, such as read, write, describe or all", name)
		}
		if err := b.Validate(); err != nil {
			return nil, err
		}
		bindings = append(bindings, b)
	}
	return bindings, nil
}
