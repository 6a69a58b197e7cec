package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"sazava/registry/schema"
)

const (
	// comparedMax is how many of a subject's newest versions are searched for a schema that is stored in another spelling.
	comparedMax = 200
	// versionProperty is where clients keep a version's number in its metadata.
	versionProperty = "confluent:version"
)

// A Proposal is a schema that a client sends.
type Proposal struct {
	Content
	// ID, Version and GUID are those of an import, and otherwise not above zero.
	ID      int32  `json:"id"`
	Version int32  `json:"version"`
	GUID    string `json:"guid"`
	// Normalize comes from the query.
	Normalize bool `json:"-"`
}

// A candidate is a proposal that has been read.
type candidate struct {
	Content
	parsed     schema.Schema
	normalized bool
}

// fingerprints are equal for two spellings of a schema: the first if they print alike, the second if they normalize alike.
type fingerprints struct{ plain, normalized digest }

func fingerprint(parsed schema.Schema, c Content, normalized bool) digest {
	if normalized {
		c.References = schema.Sorted(c.References)
	}
	return Content{Type: c.Type, References: c.References, Text: parsed.Text(normalized)}.sum()
}

func (s *State) fingerprintOf(v *Version, normalized bool) digest {
	prints := v.prints.Load()
	if prints == nil {
		prints = new(fingerprints)
		if parsed, err := s.Parse(v); err == nil {
			*prints = fingerprints{fingerprint(parsed, v.Content, false), fingerprint(parsed, v.Content, true)}
		}
		v.prints.Store(prints)
	}
	if normalized {
		return prints.normalized
	}
	return prints.plain
}

// pin replaces Latest in the references. They must be among the scope's versions.
func (s *State) pin(subject string, c Content, scope Scope) (Content, error) {
	c.References = slices.Clone(c.References)
	for i, r := range c.References {
		v, err := s.Version(schema.Beside(subject, r.Subject), r.Version, scope)
		if err != nil || r.Name == "" {
			return c, InvalidSchema.Errorf("Invalid schema: the reference %q needs a name, and version %d of %q must exist", r.Name, r.Version, r.Subject)
		}
		c.References[i].Version = v.Number
	}
	return c.tidy(), nil
}

func invalid(err error) error {
	if errors.Is(err, schema.ErrTooLarge) {
		return TooLarge.Errorf("The schema is too large: %v", err)
	}
	return InvalidSchema.Errorf("Invalid schema: %v", err)
}

// read checks a schema as strictly as a new one, unless it is only looked for.
func (s *State) read(subject string, p Proposal, strict bool) (c candidate, err error) {
	c.normalized = p.Normalize || *s.EffectiveConfig(subject).Normalize
	scope := WithDeleted
	if strict {
		scope = Live
	}
	if c.Content, err = s.pin(subject, p.Content, scope); err != nil {
		return c, err
	}
	if c.normalized {
		c.References = schema.Sorted(c.References)
	}
	if strict {
		c.parsed, c.Text, err = schema.Reprint(c.Source(subject), s.finder(WithDeleted), c.normalized)
	} else if c.parsed, err = schema.Parse(c.Source(subject), s.finder(WithDeleted)); err == nil {
		c.Text = c.parsed.Text(c.normalized)
	}
	if err != nil {
		return c, invalid(err)
	}
	return c, nil
}

func (s *State) exactly(subject string, c Content, scope Scope) *Version {
	context, _ := schema.SplitSubject(subject)
	for _, e := range s.byDigest[digestKey{context, c.tidy().sum()}] {
		if v := s.use(e, subject, scope); v != nil {
			return v
		}
	}
	return nil
}

// Lookup returns the version of a subject that has a schema.
func (s *State) Lookup(ctx context.Context, subject string, p Proposal, scope Scope) (*Version, error) {
	if s.latest(subject, scope) == nil {
		return nil, errNoSubject(subject)
	} else if v := s.exactly(subject, p.Content, scope); v != nil {
		return v, nil
	}
	c, err := s.read(subject, p, false)
	if err != nil {
		return nil, err
	}
	v, err := s.match(ctx, subject, c, scope)
	if v == nil && err == nil {
		err = NoSchema.Errorf("Schema not found")
	}
	return v, err
}

// match also finds a version that has gained metadata or rules which the candidate does not mention.
func (s *State) match(ctx context.Context, subject string, c candidate, scope Scope) (*Version, error) {
	if v := s.exactly(subject, c.Content, scope); v != nil {
		return v, nil
	}
	wanted, compared := fingerprint(c.parsed, c.Content, c.normalized), 0
	for v := range s.Newest(subject, scope) {
		if compared++; compared > comparedMax || ctx.Err() != nil {
			break
		}
		if v.Type == c.Type && s.fingerprintOf(v, c.normalized) == wanted {
			if settled := s.settle(subject, c.Content, v, v.Number); bytes.Equal(encode(settled.Metadata), encode(mergeMetadata(v.Metadata))) &&
				bytes.Equal(encode(settled.RuleSet), encode(mergeRules(v.RuleSet))) || c.Metadata == nil && c.RuleSet == nil {
				return v, nil
			}
		}
	}
	return nil, ctx.Err()
}

// settle gives a new version the metadata and rules of its config, and those of the previous version unless it has its own.
func (s *State) settle(subject string, c Content, previous *Version, number int32) Content {
	config := s.EffectiveConfig(subject)
	if previous != nil {
		c.Metadata, c.RuleSet = cmp.Or(c.Metadata, previous.Metadata), cmp.Or(c.RuleSet, previous.RuleSet)
	}
	c.Metadata = mergeMetadata(config.DefaultMetadata, c.Metadata, config.OverrideMetadata)
	c.RuleSet = mergeRules(config.DefaultRuleSet, c.RuleSet, config.OverrideRuleSet)
	if c.Property(versionProperty) != "" {
		c.Metadata.Properties[versionProperty] = strconv.Itoa(int(number))
	}
	return c
}

// Register returns the version that has a schema, and the record that stores it if it is new.
func (s *State) Register(ctx context.Context, subject string, p Proposal) (*Version, []Record, error) {
	if err := CheckSubject(subject, false); err != nil {
		return nil, nil, err
	} else if s.EffectiveMode(subject) == Import && p.ID > 0 {
		return s.importVersion(subject, p)
	}
	known := s.exactly(subject, p.Content, Live)
	var c candidate
	if known == nil {
		var invalid, err error
		// What an older registry let through can still be registered again.
		if c, invalid = s.read(subject, p, true); invalid != nil {
			if known, _ = s.Lookup(ctx, subject, p, Live); known == nil {
				return nil, nil, invalid
			}
		} else if known, err = s.match(ctx, subject, c, Live); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case known != nil && p.ID > 0 && p.ID != known.ID:
		return nil, nil, IDMismatch.Errorf("The schema is registered with the id %d, not %d", known.ID, p.ID)
	case known != nil && (p.Version <= 0 || p.Version == known.Number):
		return known, nil, nil
	case known != nil:
		var err error
		if c, err = s.read(subject, p, true); err != nil {
			return nil, nil, err
		}
	}
	return s.add(ctx, subject, p, c)
}

func (s *State) nextNumber(subject string) (int32, error) {
	last := s.latest(subject, WithDeleted)
	if last == nil {
		return 1, nil
	} else if last.Number == math.MaxInt32 {
		return 0, NotPermitted.Errorf("Subject %s has used the highest version", subject)
	}
	return last.Number + 1, nil
}

func (s *State) add(ctx context.Context, subject string, p Proposal, c candidate) (*Version, []Record, error) {
	number, err := s.nextNumber(subject)
	switch err = cmp.Or(err, s.checkWritable(subject)); {
	case err != nil:
		return nil, nil, err
	case s.EffectiveMode(subject) == Import:
		return nil, nil, NotPermitted.Errorf("Subject %s is in import mode: give an id, or set the mode to READWRITE", subject)
	case p.ID > 0:
		return nil, nil, NotPermitted.Errorf("Subject %s is not in import mode, so the registry chooses the id", subject)
	case p.Version > 0 && p.Version != number:
		return nil, nil, InvalidSchema.Errorf("Invalid schema: the next version of %s is %d, not %d", subject, number, p.Version)
	}
	c.Content = s.settle(subject, c.Content, s.latest(subject, Live), number)
	if reasons, err := s.conflicts(ctx, subject, c, s.Newest(subject, Live)); err != nil {
		return nil, nil, err
	} else if len(reasons) > 0 {
		return nil, nil, Incompatible.Errorf("Schema being registered is incompatible with an earlier schema for subject %q, details: [%s]", subject, strings.Join(reasons, "; "))
	}
	v := newVersion(subject, number, 0, c.Content, "")
	// An id that another writer gave to two schemas is not handed out again.
	if i := slices.IndexFunc(s.byDigest[digestKey{v.Context, v.digest}], func(e *Entry) bool { return len(s.byID[idKey{e.Context, e.ID}]) == 1 }); i >= 0 {
		v.Entry = s.byDigest[digestKey{v.Context, v.digest}][i]
	} else if v.ID = s.highest[v.Context] + 1; v.ID < 1 {
		return nil, nil, NotPermitted.Errorf("The context %s has used the highest id", v.Context)
	}
	return v, []Record{v.record(false)}, nil
}

// importVersion keeps the text as it is, and checks no compatibility.
func (s *State) importVersion(subject string, p Proposal) (*Version, []Record, error) {
	c, err := s.pin(subject, p.Content, WithDeleted)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := schema.Parse(c.Source(subject), s.finder(WithDeleted))
	if err != nil {
		return nil, nil, invalid(err)
	} else if c.Source(subject).IsSerialized() {
		c.Text = parsed.Text(false)
	}
	v := newVersion(subject, p.Version, p.ID, c, p.GUID)
	for _, e := range s.byID[idKey{v.Context, v.ID}] {
		if e.digest != v.digest {
			return nil, nil, NotPermitted.Errorf("The id %d belongs to another schema, version %d of '%s'", v.ID, e.Uses[0].Number, e.Uses[0].Subject)
		} else if known := s.use(e, subject, Live); known != nil && v.Number <= 0 {
			return known, nil, nil
		}
		v.Entry = e
	}
	if v.Number <= 0 {
		if v.Number, err = s.nextNumber(subject); err != nil {
			return nil, nil, err
		}
	}
	if old := s.version(subject, v.Number); old != nil && old.ID != v.ID {
		return nil, nil, IDMismatch.Errorf("Version %d of '%s' has the id %d, not %d", v.Number, subject, old.ID, v.ID)
	} else if old != nil && !old.Deleted {
		return old, nil, nil
	}
	return v, []Record{v.record(false)}, nil
}

// Check returns why a schema could not follow one version, or with 0 why it could not be registered.
func (s *State) Check(ctx context.Context, subject string, number int32, p Proposal) ([]string, error) {
	earlier := s.Newest(subject, Live)
	if number > 0 {
		v, err := s.Version(subject, number, Live)
		if err != nil {
			return nil, NoVersion.Errorf("Version %d not found.", number)
		}
		earlier = slices.Values([]*Version{v})
	} else if v := s.latest(subject, Live); number == Latest && v != nil {
		earlier = slices.Values([]*Version{v})
	}
	c, err := s.read(subject, p, true)
	if err != nil {
		return nil, err
	}
	c.Content = s.settle(subject, c.Content, s.latest(subject, Live), 0)
	return s.conflicts(ctx, subject, c, earlier)
}

// conflicts takes versions from the newest down, and stops at the first that does not go with the candidate.
func (s *State) conflicts(ctx context.Context, subject string, c candidate, earlier iter.Seq[*Version]) (reasons []string, err error) {
	config := s.EffectiveConfig(subject)
	level, transitive := strings.CutSuffix(string(config.Level), "_TRANSITIVE")
	if Level(level) == None {
		return nil, nil
	}
	for v := range earlier {
		if config.Group != "" && v.Property(config.Group) != c.Property(config.Group) {
			continue
		}
		old, err := s.Parse(v)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		if Level(level) != Forward {
			for _, reason := range c.parsed.Reads(old, config.Policy == Lenient) {
				reasons = append(reasons, fmt.Sprintf("%s (the new schema is the reader, and version %d the writer)", reason, v.Number))
			}
		}
		if Level(level) != Backward {
			for _, reason := range old.Reads(c.parsed, config.Policy == Lenient) {
				reasons = append(reasons, fmt.Sprintf("%s (version %d is the reader, and the new schema the writer)", reason, v.Number))
			}
		}
		if len(reasons) > 0 {
			return append(reasons, "The compatibility level is "+string(config.Level)), nil
		} else if !transitive {
			break
		}
	}
	return nil, nil
}
