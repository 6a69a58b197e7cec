package cleaner

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"sazava/storage/internal/openfile"
	"sazava/storage/vfs"
)

type unhurried struct{ Log }

func (unhurried) Pace(int) error { return nil }

func TestSorterKeepsEachKeysNewestInAnyMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		memory, entries, keys int
		spills                bool
	}{
		{entriesMin, 0, 1, false},
		{entriesMin, 1000, entriesMin / 2, false},
		{entriesMin, entriesMin, 1 << 30, true},
		{entriesMin, 1000, 300, true},
		{1000, 20_000, 5000, true},
		{3 * firstWindow, 30_000, firstWindow, false},
	} {
		pass := &Pass{Log: unhurried{}, Files: openfile.NewCache(vfs.OS{}, 1, 0), Dir: t.TempDir()}
		s := newSorter(make([]keyed, c.memory), compareKeys, sameKey, pass.spillFile("keys"))
		newest := map[int]keyed{}
		for offset := range int64(c.entries) {
			key := random.IntN(c.keys)
			newest[key] = keyed{uint64(key / 3), uint64(key % 3), offset}
			if err := s.add(newest[key]); err != nil {
				t.Fatal(err)
			}
		}
		var got []keyed
		m, err := s.sorted()
		for ; err == nil && m.more(); err = m.advance() {
			got = append(got, m.head())
		}
		if want := slices.SortedFunc(maps.Values(newest), compareKeys); err != nil || !slices.Equal(got, want) {
			t.Errorf("%+v: %d entries, want %d; %v", c, len(got), len(want), err)
		}
		if spilled := s.file.size > 0; spilled != c.spills {
			t.Errorf("%+v: spilled %d bytes", c, s.file.size)
		}
		if err := s.close(); err != nil {
			t.Fatal(err)
		}
		if left, _ := os.ReadDir(pass.Dir); len(left) > 0 {
			t.Errorf("%+v: left %v", c, left)
		}
	}
}
