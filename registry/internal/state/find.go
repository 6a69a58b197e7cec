package state

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"sazava/registry/schema"
)

// Latest stands for a subject's highest version that is not deleted.
const Latest = -1

// A Scope says which versions count.
type Scope int8

// The scopes.
const (
	Live Scope = iota
	WithDeleted
	OnlyDeleted
)

// Has reports whether a version counts.
func (s Scope) Has(v *Version) bool { return s == WithDeleted || v.Deleted == (s == OnlyDeleted) }

// Newest yields a subject's versions from the highest down.
func (s *State) Newest(subject string, scope Scope) iter.Seq[*Version] {
	return func(yield func(*Version) bool) {
		for _, v := range slices.Backward(s.subjects[subject]) {
			if scope.Has(v) && !yield(v) {
				return
			}
		}
	}
}

func (s *State) latest(subject string, scope Scope) *Version {
	for v := range s.Newest(subject, scope) {
		return v
	}
	return nil
}

// Versions returns a subject's versions in order.
func (s *State) Versions(subject string, scope Scope) ([]*Version, error) {
	versions := slices.Collect(s.Newest(subject, scope))
	if len(versions) == 0 && (scope != OnlyDeleted || s.subjects[subject] == nil) {
		return nil, errNoSubject(subject)
	}
	slices.Reverse(versions)
	return versions, nil
}

// Version takes a number, or Latest.
func (s *State) Version(subject string, number int32, scope Scope) (*Version, error) {
	v := s.version(subject, number)
	if number == Latest {
		v = s.latest(subject, scope)
	}
	switch {
	case v != nil && scope.Has(v):
		return v, nil
	case s.latest(subject, scope) == nil:
		return nil, errNoSubject(subject)
	}
	return nil, NoVersion.Errorf("Version %d not found.", number)
}

// AnyContext, before a prefix, matches subjects in all contexts.
const AnyContext = ":*:"

// Subjects returns, in order, those that start with a prefix and are in its context.
func (s *State) Subjects(prefix string, scope Scope) (subjects []string) {
	wanted, start := schema.SplitSubject(prefix)
	start, anywhere := strings.CutPrefix(start, AnyContext)
	for subject := range s.subjects {
		context, bare := schema.SplitSubject(subject)
		if (anywhere || context == wanted) && strings.HasPrefix(bare, start) &&
			(scope == WithDeleted || (s.latest(subject, Live) == nil) == (scope == OnlyDeleted)) {
			subjects = append(subjects, subject)
		}
	}
	slices.Sort(subjects)
	return subjects
}

// within returns the versions of a subject, or of a whole context. The settings of "" hold for all, but it contains only the default context.
func (s *State) within(subject string) (versions []*Version) {
	if _, bare := schema.SplitSubject(subject); bare != "" {
		return slices.Clone(s.subjects[subject])
	}
	for _, each := range s.Subjects(subject, WithDeleted) {
		versions = append(versions, s.subjects[each]...)
	}
	return versions
}

// ByID looks in the subject's context. If that is the default one and lacks the id, it looks for the subject in the others.
func (s *State) ByID(id int32, subject string) (*Entry, error) {
	context, bare := schema.SplitSubject(subject)
	if entries := s.byID[idKey{context, id}]; len(entries) > 0 {
		return entries[len(entries)-1], nil
	}
	if context == schema.DefaultContext && bare != "" {
		for _, other := range slices.Sorted(maps.Keys(s.highest)) {
			for _, e := range s.byID[idKey{other, id}] {
				if s.use(e, schema.JoinSubject(other, bare), WithDeleted) != nil {
					return e, nil
				}
			}
		}
	}
	return nil, NoSchema.Errorf("Schema %d not found", id)
}

// ByGUID returns the schema's entry in each context that has it.
func (s *State) ByGUID(text string) ([]*Entry, error) {
	if guid, err := uuid.Parse(text); err == nil && len(s.byGUID[guid]) > 0 {
		return s.byGUID[guid], nil
	}
	return nil, NoSchema.Errorf("Schema %s not found", text)
}

// use returns the highest version of a subject that has an entry. It searches the shorter of their lists.
func (s *State) use(e *Entry, subject string, scope Scope) (found *Version) {
	candidates := e.Uses
	if len(s.subjects[subject]) < len(candidates) {
		candidates = s.subjects[subject]
	}
	for _, v := range candidates {
		if v.Entry == e && v.Subject == subject && scope.Has(v) && (found == nil || v.Number > found.Number) {
			found = v
		}
	}
	return found
}

// Referrers returns the versions that refer to one, soft-deleted ones too. The caller must not change the list.
func (s *State) Referrers(v *Version) []*Version { return s.referrers[versionKey{v.Subject, v.Number}] }

// Parse reads a stored version.
func (s *State) Parse(v *Version) (schema.Schema, error) {
	parsed, err := schema.Parse(v.Source(v.Subject), s.finder(WithDeleted))
	if err != nil {
		return parsed, InvalidSchema.Errorf("Version %d of '%s', which is stored, cannot be read: %v", v.Number, v.Subject, err)
	}
	return parsed, nil
}

func (s *State) finder(scope Scope) schema.Finder {
	return func(r schema.Reference) (schema.Source, error) {
		v, err := s.Version(r.Subject, r.Version, scope)
		if err != nil {
			return schema.Source{}, fmt.Errorf("a reference names version %d of %q, which does not exist", r.Version, r.Subject)
		}
		return v.Source(v.Subject), nil
	}
}
