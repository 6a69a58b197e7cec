package integration

import (
	"os"
	"strings"
	"testing"
)

func TestOldCopyOfTheMetadataIsRefused(t *testing.T) {
	t.Parallel()
	for name, since := range map[string]func(*testing.T, *drill){
		"younger topic":       func(t *testing.T, d *drill) { d.create(t, "young", 1) },
		"younger producer id": func(t *testing.T, d *drill) { d.write(t, "old") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDrill(t, loneNode)
			d.create(t, "old", 1)
			n, older, newer := d.Node(1), t.TempDir(), d.Node(1).Dir+"/newer"
			check(t, n.Pause())
			check(t, os.CopyFS(older, os.DirFS(memberDir(n))))
			check(t, n.Resume())
			since(t, d)
			check(t, n.Kill())

			check(t, os.Rename(memberDir(n), newer))
			check(t, os.CopyFS(memberDir(n), os.DirFS(older)))
			// A supervisor tries again and again, and that must not wear the check down.
			for try := range 2 {
				check(t, n.Start())
				if n.Wait(patient(t)) == nil || strings.Count(n.Log(), "the metadata is an old copy") != try+1 {
					t.Fatal("the node did not refuse the old copy")
				}
			}

			check(t, os.RemoveAll(memberDir(n)))
			check(t, os.Rename(newer, memberDir(n)))
			d.heal(t)
			d.write(t, "old")
			d.holdsAll(t, "old")
		})
	}
}
