package jsonschema

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sazava/registry/schema/internal/faults"
)

// typesOf returns the types of the values that plain keywords allow.
func typesOf(n *node) []string {
	if len(n.Types) > 0 {
		return n.Types
	} else if n.Enum == nil {
		return typeNames
	}
	types := map[string]bool{}
	for _, value := range n.Enum {
		types[typeOfValue(value)] = true
	}
	return slices.Sorted(maps.Keys(types))
}

func typeOfValue(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	}
	return "object"
}

// keywords compares two parts that hold no choice. A keyword counts only for the types that the writer allows.
func (c *comparison) keywords(reader, writer *node, path string) (found faults.List) {
	if !c.Spend(len(reader.Enum) + len(writer.Enum) + len(reader.Required) + len(reader.Properties) + len(writer.Properties)) {
		return nil
	}
	for _, name := range typesOf(writer) {
		if len(reader.Types) > 0 && !slices.Contains(reader.Types, name) && (name != "integer" || !slices.Contains(reader.Types, "number")) {
			return fault("TYPE_NARROWED", path, "the reader takes only %v, and the writer allows %v. Keep the writer's types", reader.Types, typesOf(writer))
		}
	}
	found.Add(narrowedEnum(reader, writer, path)...)
	for _, name := range typesOf(writer) {
		switch name {
		case "integer", "number":
			found.Add(narrowedNumbers(reader, writer, path)...)
		case "string":
			found.Add(narrowedCount("Length", reader.MinLength, writer.MinLength, reader.MaxLength, writer.MaxLength, path)...)
			if reader.Pattern != "" && reader.Pattern != writer.Pattern {
				found.Add(fault("PATTERN_CHANGED", path, "the writer does not have the reader's pattern %q. Keep the pattern as it was, or drop it", reader.Pattern)...)
			}
		case "array":
			found.Add(c.arrays(reader, writer, path)...)
		case "object":
			found.Add(c.properties(reader, writer, path)...)
			found.Add(c.objects(reader, writer, path)...)
		}
	}
	// What the writer rules out must cover what the reader does.
	if reader.Not != nil && (writer.Not == nil || len(c.compare(writer.Not, reader.Not, path)) > 0) {
		found.Add(fault("NOT_TYPE_EXTENDED", path, `the reader's "not" rules out more than the writer's`)...)
	}
	if reader.If != nil {
		if writer.If == nil || len(c.compare(reader.If, writer.If, path))+len(c.compare(writer.If, reader.If, path)) > 0 {
			found.Add(fault("CONDITION_CHANGED", path, `the writer does not have the reader's "if"`)...)
		}
		found.Add(c.compare(reader.Then, writer.Then, below(path, "then"))...)
		found.Add(c.compare(reader.Else, writer.Else, below(path, "else"))...)
	}
	return found
}

func narrowedEnum(reader, writer *node, path string) faults.List {
	if reader.Enum == nil {
		return nil
	} else if writer.Enum == nil {
		return fault("ENUM_ARRAY_NARROWED", path, "the reader lists its values, and the writer does not")
	}
	spell := func(value any) string { text, _ := json.Marshal(value); return string(text) } // It was read from JSON.
	listed := map[string]bool{}
	for _, value := range reader.Enum {
		listed[spell(value)] = true
	}
	for _, value := range writer.Enum {
		if !listed[spell(value)] && slices.ContainsFunc(typesOf(writer), func(name string) bool {
			return name == typeOfValue(value) || name == "number" && typeOfValue(value) == "integer"
		}) {
			return fault("ENUM_ARRAY_NARROWED", path, "the reader lacks the value %s. Keep it", spell(value))
		}
	}
	return nil
}

// exceeds reports whether the reader's upper bound cuts into the writer's. A sign of -1 makes them lower bounds.
func exceeds(sign float64, plain, exclusive, writersPlain, writersExclusive *float64) bool {
	value := func(bound *float64) float64 {
		if bound == nil {
			return math.Inf(1)
		}
		return sign * *bound
	}
	return plain != nil && min(value(writersPlain), value(writersExclusive)) > value(plain) ||
		exclusive != nil && value(writersPlain) >= value(exclusive) && value(writersExclusive) > value(exclusive)
}

func narrowedNumbers(reader, writer *node, path string) (found faults.List) {
	if exceeds(1, reader.Maximum, reader.ExclusiveMaximum, writer.Maximum, writer.ExclusiveMaximum) {
		found.Add(fault("MAXIMUM_DECREASED", path, "the writer allows numbers beyond the reader's maximum, %v", *cmp.Or(reader.Maximum, reader.ExclusiveMaximum))...)
	}
	if exceeds(-1, reader.Minimum, reader.ExclusiveMinimum, writer.Minimum, writer.ExclusiveMinimum) {
		found.Add(fault("MINIMUM_INCREASED", path, "the writer allows numbers beyond the reader's minimum, %v", *cmp.Or(reader.Minimum, reader.ExclusiveMinimum))...)
	}
	decimal := func(number float64) *big.Rat {
		r, _ := new(big.Rat).SetString(strconv.FormatFloat(number, 'g', -1, 64))
		return r
	}
	if step := reader.MultipleOf; step != nil && (writer.MultipleOf == nil || !new(big.Rat).Quo(decimal(*writer.MultipleOf), decimal(*step)).IsInt()) {
		found.Add(fault("MULTIPLE_OF_CHANGED", path, "the writer allows numbers that are no multiple of %v", *step)...)
	}
	return found
}

func narrowedCount(of string, least, writersLeast, most, writersMost *int, path string) (found faults.List) {
	if least != nil && *least > *cmp.Or(writersLeast, new(0)) {
		found.Add(fault("MIN_"+strings.ToUpper(of)+"_INCREASED", path, "the reader's min%s of %d is above the writer's", of, *least)...)
	}
	if most != nil && (writersMost == nil || *most < *writersMost) {
		found.Add(fault("MAX_"+strings.ToUpper(of)+"_DECREASED", path, "the reader's max%s of %d is below the writer's", of, *most)...)
	}
	return found
}

func (c *comparison) arrays(reader, writer *node, path string) (found faults.List) {
	found.Add(narrowedCount("Items", reader.MinItems, writer.MinItems, reader.MaxItems, writer.MaxItems, path)...)
	if reader.UniqueItems && !writer.UniqueItems {
		found.Add(fault("UNIQUE_ITEMS_ADDED", path, "the writer allows an item twice, and the reader does not")...)
	}
	item := func(n *node, i int) *node {
		if i < len(n.PrefixItems) {
			return n.PrefixItems[i]
		}
		return cmp.Or(n.Items, n.UnevaluatedItems)
	}
	for i := range max(len(reader.PrefixItems), len(writer.PrefixItems)) + 1 {
		found.Add(c.compare(item(reader, i), item(writer, i), below(path, "items"))...)
	}
	if reader.Contains != nil {
		if writer.Contains == nil {
			found.Add(fault("CONTAINS_ADDED", path, `the writer does not have the reader's "contains"`)...)
		}
		found.Add(c.compare(reader.Contains, writer.Contains, below(path, "contains"))...)
		found.Add(narrowedCount("Contains", reader.MinContains, writer.MinContains, reader.MaxContains, writer.MaxContains, path)...)
	}
	return found
}

func additional(n *node) *node { return cmp.Or(n.AdditionalProperties, n.UnevaluatedProperties) }

// unlisted returns the schema of a property that an object does not list.
func (c *comparison) unlisted(n *node, name string) *node {
	for _, pattern := range slices.Sorted(maps.Keys(n.PatternProperties)) {
		if c.matches(pattern, name) {
			return n.PatternProperties[pattern]
		}
	}
	return additional(n)
}

func (c *comparison) matches(pattern, name string) bool {
	// Counted repetitions make a program larger than its text, and Go allows their product to reach 1000.
	size := len(pattern)
	if strings.Contains(pattern, "{") {
		size *= 1000
	}
	compiled, known := c.patterns[pattern]
	if !known && c.Spend(size) {
		compiled, _ = regexp.Compile(pattern)
		c.patterns[pattern] = compiled
	}
	return c.Spend(1+size*len(name)/1000) && compiled != nil && compiled.MatchString(name)
}

func (c *comparison) properties(reader, writer *node, path string) (found faults.List) {
	if !c.Spend(len(reader.Properties)*len(writer.PatternProperties) + len(writer.Properties)*len(reader.PatternProperties)) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(reader.Properties)) {
		at, written := below(path, "properties", name), writer.Properties[name]
		if written == nil {
			written = c.unlisted(writer, name)
		}
		differences := c.compare(reader.Properties[name], written, at)
		if len(differences) > 0 && writer.Properties[name] == nil && len(c.partsOf(cmp.Or(written, c.anything))) == 0 {
			differences = fault("PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", at, `the writer allows any value under this name. `+
				`Start schemas with "additionalProperties": false, or set the subject's compatibilityPolicy to LENIENT`)
			if c.lenient {
				continue
			}
		}
		found.Add(differences...)
	}
	for _, name := range slices.Sorted(maps.Keys(writer.Properties)) {
		if reader.Properties[name] != nil {
			continue
		}
		if at, read := below(path, "properties", name), c.unlisted(reader, name); !isNothing(read) {
			found.Add(c.compare(read, writer.Properties[name], at)...)
		} else if !c.lenient && !isNothing(writer.Properties[name]) {
			found.Add(fault("PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL", at, "the reader lacks this property and allows no others. Keep it")...)
		}
	}
	return found
}

func (c *comparison) objects(reader, writer *node, path string) (found faults.List) {
	for _, name := range reader.Required {
		_, always := slices.BinarySearch(writer.Required, name)
		if property := reader.Properties[name]; !always && (property == nil || property.Default == nil) {
			found.Add(fault("REQUIRED_ATTRIBUTE_ADDED", path, "the reader requires %q, and the writer does not. Leave it optional, or give it a default", name)...)
		}
	}
	found.Add(narrowedCount("Properties", reader.MinProperties, writer.MinProperties, reader.MaxProperties, writer.MaxProperties, path)...)
	found.Add(c.compare(additional(reader), additional(writer), below(path, "additionalProperties"))...)
	found.Add(c.compare(reader.PropertyNames, writer.PropertyNames, below(path, "propertyNames"))...)
	for _, pattern := range slices.Concat(slices.Sorted(maps.Keys(reader.PatternProperties)), slices.Sorted(maps.Keys(writer.PatternProperties))) {
		read, written := cmp.Or(reader.PatternProperties[pattern], additional(reader)), cmp.Or(writer.PatternProperties[pattern], additional(writer))
		found.Add(c.compare(read, written, below(path, "patternProperties", pattern))...)
	}
	for _, name := range slices.Sorted(maps.Keys(reader.DependentSchemas)) {
		found.Add(c.compare(reader.DependentSchemas[name], writer.DependentSchemas[name], below(path, "dependencies", name))...)
	}
	return found
}
