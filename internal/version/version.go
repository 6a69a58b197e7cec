// Package version names the release that this binary is.
//
// # Invariants
//
//   - The name is never empty.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker, for the archives and the image.
var release string

// String returns the release, or what Go knows of the source that was built.
func String() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		name = cmp.Or(name, info.Main.Version)
	}
	return cmp.Or(name, "devel")
}
