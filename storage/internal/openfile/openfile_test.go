package openfile

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"sazava/storage/vfs"
)

func makeFile(t *testing.T, cache *Cache, dir string, number int) *File {
	path := filepath.Join(dir, strconv.Itoa(number))
	if err := os.WriteFile(path, []byte{byte(number)}, 0o644); err != nil {
		t.Fatal(err)
	}
	return cache.File(path)
}

func TestLimitSparesAcquiredFiles(t *testing.T) {
	const limit = 8
	cache, dir := NewCache(vfs.OS{}, limit, 0), t.TempDir()
	held := makeFile(t, cache, dir, 0)
	if err := errors.Join(held.Acquire(), os.Remove(held.Path())); err != nil {
		t.Fatal(err)
	}
	var files []*File
	for number := range 40 {
		files = append(files, makeFile(t, cache, dir, number+1))
	}
	got := make([]byte, 1)
	for range 2 {
		for i, file := range files {
			if err := file.Read(got, 0); err != nil || int(got[0]) != i+1 || len(cache.open) > limit {
				t.Fatalf("file %d gave %v, %v with %d open", i+1, got, err, len(cache.open))
			}
		}
	}

	held.Retire()
	if _, err := held.ReadAt(got, 0); err != nil || got[0] != 0 {
		t.Errorf("the acquired file gave %v, %v", got, err)
	}
	if err := held.Acquire(); !errors.Is(err, ErrRetired) {
		t.Errorf("a new user got %v", err)
	}
	if held.Release(); held.file != nil {
		t.Error("the last user left the file open")
	}
	cache.Sweep()
	if cache.Sweep(); len(cache.open) != 0 {
		t.Errorf("%d idle files are open", len(cache.open))
	}
}
