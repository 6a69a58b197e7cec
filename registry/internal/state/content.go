package state

import (
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/google/uuid"

	"sazava/registry/schema"
)

// Content is all that an id stands for, in the form of the API and of the topic.
type Content struct {
	// Type is empty for Avro.
	Type       schema.Type        `json:"schemaType,omitempty"`
	References []schema.Reference `json:"references,omitempty"`
	Metadata   *Metadata          `json:"metadata,omitempty"`
	RuleSet    *RuleSet           `json:"ruleSet,omitempty"`
	Text       string             `json:"schema"`
}

// Metadata is kept for clients.
type Metadata struct {
	Tags       map[string][]string `json:"tags,omitempty"`
	Properties map[string]string   `json:"properties,omitempty"`
	Sensitive  []string            `json:"sensitive,omitempty"`
}

// A RuleSet is kept for clients, which run it.
type RuleSet struct {
	Migration []Rule `json:"migrationRules,omitempty"`
	Domain    []Rule `json:"domainRules,omitempty"`
	Encoding  []Rule `json:"encodingRules,omitempty"`
	EnableAt  string `json:"enableAt,omitempty"`
}

// A Rule has one spelling, whichever client sent it.
type Rule struct {
	Name      string            `json:"name"`
	Doc       string            `json:"doc,omitempty"`
	Kind      string            `json:"kind,omitempty"`
	Mode      string            `json:"mode,omitempty"`
	Type      string            `json:"type,omitempty"`
	Tags      []string          `json:"tags,omitempty"`
	Params    map[string]string `json:"params,omitempty"`
	Expr      string            `json:"expr,omitempty"`
	OnSuccess string            `json:"onSuccess,omitempty"`
	OnFailure string            `json:"onFailure,omitempty"`
	Disabled  bool              `json:"disabled"`
}

// Source returns the schema as a version of a subject.
func (c Content) Source(subject string) schema.Source {
	return schema.Source{Type: cmp.Or(c.Type, schema.Avro), Text: c.Text, References: c.References, Subject: subject}
}

// Property returns "" if the metadata lacks it.
func (c Content) Property(key string) string {
	if c.Metadata == nil {
		return ""
	}
	return c.Metadata.Properties[key]
}

func (c Content) tidy() Content {
	if c.Type == schema.Avro {
		c.Type = ""
	}
	return c
}

func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value) // It holds only texts and numbers.
	return encoded
}

// A digest decides whether two contents are equal. The GUID cannot: two texts with one MD5 are easily made.
type digest [sha256.Size]byte

func (c Content) sum() digest {
	text := sha256.Sum256([]byte(c.Text))
	c.Text = ""
	return sha256.Sum256(append(text[:], encode(c)...))
}

// Bytes is about what it takes in memory.
func (c Content) Bytes() int64 {
	text := len(c.Text)
	c.Text = ""
	return int64(text + 2*len(encode(c)))
}

func (c Content) guid() uuid.UUID {
	sum := md5.New()
	add := func(texts ...string) {
		for _, text := range texts {
			_, _ = io.WriteString(sum, text) // A hash takes all.
		}
	}
	addMap := func(pairs map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			add(key, pairs[key])
		}
	}
	add(c.Text)
	for _, r := range c.References {
		add(r.Name, r.Subject, string(binary.BigEndian.AppendUint32(nil, uint32(r.Version))))
	}
	if m := c.Metadata; m != nil {
		for _, path := range slices.Sorted(maps.Keys(m.Tags)) {
			add(path)
			add(m.Tags[path]...)
		}
		addMap(m.Properties)
		add(m.Sensitive...)
	}
	if c.RuleSet != nil {
		add(string(encode(c.RuleSet)))
	}
	return uuid.UUID(sum.Sum(nil))
}

// mergeMetadata lets later layers win. It returns nil if nothing is left.
func mergeMetadata(layers ...*Metadata) *Metadata {
	merged := Metadata{Tags: map[string][]string{}, Properties: map[string]string{}}
	for _, layer := range layers {
		if layer != nil {
			for path, tags := range layer.Tags {
				merged.Tags[path] = slices.Compact(slices.Sorted(slices.Values(tags)))
			}
			maps.Copy(merged.Properties, layer.Properties)
			merged.Sensitive = append(merged.Sensitive, layer.Sensitive...)
		}
	}
	slices.Sort(merged.Sensitive)
	if merged.Sensitive = slices.Compact(merged.Sensitive); len(merged.Tags)+len(merged.Properties)+len(merged.Sensitive) == 0 {
		return nil
	}
	return &merged
}

// mergeRules lets a later layer's rule replace that of the same name. It returns nil if nothing is left.
func mergeRules(layers ...*RuleSet) *RuleSet {
	over := func(earlier, later []Rule) []Rule {
		replaced := map[string]bool{}
		for _, rule := range later {
			replaced[rule.Name] = true
		}
		return append(slices.DeleteFunc(earlier, func(rule Rule) bool { return replaced[rule.Name] }), later...)
	}
	var merged RuleSet
	for _, layer := range layers {
		if layer != nil {
			merged = RuleSet{
				over(merged.Migration, layer.Migration), over(merged.Domain, layer.Domain), over(merged.Encoding, layer.Encoding),
				cmp.Or(layer.EnableAt, merged.EnableAt),
			}
		}
	}
	if len(merged.Migration)+len(merged.Domain)+len(merged.Encoding) == 0 {
		return nil
	}
	return &merged
}
