package metadata

import "iter"

// An EntryKind is a kind of cluster-wide record.
type EntryKind int8

// Each kind's own package says what its names and values mean.
const (
	ACLEntries EntryKind = iota
	QuotaEntries
	CredentialEntries
	// TierEntries name the topics that may have objects in the store. Each outlives its topic until those are deleted.
	TierEntries

	// EntryKinds is how many there are.
	EntryKinds
)

// An Entry is one such record. It has at least one value.
type Entry struct {
	Name     string
	Values   map[string]string
	Revision int64
}

// Entries are all those of one kind. Two that are == hold the same.
type Entries struct{ byName *tree[Entry] }

// Entries returns the records of one kind.
func (i *Image) Entries(kind EntryKind) Entries { return i.entries[kind] }

// SetEntry adds or replaces a record, or removes it if entry is nil.
func (d *Draft) SetEntry(kind EntryKind, name string, entry *Entry) {
	d.next.entries[kind].byName = d.next.entries[kind].byName.with(name, entry)
}

// Get returns the zero Entry if there is none of that name.
func (e Entries) Get(name string) Entry {
	if entry := e.byName.get(name); entry != nil {
		return *entry
	}
	return Entry{}
}

// All yields the entries by name.
func (e Entries) All() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		e.byName.walk(func(_ string, entry *Entry) bool { return yield(entry) })
	}
}

// Changed yields the old and new version, or nil, of each entry that differs from previous.
func (e Entries) Changed(previous Entries) iter.Seq2[*Entry, *Entry] {
	return func(yield func(before, after *Entry) bool) { previous.byName.diff(e.byName, yield) }
}
