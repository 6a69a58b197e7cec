package jsonschema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"sazava/registry/schema/internal/tree"
)

// schemasMax bounds the memory: the library's node takes a kilobyte.
const schemasMax = 20_000

// keywords reads one object.
type keywords struct {
	*parser
	place
}

func (p *parser) complain(key, wanted string) {
	if p.strict {
		p.err = cmp.Or(p.err, fmt.Errorf("%.100q must be %s", key, wanted))
	}
}

// build returns nil for a value that is absent. The key is for complaints.
func (p *parser) build(at place, key string) *node {
	switch v := at.value; {
	case v == nil:
		return nil
	case v.Text == "false" && v.Is(tree.Bool):
		return &node{Not: new(node)}
	case !v.Is(tree.Object) && !v.Is(tree.Bool):
		p.complain(cmp.Or(key, "$ref"), "a schema: an object, true or false")
	}
	k, n := keywords{p, at}, new(node)
	if at.value.Get("default") != nil {
		n.Default = json.RawMessage("null") // Only that there is one matters.
	}
	if p.built[at.value] != nil {
		n.Ref = p.hoist(at)
		return n
	}
	if p.built[at.value] = n; len(p.built) > schemasMax {
		p.err = cmp.Or(p.err, fmt.Errorf("it holds more than %d schemas", schemasMax))
		return n
	}
	for _, key := range []string{"$ref", "$dynamicRef", "$recursiveRef"} {
		if ref := k.get(key, tree.String, "a string"); ref != nil {
			n.Ref = p.resolve(ref.Text, at)
		}
	}
	if n.Ref != "" && at.draft <= usualDraft { // Those drafts ignore what stands beside it.
		return n
	}
	k.scalars(n)
	k.arrays(n)
	k.objects(n)
	n.AllOf, n.AnyOf, n.OneOf = k.list("allOf"), k.list("anyOf"), k.list("oneOf")
	n.Not, n.If, n.Then, n.Else = k.schema("not"), k.schema("if"), k.schema("then"), k.schema("else")
	return n
}

func (k keywords) get(key string, kind tree.Kind, wanted string) *tree.Value {
	v := k.value.Get(key)
	if v != nil && v.Kind != kind {
		k.complain(key, wanted)
		return nil
	}
	return v
}

func (k keywords) sub(v *tree.Value, key string) *node {
	return k.build(place{v, k.base, k.draft}, key)
}

func (k keywords) schema(key string) *node { return k.sub(k.value.Get(key), key) }

func (k keywords) list(key string) (schemas []*node) {
	if list := k.get(key, tree.Array, "a list of schemas"); list != nil {
		for _, item := range list.Items {
			schemas = append(schemas, k.sub(item, key))
		}
	}
	return schemas
}

func (k keywords) byName(key string) map[string]*node {
	object := k.get(key, tree.Object, "an object of schemas")
	if object == nil || len(object.Keys) == 0 {
		return nil
	}
	schemas := map[string]*node{}
	for _, name := range object.Keys {
		schemas[name] = k.sub(object.Get(name), name)
	}
	return schemas
}

func (k keywords) texts(v *tree.Value, key string) (texts []string) {
	if v == nil {
		return nil
	} else if !v.Is(tree.Array) || slices.ContainsFunc(v.Items, func(item *tree.Value) bool { return !item.Is(tree.String) }) {
		k.complain(key, "a list of strings")
		return nil
	}
	for _, item := range v.Items {
		texts = append(texts, item.Text)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func (k keywords) number(key string) *float64 {
	if v := k.get(key, tree.Number, "a number"); v != nil {
		number, _ := strconv.ParseFloat(v.Text, 64) // Out of range, it is infinite.
		return &number
	}
	return nil
}

func (k keywords) count(key string) *int {
	number := k.number(key)
	if number == nil {
		return nil
	} else if *number < 0 || *number != math.Trunc(*number) {
		k.complain(key, "a whole number, and not negative")
	}
	return new(int(min(*number, math.MaxInt32)))
}

// bound also reads draft 4, where a flag makes the plain bound exclusive.
func (k keywords) bound(plainKey, exclusiveKey string) (plain, exclusive *float64) {
	plain = k.number(plainKey)
	if flag := k.value.Get(exclusiveKey); !flag.Is(tree.Bool) {
		return plain, k.number(exclusiveKey)
	} else if flag.Text == "true" {
		return nil, plain
	}
	return plain, nil
}

func plainValue(v *tree.Value) (value any) {
	_ = json.Unmarshal([]byte(tree.Style{}.Print(v)), &value) // It is JSON.
	return value
}

func (k keywords) scalars(n *node) {
	if name, ok := k.value.TextAt("type"); ok {
		n.Types = []string{name}
	} else {
		n.Types = k.texts(k.value.Get("type"), "type")
	}
	if slices.ContainsFunc(n.Types, func(name string) bool { return !isTypeName(name) }) {
		k.complain("type", fmt.Sprintf("among %v, not %.100v", typeNames, n.Types))
	}
	if constant := k.value.Get("const"); constant != nil {
		n.Enum = []any{plainValue(constant)}
	} else if values := k.get("enum", tree.Array, "a list"); values != nil {
		n.Enum, _ = plainValue(values).([]any)
	}
	n.Minimum, n.ExclusiveMinimum = k.bound("minimum", "exclusiveMinimum")
	n.Maximum, n.ExclusiveMaximum = k.bound("maximum", "exclusiveMaximum")
	if n.MultipleOf = k.number("multipleOf"); n.MultipleOf != nil && (*n.MultipleOf <= 0 || math.IsInf(*n.MultipleOf, 0)) {
		k.complain("multipleOf", "above 0")
		n.MultipleOf = nil
	}
	n.MinLength, n.MaxLength = k.count("minLength"), k.count("maxLength")
	if pattern := k.get("pattern", tree.String, "a string"); pattern != nil {
		n.Pattern = pattern.Text
	}
}

func (k keywords) arrays(n *node) {
	if k.value.Get("items").Is(tree.Array) {
		n.PrefixItems, n.Items = k.list("items"), k.schema("additionalItems")
	} else if n.Items = k.schema("items"); k.draft >= 2020 {
		n.PrefixItems = k.list("prefixItems")
	}
	n.MinItems, n.MaxItems, n.Contains = k.count("minItems"), k.count("maxItems"), k.schema("contains")
	if unique := k.get("uniqueItems", tree.Bool, "true or false"); unique != nil {
		n.UniqueItems = unique.Text == "true"
	}
	if k.draft > usualDraft {
		n.MinContains, n.MaxContains, n.UnevaluatedItems = k.count("minContains"), k.count("maxContains"), k.schema("unevaluatedItems")
	}
}

func (k keywords) objects(n *node) {
	n.Properties, n.PatternProperties = k.byName("properties"), k.byName("patternProperties")
	n.AdditionalProperties, n.PropertyNames = k.schema("additionalProperties"), k.schema("propertyNames")
	n.MinProperties, n.MaxProperties, n.Required = k.count("minProperties"), k.count("maxProperties"), k.texts(k.value.Get("required"), "required")
	keys := []string{"dependencies"}
	if k.draft > usualDraft {
		keys, n.UnevaluatedProperties = append(keys, "dependentRequired", "dependentSchemas"), k.schema("unevaluatedProperties")
	}
	for _, key := range keys {
		object := k.get(key, tree.Object, "an object")
		if object == nil {
			continue
		} else if n.DependentSchemas == nil {
			n.DependentSchemas = map[string]*node{}
		}
		for _, name := range object.Keys {
			dependent := &node{}
			if v := object.Get(name); v.Is(tree.Array) {
				dependent.Required = k.texts(v, key)
			} else {
				dependent = k.sub(v, key)
			}
			if other := n.DependentSchemas[name]; other != nil {
				dependent = &node{AllOf: []*node{other, dependent}}
			}
			n.DependentSchemas[name] = dependent
		}
	}
}
