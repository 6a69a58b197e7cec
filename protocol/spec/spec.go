package spec

// A VersionRange includes both of its ends.
type VersionRange struct{ Min, Max int16 }
