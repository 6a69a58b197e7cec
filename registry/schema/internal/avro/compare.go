package avro

import (
	"fmt"
	"slices"
	"strings"

	"sazava/registry/schema/internal/faults"
)

// Reads returns why s cannot read all that was written with another schema.
func (s *Schema) Reads(writer *Schema) []string {
	var c comparison
	return c.Verdict(c.compare(s.root, writer.root, "the schema"))
}

type comparison struct{ faults.Walk[*node] }

func fault(kind, place, format string, args ...any) faults.List {
	return faults.List{fmt.Sprintf("%s: %.300s: %.600s", kind, place, fmt.Sprintf(format, args...))}
}

func (c *comparison) compare(reader, writer *node, place string) faults.List {
	return c.Visit(reader, writer, func() (found faults.List) {
		switch {
		case writer.kind == union:
			for _, branch := range writer.members {
				found.Add(c.compare(reader, branch, place)...)
			}
		case reader.kind == union:
			return c.choose(reader, writer, place)
		case reader.kind != writer.kind && !promotes(writer.kind, reader.kind):
			return fault("TYPE_MISMATCH", place, "the reader's %s cannot read the writer's %s. Keep the type, or use a union of both", describe(reader), describe(writer))
		case reader.isNamed():
			return c.named(reader, writer, place)
		case len(reader.members) > 0:
			return c.compare(reader.members[0], writer.members[0], place)
		}
		return found
	})
}

func promotes(from, to string) bool {
	numbers := []string{"int", "long", "float", "double"}
	i := slices.Index(numbers, from)
	return i >= 0 && i < slices.Index(numbers, to) || from == "string" && to == "bytes" || from == "bytes" && to == "string"
}

// choose looks for a branch of the reader's union. If one was meant for the writer's type, its faults say more than the lack.
func (c *comparison) choose(reader, writer *node, place string) (nearest faults.List) {
	for _, branch := range reader.members {
		if !c.Spend(1) {
			break
		} else if branch.kind == writer.kind && !answersTo(branch, writer) || branch.kind != writer.kind && !promotes(writer.kind, branch.kind) {
			continue
		}
		if nearest = c.compare(branch, writer, place); len(nearest) == 0 {
			return nil
		}
	}
	if len(nearest) > 0 {
		return nearest
	}
	return fault("MISSING_UNION_BRANCH", place, "the reader's union has no branch for the writer's %s. Add one", describe(writer))
}

// answersTo ignores namespaces but for aliases.
func answersTo(reader, writer *node) bool {
	return reader.name.simple == writer.name.simple || slices.Contains(reader.aliases, writer.name) && (writer.name.space != "" || reader.name.space == "")
}

func (c *comparison) named(reader, writer *node, place string) (found faults.List) {
	if !c.Spend(len(reader.fields) + len(reader.aliases) + len(reader.symbols) + len(writer.symbols)) {
		return nil
	}
	if !answersTo(reader, writer) {
		found.Add(fault("NAME_MISMATCH", place, "the reader calls the type %s, and the writer %[2]s. Keep the name, or add %[2]q to the reader's aliases", reader.name, writer.name)...)
	}
	if reader.size != writer.size {
		found.Add(fault("FIXED_SIZE_MISMATCH", place, "%s has %d bytes for the reader, and %d for the writer", reader.name, reader.size, writer.size)...)
	}
	if _, hasDefault := reader.source.TextAt("default"); !hasDefault && reader.kind == enum {
		known := slices.Sorted(slices.Values(reader.symbols))
		missing := slices.DeleteFunc(slices.Clone(writer.symbols), func(symbol string) bool { _, ok := slices.BinarySearch(known, symbol); return ok })
		if len(missing) > 0 {
			found.Add(fault("MISSING_ENUM_SYMBOLS", place, "the reader's %s lacks %.300s. Keep the symbols, or give the reader's enum a default", reader.name, strings.Join(missing, ", "))...)
		}
	}
	for _, f := range reader.fields {
		found.Add(c.field(f, writer, "the field "+reader.label()+"."+f.name)...)
	}
	return found
}

func (c *comparison) field(f *field, writer *node, place string) faults.List {
	var written []*field
	c.Spend(len(f.aliases))
	for _, name := range append([]string{f.name}, f.aliases...) {
		if match := writer.byName[name]; match != nil {
			written = append(written, match)
		}
	}
	switch {
	case len(written) > 1:
		return fault("AMBIGUOUS_ALIAS", place, "it matches both %q and %q of the writer. Remove an alias", written[0].name, written[1].name)
	case len(written) == 1:
		return c.compare(f.node, written[0].node, place)
	case f.fallback == nil:
		return fault("READER_FIELD_MISSING_DEFAULT_VALUE", place, "the writer lacks it, and the reader has no default for it. Give it one")
	}
	return nil
}

func describe(n *node) string {
	switch {
	case n.isNamed():
		return n.kind + " " + n.label()
	case n.kind == union:
		var labels []string
		for _, branch := range n.members[:min(len(n.members), 10)] {
			labels = append(labels, branch.label())
		}
		return "union of " + strings.Join(labels, ", ")
	}
	return n.kind
}
