package settings

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// An Entry is one setting as DescribeConfigs reports it.
type Entry struct {
	Name      string
	Value     *string // nil if unset or sensitive
	Source    kmsg.ConfigSource
	Type      kmsg.ConfigType
	ReadOnly  bool
	Sensitive bool
	Doc       string
	Synonyms  []Synonym // the strongest first; none if sensitive
}

// DescribeTopic returns every setting of a topic with the given overrides, by name.
func (s *Server) DescribeTopic(overrides map[string]string) []Entry {
	return s.describeOverridden(new(Topic).table(), overrides, kmsg.ConfigSourceDynamicTopicConfig)
}

// DescribeGroup returns every setting of a group with the given overrides, by name.
func (s *Server) DescribeGroup(overrides map[string]string) []Entry {
	return s.describeOverridden(groupTable(s.groupKinds()), overrides, kmsg.ConfigSourceGroupConfig)
}

func (s *Server) describeOverridden(table []setting, overrides map[string]string, source kmsg.ConfigSource) []Entry {
	entries := make([]Entry, 0, len(table))
	for _, row := range table {
		var synonyms []Synonym
		text, overridden := overrides[row.key]
		switch {
		case overridden:
			synonyms = append(synonyms, Synonym{row.key, canonical(row.value.kind, text), source})
		case row.isRetired:
			continue
		default:
			text = s.layers.inherit(row)
		}
		entries = append(entries, row.entry(text, append(synonyms, s.layers.family(row.inherits)...)))
	}
	return byName(entries)
}

// family lists the values of broker settings that stand in for one another.
// Kafka lists none unless the strongest has a value, and tools then show the
// topic setting as a default.
func (l layers) family(members []inherited) []Synonym {
	var found []Synonym
	for _, member := range members {
		found = append(found, l.lookup(setting{key: member.key, def: member.def})...)
		if len(found) == 0 {
			return nil
		}
	}
	return found
}

// synonyms lists the values of a broker setting and of those that stand in for it.
func (l layers) synonyms(row setting) []Synonym {
	return l.family(append([]inherited{{key: row.key, def: row.def}}, row.inherits...))
}

// DescribeBroker returns every setting of this broker, by name.
func (s *Server) DescribeBroker() []Entry {
	var entries []Entry
	for _, row := range new(Server).table() {
		text, synonyms := unset, s.layers.synonyms(row)
		if len(synonyms) > 0 {
			text = synonyms[0].Value
		}
		if row.key == "node.id" || row.key == "broker.id" {
			text = strconv.Itoa(int(s.NodeID)) // either stands for the other
		}
		entry := row.entry(text, synonyms)
		entry.ReadOnly = row.scope == static
		entries = append(entries, entry)
	}
	for _, v := range s.security.scoped {
		if row, _, _ := findScoped(v.given); v.dynamic {
			entries = append(entries, row.entry(v.text, []Synonym{{v.given, v.text, kmsg.ConfigSourceDynamicBrokerConfig}}))
		}
	}
	return byName(entries)
}

// DescribeCluster returns the cluster's run-time defaults, by name.
func (s *Server) DescribeCluster() []Entry {
	var entries []Entry
	for _, row := range new(Server).table() {
		if text, ok := s.layers.cluster[row.key]; ok {
			entries = append(entries, row.entry(text, []Synonym{{row.key, text, kmsg.ConfigSourceDynamicDefaultBrokerConfig}}))
		}
	}
	return byName(entries)
}

// FillDefault gives a setting that nobody has set the value that it has in this cluster, since tools expect a number.
func FillDefault(entries []Entry, key string, value int) {
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == key && e.Value == nil }); i >= 0 {
		text := strconv.Itoa(value)
		entries[i].Value, entries[i].Synonyms = &text, []Synonym{{key, text, kmsg.ConfigSourceDefaultConfig}}
	}
}

func (s setting) entry(text string, synonyms []Synonym) Entry {
	entry := Entry{Name: s.key, Source: kmsg.ConfigSourceDefaultConfig, Type: s.value.kind, Sensitive: s.sensitive, Doc: s.meaning()}
	if len(synonyms) > 0 {
		entry.Source = synonyms[0].Source
	}
	if !s.sensitive {
		entry.Synonyms = synonyms
		if text != unset {
			entry.Value = new(canonical(s.value.kind, text))
		}
	}
	return entry
}

func (s setting) meaning() string {
	if s.noEffect {
		return "No effect. " + s.doc
	}
	return s.doc
}

// canonical spells a value as Kafka reports it, since clients compare the text.
func canonical(kind kmsg.ConfigType, text string) string {
	text = strings.TrimSpace(text)
	switch kind {
	case kmsg.ConfigTypeBoolean:
		return strings.ToLower(text)
	case kmsg.ConfigTypeList:
		return strings.Join(distinct(items(text)), ",")
	case kmsg.ConfigTypeShort, kmsg.ConfigTypeInt, kmsg.ConfigTypeLong:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return strconv.FormatInt(n, 10)
		}
	case kmsg.ConfigTypeDouble:
		if x, err := parseDouble(text); err == nil {
			return javaDouble(x)
		}
	}
	return text
}

// javaDouble is Java's Double.toString.
func javaDouble(x float64) string {
	format := byte('E')
	if size := math.Abs(x); math.IsInf(x, 1) {
		return "Infinity"
	} else if size == 0 || 1e-3 <= size && size < 1e7 {
		format = 'f'
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(x, format, -1, 64), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if power, err := strconv.Atoi(exponent); err == nil {
		digits += "E" + strconv.Itoa(power)
	}
	return digits
}

func byName(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// IsSecret reports whether a broker setting's value is never shown.
func IsSecret(key string) bool {
	row, ok := find(new(Server).table(), key)
	if !ok {
		row, _, ok = findScoped(key)
	}
	return ok && row.sensitive
}
