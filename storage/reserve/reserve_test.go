package reserve

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"sazava/storage/vfs"
)

const mb = 1 << 20

func TestFloorScalesWithTheVolume(t *testing.T) {
	for total, want := range map[int64]int64{0: 0, 64 * mb: 4 * mb, 192 * mb: 12 * mb, 4096 * mb: 256 * mb, 1 << 42: 256 * mb} {
		if got := Floor(total); got != want {
			t.Errorf("a volume of %d MB keeps %d bytes free, want %d", total/mb, got, want)
		}
	}
}

// A volume holds the reserve's file, and what other programs have written.
type volume struct {
	vfs.OS
	dir    string
	others int64
}

const volumeBytes = 256 * mb

func (v *volume) held() int64 {
	info, err := os.Stat(filepath.Join(v.dir, FileName))
	if err != nil {
		return 0
	}
	return info.Size()
}

func (v *volume) usable() int64 { return volumeBytes - v.others - v.held() }
func (v *volume) fill()         { v.others += v.usable() }

func (v *volume) Space(string) (total, usable int64, err error) { return volumeBytes, v.usable(), nil }

func (v *volume) write(bytes int64) error {
	if v.usable() < bytes {
		return syscall.ENOSPC
	}
	v.others += bytes
	return nil
}

func TestAReserveOutlastsAProgramThatTakesEveryByte(t *testing.T) {
	v := &volume{dir: t.TempDir()}
	r := New(v, v.dir, 8)
	tend := func(what string, want int64) {
		t.Helper()
		if err := r.Tend(volumeBytes, v.usable()); err != nil || v.held() != want {
			t.Fatalf("%s: %d bytes are held, want %d: %v", what, v.held(), want, err)
		}
	}
	tend("an empty volume", 8*mb)
	v.fill()
	tend("a full volume", 7*mb)
	tend("a volume with one step free", 7*mb)
	for _, want := range []int64{6, 5, 4, 4} {
		v.fill()
		tend("a program that goes on writing", want*mb)
	}

	r = New(v, v.dir, 8) // The next process finds what this one held.
	if err := r.Spend(func() error { return v.write(mb) }); err != nil || v.held() != 3*mb {
		t.Fatalf("a write left %d bytes held: %v", v.held(), err)
	}
	if r.MakeRoom(mb); v.usable() != mb {
		t.Fatalf("%d bytes are free", v.usable())
	}
	if err := r.SpendDownTo(mb, func() error { return v.write(4 * mb) }); !IsNoSpace(err) || v.held() != mb {
		t.Fatalf("a large write left %d bytes held: %v", v.held(), err)
	}
	if err := r.Spend(func() error { return v.write(4 * mb) }); !IsNoSpace(err) {
		t.Fatalf("a write beyond the reserve gave %v", err)
	}
	tend("a volume below half the floor", 0)
	v.others = volumeBytes - Floor(volumeBytes)
	tend("a volume at the floor", 8*mb)
}
