package jsonschema

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sazava/registry/schema/internal/faults"
)

// Reads returns why s may refuse a record that another schema allows. It errs towards refusing.
// If lenient, a property may be added to an open object, and removed from a closed one.
func (s *Schema) Reads(writer *Schema, lenient bool) []string {
	c := comparison{lenient: lenient, anything: new(node), targets: map[*node]*node{}, parts: map[*node][]*node{}, patterns: map[string]*regexp.Regexp{}}
	for _, root := range []*node{s.root, writer.root} {
		c.link(root, root.Defs)
	}
	return c.Verdict(c.compare(s.root, writer.root, "#"))
}

type comparison struct {
	faults.Walk[*node]
	lenient bool
	// anything stands for a keyword that is absent.
	anything *node
	// targets holds where each $ref leads.
	targets map[*node]*node
	parts   map[*node][]*node
	// patterns holds nil for one that Go cannot compile.
	patterns map[string]*regexp.Regexp
}

func (c *comparison) link(n *node, defs map[string]*node) {
	if n == nil {
		return
	}
	if n.Ref != "" {
		c.targets[n] = defs[strings.TrimPrefix(n.Ref, hoisted)]
	}
	single := []*node{n.Items, n.Contains, n.UnevaluatedItems, n.AdditionalProperties, n.PropertyNames, n.UnevaluatedProperties, n.Not, n.If, n.Then, n.Else}
	for _, child := range slices.Concat(single, n.PrefixItems, n.AllOf, n.AnyOf, n.OneOf) {
		c.link(child, defs)
	}
	for _, children := range []map[string]*node{n.Defs, n.Properties, n.PatternProperties, n.DependentSchemas} {
		for _, child := range children {
			c.link(child, defs)
		}
	}
}

func fault(kind, path, format string, args ...any) faults.List {
	return faults.List{fmt.Sprintf("%s: %s: %.600s", kind, path, fmt.Sprintf(format, args...))}
}

// below keeps the end of a path that has grown long.
func below(path string, steps ...string) string {
	const pathBytesMax = 300
	if path += "/" + strings.Join(steps, "/"); len(path) > pathBytesMax {
		return "..." + strings.ToValidUTF8(path[len(path)-pathBytesMax:], "")
	}
	return path
}

// copyOf charges for the memory that the comparison keeps.
func (c *comparison) copyOf(n node) *node {
	const steps = 20
	c.Spend(steps)
	return &n
}

// partsOf returns all that a value must fit. Each part is either a choice, in AnyOf, or plain keywords.
func (c *comparison) partsOf(whole *node) []*node {
	if parts, ok := c.parts[whole]; ok {
		return parts
	}
	var parts []*node
	seen := map[*node]bool{nil: true}
	for queue := []*node{whole}; len(queue) > 0 && c.Spend(1); queue = queue[1:] {
		n := queue[0]
		if seen[n] {
			continue
		}
		seen[n], queue = true, append(append(queue, c.targets[n]), n.AllOf...)
		plain := n
		if n.Ref != "" || len(n.AllOf)+len(n.AnyOf)+len(n.OneOf) > 0 {
			plain = c.copyOf(*n)
			plain.Ref, plain.Defs, plain.AllOf, plain.AnyOf, plain.OneOf = "", nil, nil, nil, nil
		}
		if !isAnything(plain) {
			parts = append(parts, plain)
		}
		for _, choice := range [][]*node{n.AnyOf, n.OneOf} {
			if len(choice) > 0 {
				parts = append(parts, c.copyOf(node{AnyOf: choice}))
			}
		}
	}
	c.parts[whole] = parts
	for _, part := range parts {
		c.parts[part] = []*node{part}
	}
	return parts
}

// compare needs each part of the reader to follow from some part of the writer.
func (c *comparison) compare(reader, writer *node, path string) faults.List {
	reader, writer = cmp.Or(reader, c.anything), cmp.Or(writer, c.anything)
	return c.Visit(reader, writer, func() (found faults.List) {
		offers := c.partsOf(writer)
		if len(offers) == 0 {
			offers = []*node{c.anything}
		} else if c.Spend(len(offers)); slices.ContainsFunc(offers, isNothing) {
			return nil
		}
		for i, need := range c.partsOf(reader) {
			// The part in the same position is the likeliest to be meant.
			first := min(i, len(offers)-1)
			nearest := c.part(need, offers[first], path)
			for j := 0; j < len(offers) && len(nearest) > 0 && c.Spend(1); j++ {
				if j != first && len(c.part(need, offers[j], path)) == 0 {
					nearest = nil
				}
			}
			found.Add(nearest...)
		}
		return found
	})
}

func (c *comparison) part(reader, writer *node, path string) (found faults.List) {
	switch {
	case !c.Spend(1):
	case isNothing(reader):
		return fault("SCHEMA_NARROWED", path, "the reader allows no value here")
	case len(writer.AnyOf) > 0:
		for i, branch := range writer.AnyOf {
			// Most branches keep their place, which spares the search.
			if i < len(reader.AnyOf) && len(c.compare(reader.AnyOf[i], branch, path)) == 0 {
				continue
			}
			found.Add(c.compare(reader, branch, path)...)
		}
	case len(reader.AnyOf) > 0:
		for _, name := range typesOf(writer) {
			narrowed := writer
			if len(writer.Types) != 1 {
				narrowed = c.copyOf(*writer)
				narrowed.Types = []string{name}
			}
			found.Add(c.choose(reader.AnyOf, narrowed, path)...)
		}
	default:
		return c.keywords(reader, writer, path)
	}
	return found
}

// choose looks for a branch that reads a writer of one type. The faults of the only branch of that type say more than the lack.
func (c *comparison) choose(branches []*node, writer *node, path string) faults.List {
	var near []faults.List
	for _, branch := range branches {
		found := c.compare(branch, writer, path)
		if len(found) == 0 || !c.Spend(0) {
			return nil
		} else if !strings.HasPrefix(found[0], "TYPE_NARROWED: "+path+":") {
			near = append(near, found)
		}
	}
	if len(near) == 1 {
		return near[0]
	}
	return fault("SUM_TYPE_NARROWED", path, "no branch of the reader's oneOf or anyOf takes the writer's %s. Keep its branch", writer.Types[0])
}
