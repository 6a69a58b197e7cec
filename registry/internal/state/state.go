// Package state is what replaying the registry's topic gives, and the rules that decide its next records.
//
// # Invariants
//
//   - Only Replay changes a State. A rule returns records, and every prefix of them makes a valid state.
//   - No rule gives an id to a second schema, even after the first is deleted for good and the topic compacted.
//   - What another registry stored is served as it is, whether or not it parses.
//   - Finding a schema by its id, and registering one, take no longer as versions pile up.
//
// # Concurrency
//
// Any number of calls may run at once, but none beside Replay.
package state

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"sazava/registry/schema"
)

// versionOverhead is about what a version takes in memory besides its texts.
const versionOverhead = 600

// An Entry is a schema with its id in one context.
type Entry struct {
	Content
	ID      int32
	GUID    uuid.UUID
	Context string
	// Uses are the versions that have it, soft-deleted ones too. With the last, the entry goes.
	Uses []*Version

	digest digest
	// prints is filled in when the entry is first compared with a text that differs from its own.
	prints atomic.Pointer[fingerprints]
}

// A Version is an entry's place in a subject.
type Version struct {
	*Entry
	Subject string
	Number  int32
	Deleted bool
}

type idKey struct {
	context string
	id      int32
}

type digestKey struct {
	context string
	digest  digest
}

type versionKey struct {
	subject string
	number  int32
}

// A State is a registry's content. Subjects are spelt as schema.JoinSubject does, and "" stands for the whole registry.
type State struct {
	// subjects holds each one's versions in order.
	subjects map[string][]*Version
	// An id has several entries only if another writer went wrong. The last counts.
	byID      map[idKey][]*Entry
	byDigest  map[digestKey][]*Entry
	byGUID    map[uuid.UUID][]*Entry
	referrers map[versionKey][]*Version
	// highest is the last id given in each context.
	highest map[string]int32
	configs map[string]Config
	modes   map[string]Mode
	// spellings holds, by this package's key, the other ways in which the topic spells it.
	spellings map[string][]string
	size      Size
}

// Size says how much a State holds.
type Size struct{ Subjects, Versions, Bytes int64 }

// New returns an empty State.
func New() *State {
	return &State{
		subjects: map[string][]*Version{}, byID: map[idKey][]*Entry{}, byDigest: map[digestKey][]*Entry{}, byGUID: map[uuid.UUID][]*Entry{},
		referrers: map[versionKey][]*Version{}, highest: map[string]int32{}, configs: map[string]Config{}, modes: map[string]Mode{},
		spellings: map[string][]string{},
	}
}

// Size counts what is soft-deleted too.
func (s *State) Size() Size {
	size := s.size
	size.Subjects, size.Bytes = int64(len(s.subjects)), size.Bytes+versionOverhead*int64(len(s.modes))
	return size
}

func position(versions []*Version, number int32) (int, bool) {
	return slices.BinarySearchFunc(versions, number, func(v *Version, number int32) int { return cmp.Compare(v.Number, number) })
}

func (s *State) version(subject string, number int32) *Version {
	if i, ok := position(s.subjects[subject], number); ok {
		return s.subjects[subject][i]
	}
	return nil
}

func (v *Version) targets() (keys []versionKey) {
	for _, reference := range v.References {
		keys = append(keys, versionKey{schema.Beside(v.Subject, reference.Subject), reference.Version})
	}
	return keys
}

// put reports whether another schema has the version's id.
func (s *State) put(v *Version) (conflicts bool) {
	if old := s.version(v.Subject, v.Number); old != nil && old.ID == v.ID && old.digest == v.digest {
		old.Deleted = v.Deleted
		return false
	}
	s.remove(v.Subject, v.Number)
	id := idKey{v.Context, v.ID}
	if i := slices.IndexFunc(s.byID[id], func(e *Entry) bool { return e.digest == v.digest }); i >= 0 {
		v.Entry = s.byID[id][i]
	} else {
		conflicts = len(s.byID[id]) > 0
		link(s.byID, id, v.Entry)
		link(s.byDigest, digestKey{v.Context, v.digest}, v.Entry)
		link(s.byGUID, v.GUID, v.Entry)
		s.size.Bytes += v.Bytes()
	}
	v.Uses = append(v.Uses, v)
	for _, target := range v.targets() {
		link(s.referrers, target, v)
	}
	i, _ := position(s.subjects[v.Subject], v.Number)
	s.subjects[v.Subject] = slices.Insert(s.subjects[v.Subject], i, v)
	s.highest[v.Context] = max(s.highest[v.Context], v.ID)
	s.size.Versions++
	s.size.Bytes += versionOverhead + int64(len(v.Subject))
	return conflicts
}

func (s *State) remove(subject string, number int32) {
	v := s.version(subject, number)
	if v == nil {
		return
	}
	unlink(s.subjects, subject, v)
	for _, target := range v.targets() {
		unlink(s.referrers, target, v)
	}
	if v.Uses = without(v.Uses, v); len(v.Uses) == 0 {
		unlink(s.byID, idKey{v.Context, v.ID}, v.Entry)
		unlink(s.byDigest, digestKey{v.Context, v.digest}, v.Entry)
		unlink(s.byGUID, v.GUID, v.Entry)
		s.size.Bytes -= v.Bytes()
	}
	s.size.Versions--
	s.size.Bytes -= versionOverhead + int64(len(v.Subject))
}

func link[K comparable, V any](index map[K][]*V, key K, value *V) {
	index[key] = append(index[key], value)
}

func unlink[K comparable, V any](index map[K][]*V, key K, value *V) {
	if index[key] = without(index[key], value); len(index[key]) == 0 {
		delete(index, key)
	}
}

// without looks from the end, from which subjects are deleted.
func without[V any](values []*V, value *V) []*V {
	for i, candidate := range slices.Backward(values) {
		if candidate == value {
			return slices.Delete(values, i, i+1)
		}
	}
	return values
}
