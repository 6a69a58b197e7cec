package storage

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sazava/protocol/batch"
	"sazava/storage/internal/cleaner"
)

// A specimen is a log directory, stopped in one way and in the other, of which a fuzzer replaces one file.
type specimen struct {
	template *node
	written  []batch.Batch
	disks    map[bool]*crashDisk // by whether the stop was clean
	paths    []string
}

func newSpecimen(f tester, wanted func(name string) bool) *specimen {
	p := &specimen{template: newNode(f), disks: map[bool]*crashDisk{}}
	s := newSubject(f, p.template, newCrashDisk())
	check(f, s.run([]step{booting, adding(24), committing}))
	folder := s.memory.find("/data/events-0")
	s.memory.link("/data/events-0/cleaner-checkpoint", newInode(content{bytes: cleaner.Progress{Through: 9}.Encode()}))
	p.written, p.disks[false] = s.written, s.memory.afterPowerCut(keepAll)
	for _, dir := range []string{"/data", "/data/events-0"} {
		for _, name := range slices.Sorted(maps.Keys(s.memory.find(dir).names)) {
			if path := filepath.Join(dir, name); s.memory.find(path) != folder && wanted(name) {
				p.paths = append(p.paths, path)
			}
		}
	}
	check(f, stopping(s))
	p.disks[true] = s.memory.afterPowerCut(keepAll)
	return p
}

// seed adds each file whole, cut short, and with a bit flipped at each of the places that it has.
func (p *specimen) seed(f *testing.F, places ...int) {
	for i, path := range p.paths {
		whole := p.disks[true].find(path).bytes
		f.Add(uint8(i), true, whole)
		f.Add(uint8(i), false, whole[:len(whole)/2])
		f.Add(uint8(i), true, []byte{})
		for _, place := range places {
			if place < len(whole) {
				flipped := slices.Clone(whole)
				flipped[place] ^= 4
				f.Add(uint8(i), true, flipped)
				f.Add(uint8(i), false, flipped)
			}
		}
	}
}

func (p *specimen) with(t *testing.T, path string, clean bool, data []byte) *subject {
	disk := p.disks[clean].afterPowerCut(keepAll)
	disk.link(path, newInode(content{bytes: slices.Clone(data)}))
	return newSubject(located{t, path}, p.template, disk)
}

// exercise makes every kind of read, none of which may panic or hang.
func (s *subject) exercise() {
	offsets := s.log.Offsets()
	s.log.Producers()
	_, _ = s.log.Aborted(offsets.Start, offsets.End)
	_, _ = s.log.OffsetForTime(testTime.UnixMilli()+12, offsets.End)
	_, _ = s.log.MaxTimestampOffset(offsets.End - 1)
	if read, err := s.log.ReadForConsumer(offsets.Start, offsets.End, 300, true); err == nil {
		read.Region.Release()
	}
	if offsets.Start > offsets.LastStable || offsets.LastStable > offsets.HighWatermark || offsets.HighWatermark > offsets.End {
		s.t.Fatalf("%+v", offsets)
	}
}

// FuzzSideFiles checks that no content of an index, checkpoint, snapshot or label costs a record.
func FuzzSideFiles(f *testing.F) {
	p := newSpecimen(f, func(name string) bool { return !strings.HasSuffix(name, ".log") })
	p.seed(f, 7, 14, 25)
	p.paths = append(p.paths, "/data/clean-shutdown", "/data/events-0/cleaner-swap", "/data/events-0/00000000000000000024.snapshot", "checkpoint lines")
	f.Add(uint8(len(p.paths)-3), false, []byte(`{"version":1,"install":["00000000000000000009.log"],"remove":["../x"]}`))
	f.Add(uint8(len(p.paths)-1), true, []byte("events 0 AQAAAAAAAAAAAAAAAAAAAA 3 -1 99\n"))
	f.Fuzz(func(t *testing.T, which uint8, clean bool, data []byte) {
		path := p.paths[int(which)%len(p.paths)]
		// These are believed when they are well formed, or else refused.
		believed := path == "checkpoint lines" || strings.HasSuffix(path, "cleaner-swap")
		if path == "checkpoint lines" {
			path, data = "/data/log-checkpoint", fmt.Appendf(nil, "crc32 %08x\n%s", crc32.ChecksumIEEE(data), data)
		}
		s := p.with(t, path, clean, data)
		if err := s.boot(); err != nil && (believed || path == "/data/meta.properties") {
			return
		} else if check(s.t, err); believed {
			s.exercise()
			return
		}
		s.exercise()
		for offset, want := range p.written {
			got, err := readBatches(s.log, int64(offset), 200)
			if check(s.t, err); len(got) != len(p.written)-offset || !bytes.Equal(got[0], want) {
				s.t.Fatalf("from %d the log holds %s", offset, dump(t, got))
			}
		}
		if got, want := s.log.LastEpoch(), p.written[len(p.written)-1].LeaderEpoch(); got > want {
			s.t.Fatalf("the log claims epoch %d, above %d", got, want)
		}
	})
}

// FuzzSegmentRecovery checks that whatever a segment holds, the log opens, and is sound once it is scrubbed and mended.
func FuzzSegmentRecovery(f *testing.F) {
	p := newSpecimen(f, func(name string) bool { return strings.HasSuffix(name, ".log") })
	p.seed(f, 7, 11, 15, 16, 20, 70, 89, 97)
	f.Add(uint8(0), true, []byte(slices.Concat(p.written[:8]...)))
	f.Fuzz(func(t *testing.T, which uint8, clean bool, data []byte) {
		s := p.with(t, p.paths[int(which)%len(p.paths)], clean, data)
		check(s.t, s.boot())
		s.exercise()
		check(s.t, s.log.Scrub(noPause))
		_, err := patchAll(s.log, nil)
		check(s.t, err)
		got := s.batches()
		for i, b := range got {
			if i > 0 && (b.BaseOffset() <= got[i-1].LastOffset() || b.LeaderEpoch() < got[i-1].LeaderEpoch()) {
				s.t.Fatalf("out of order: %s", dump(t, got))
			}
		}
		if s.log.Offsets().End < int64(len(p.written)) {
			s.t.Fatalf("offsets would be given out twice after %s", dump(t, got))
		}
		s.log.SetHighWatermark(math.MaxInt64)
		s.exercise()
	})
}
