package storage

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

var flipShare = flag.Float64("damage.share", 0.01, "the share of all bits of a log that are flipped, one at a time")

func noPause(int) error { return nil }

func isDamaged(log *Log) bool {
	_, damaged := log.Damage(0)
	return damaged
}

// patchAll answers for the other replicas, which hold those batches, and counts what is set aside.
func patchAll(log *Log, others []batch.Batch) (setAside int, err error) {
	for {
		damage, ok := log.Damage(0)
		if !ok {
			return setAside, nil
		}
		held := slices.DeleteFunc(slices.Clone(others), func(b batch.Batch) bool {
			return b.BaseOffset() < damage.From || b.BaseOffset() >= damage.To
		})
		outcome, err := log.Patch(Patch{Damage: damage, Below: damage.To, Final: true, Copies: []Copy{{Batches: slices.Concat(held...)}}})
		if err != nil {
			return setAside, err
		}
		if outcome == SetAside {
			setAside++
		}
	}
}

// readMending reads all of a log, from a place in the middle first, and patches it whenever a read is refused.
func readMending(t tester, log *Log, first int64, others []batch.Batch) (all []batch.Batch, setAside int) {
	t.Helper()
	for _, from := range []int64{first, 0} {
		var err error
		if all, err = readBatches(log, from, 200); errors.Is(err, records.ErrDamaged) {
			count, patchErr := patchAll(log, others)
			check(t, patchErr)
			all, err = readBatches(log, from, 200)
			setAside += count
		}
		if check(t, err); len(all) == 0 || all[0].BaseOffset() > from {
			t.Fatalf("a read from %d gave %s", from, dump(t, all))
		}
	}
	return all, setAside
}

func TestAnyFlippedBitCostsOneBatchAtMost(t *testing.T) {
	p := newSpecimen(t, func(name string) bool { return strings.HasSuffix(name, ".log") })
	sound := newSubject(t, p.template, p.disks[true].afterPowerCut(keepAll))
	check(t, sound.boot())
	span := sound.log.Offsets()
	derived := derivedFrom(t, sound.log, span)
	for _, mode := range []string{"running", "stopped", "killed", "killed before any checkpoint"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			random, offset := rand.New(rand.NewPCG(1, uint64(len(mode)))), int64(0)
			for _, path := range p.paths {
				for at, content := 0, p.disks[true].find(path).bytes; at < len(content); at, offset = at+len(p.written[offset]), offset+1 {
					for bit := range 8 * len(p.written[offset]) {
						if random.Float64() >= *flipShare {
							continue
						}
						where, lone := located{t, fmt.Sprintf("bit %d of offset %d", bit, offset)}, random.IntN(2) == 0
						s := p.flipped(where, mode, path, 8*at+bit)
						others := p.written
						if lone {
							others = nil
						}
						got, setAside := readMending(where, s.log, offset, others)
						want := slices.Clone(p.written)
						if lost := lone && bit/8 > 16 && !want[offset].IsControl(); lost != (setAside == 1) {
							where.Fatalf("%d stretches were set aside", setAside)
						} else if lost {
							want[offset] = batch.Empty(offset, 0, want[offset].LeaderEpoch())
						}
						// Where an epoch begins, or a log ends, no neighbour says which epoch a batch had.
						if edge := offset%7 >= 4 || offset%7 == 0 || offset == span.End-1; edge && strings.HasPrefix(mode, "killed") && len(got) == len(want) &&
							(bit/8 >= 12 && bit/8 < 16 || setAside == 1 || lone) {
							got[offset].SetLeaderEpoch(want[offset].LeaderEpoch())
						} else if setAside == 0 && derivedFrom(where, s.log, span) != derived {
							where.Fatalf("the log derives\n%s\nwant\n%s", derivedFrom(where, s.log, span), derived)
						}
						if !bytes.Equal(slices.Concat(got...), slices.Concat(want...)) || s.log.Offsets().End != span.End {
							where.Fatalf("the log holds\n%s\nwant\n%s", dump(t, got), dump(t, want))
						}
					}
				}
			}
		})
	}
}

// flipped returns a running log in which one bit of a file has changed.
func (p *specimen) flipped(t tester, mode, path string, bit int) *subject {
	disk := p.disks[!strings.HasPrefix(mode, "killed")].afterPowerCut(keepAll)
	disk.link(path, newInode(content{bytes: slices.Clone(disk.find(path).bytes)}))
	s := newSubject(t, p.template, disk)
	if mode == "killed before any checkpoint" {
		check(t, disk.RemoveAll("/data/log-checkpoint"))
	}
	if mode == "killed before any checkpoint" || bit%2 == 0 { // a log that was never compacted
		check(t, disk.RemoveAll("/data/events-0/cleaner-checkpoint"))
	}
	if mode == "running" {
		check(t, s.boot())
	}
	disk.find(path).bytes[bit/8] ^= 1 << (bit % 8)
	if mode != "running" {
		check(t, s.boot())
	}
	return s
}

func TestAFlippedBitInAnAbortIndexChangesNoAnswer(t *testing.T) {
	t.Parallel()
	p := newSpecimen(t, func(name string) bool { return strings.HasSuffix(name, ".txnindex") })
	sound := newSubject(t, p.template, p.disks[true].afterPowerCut(keepAll))
	check(t, sound.boot())
	want := derivedFrom(t, sound.log, sound.log.Offsets())
	for _, path := range p.paths {
		for bit := 0; bit < 8*len(p.disks[true].find(path).bytes); bit += 8 {
			s := p.flipped(t, "stopped", path, bit)
			if got := derivedFrom(t, s.log, s.log.Offsets()); got != want {
				t.Fatalf("with bit %d of %s flipped the log derives\n%s\nwant\n%s", bit, path, got, want)
			}
		}
	}
}

func TestWideDamageKeepsItsOffsetsAndAllSoundRecords(t *testing.T) {
	for name, test := range map[string]struct {
		segment  int
		edit     func([]byte) []byte
		from, to int64
	}{
		"zeros over three batches":  {0, func(b []byte) []byte { clear(b[2*batchBytes+30 : 4*batchBytes+30]); return b }, 2, 5},
		"an old segment is short":   {1, func(b []byte) []byte { return b[:2*batchBytes] }, 12, 20},
		"an old segment is empty":   {1, func([]byte) []byte { return nil }, 10, 20},
		"the last segment is short": {2, func(b []byte) []byte { return b[:2*batchBytes+5] }, 22, 25},
		"the last segment is zeros": {2, func(b []byte) []byte { clear(b); return b }, 20, 25},
	} {
		for _, lone := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", lone ", lone), func(t *testing.T) {
				t.Parallel()
				n := startNode(t)
				fill(t, n.log, 25)
				n.checkpoint()
				n.kill()
				n.start()
				written, err := readBatches(n.log, 0, 1000)
				check(t, err)
				n.kill()
				editFile(t, n.files("*.log")[test.segment], test.edit)
				n.start()
				fill(t, n.log, 1)
				n.stop() // the damage must not be forgotten, or pass for a gap
				n.start()
				check(t, n.log.Scrub(noPause))
				damage, _ := n.log.Damage(0)
				if outcome, err := n.log.Patch(Patch{Damage: damage, Below: damage.To}); damage != (Damage{From: test.from, To: test.to}) || outcome != Waiting || err != nil {
					t.Fatalf("the damage is %+v, and before all have answered a patch gives %d, %v", damage, outcome, err)
				}
				if !lone {
					part := Patch{Damage: damage, Below: test.from + 1, Copies: []Copy{{Batches: written[test.from]}}}
					_, err = n.log.Patch(part)
					check(t, err)
					_, err = patchAll(n.log, written)
					check(t, err)
					wantRecords(t, n.log, 0, 26)
					return
				}
				got, setAside := readMending(t, n.log, 0, nil)
				want := slices.Concat(slices.Concat(written[:test.from]...), batch.Empty(test.from, int32(test.to-test.from-1), 0), slices.Concat(written[test.to:]...))
				if !bytes.Equal(slices.Concat(got[:len(got)-1]...), want) || n.log.Offsets().End != 26 || setAside != 1 || len(n.files("*.damaged")) != 1 {
					t.Errorf("the log holds %s, beside %q", dump(t, got), n.files("*.damaged"))
				}
			})
		}
	}
}

func TestRecordsAreCheckedOnceTheyAreMinutesOld(t *testing.T) {
	t.Parallel()
	n := startRoomyNode(t, t.TempDir())
	for minutes := range 6 {
		check(t, n.log.Tend(time.Now().Add(time.Duration(minutes)*time.Minute)))
	}
	editFile(t, n.files("*.log")[0], func(b []byte) []byte { b[21*batchBytes+7] ^= 0x80; return b })
	wantRecords(t, n.log, 0, 200)
	read := func() int64 {
		before := n.disk.bytesRead.Load()
		read, err := n.log.Read(0, math.MaxInt64, 1<<20, true)
		check(t, err)
		read.Region.Release()
		return n.disk.bytesRead.Load() - before
	}
	if read(); read() > 0 {
		t.Error("old records are checked again and again")
	}
}

func TestABatchInsideARecordIsNotTakenForTheNext(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	inner := slices.Clone(idempotent(0))
	inner.SetBaseOffset(1)
	var builder batch.Builder
	builder.Add(testTime.UnixMilli(), nil, inner)
	_, err := n.log.Append(builder.Finish(nil), producers.AppendOptions{Now: testTime})
	check(t, err)
	fill(t, n.log, 2)
	n.kill()
	editFile(t, n.files("*.log")[0], flip(30))
	n.start()
	if got, _ := readMending(t, n.log, 0, nil); len(got) != 3 || got[1].ProducerID() >= 0 {
		t.Errorf("the log holds %s", dump(t, got))
	}
}

func TestALostAbortMarkerComesBackFromTheIndex(t *testing.T) {
	t.Parallel()
	n := startCompacted(t)
	n.transact(1, "a=aborted")
	n.end(1, false)
	n.transact(1, "b=committed")
	n.end(1, true)
	marker := len(n.batches()[0])
	editFile(t, n.files("*.log")[0], func(b []byte) []byte { clear(b[marker:][:70]); return b })
	check(t, n.log.Scrub(noPause))
	_, err := patchAll(n.log, nil)
	if check(t, err); fmt.Sprint(n.table()) != "map[b:committed]" {
		t.Errorf("a reader of committed records gets %v", n.table())
	}
}

func TestCompactionWaitsForDamageAndThenGoesOn(t *testing.T) {
	t.Parallel()
	n := startCompacted(t)
	n.put("a=1", "b=1", "c=1")
	n.roll()
	n.put("a=2", "c=2")
	n.roll()
	written := n.batches()
	editFile(t, n.files("*.log")[1], flip(65))
	if err := n.tryCompact(); !errors.Is(err, records.ErrCorrupt) {
		t.Fatalf("a pass over damage gave %v", err)
	}
	n.compact()
	_, err := patchAll(n.log, written)
	check(t, err)
	n.compact()
	if got := fmt.Sprint(n.table()); got != "map[a:2 b:1 c:2]" || n.log.CleanedThrough() != 5 {
		t.Errorf("the log gives %s, and is cleaned through %d", got, n.log.CleanedThrough())
	}
}

func TestAForkedCopyMendsNothing(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	fill(t, n.log, 5)
	written, err := readBatches(n.log, 0, 1000)
	check(t, err)
	editFile(t, n.files("*.log")[0], flip(2*batchBytes+70))
	check(t, n.log.Scrub(noPause))
	written[2].SetLeaderEpoch(1)
	if setAside, err := patchAll(n.log, written); setAside != 1 || err != nil {
		t.Errorf("%d stretches were set aside: %v", setAside, err)
	}
	if kept, err := os.ReadFile(n.files("*.damaged")[0]); len(kept) != batchBytes {
		t.Errorf("kept %d bytes: %v", len(kept), err)
	}
}

func TestAShortageCostsADamagedLogNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t, t.TempDir())
	n.startQuiet()
	fill(t, n.log, 60)
	n.checkpoint()
	editFile(t, n.files("*.log")[2], flip(70))
	check(t, n.log.Scrub(noPause))
	n.disk.obey(failing("write", ".cleaned", syscall.ENOSPC))
	if _, err := patchAll(n.log, nil); !errors.Is(err, vfs.ErrDiskFull) || n.log.Err() != nil || len(n.files("*d")) > 0 {
		t.Fatalf("a patch with no space gave %v, and left %q", err, n.files("*d"))
	}

	n.disk.obey(func(op, _ string) error {
		if op == "rename" || op == "remove" {
			return syscall.EMFILE
		}
		return nil
	})
	check(t, n.log.AdvanceStart(15))
	if err := n.log.Retain(testTime); !errors.Is(err, ErrNeedsMending) {
		t.Fatalf("retention with no descriptors gave %v", err)
	}
	n.disk.heal()
	check(t, n.log.Mend())
	if check(t, n.log.Scrub(noPause)); n.log.Offsets().End != 60 || !isDamaged(n.log) {
		t.Errorf("the log has %+v, and damage: %t", n.log.Offsets(), isDamaged(n.log))
	}
}

func TestATruncationBelievesNoDamagedHeader(t *testing.T) {
	t.Parallel()
	for _, place := range []int{7, 16, 25} { // the offset, the format and the number of offsets
		n := newNode(t, t.TempDir())
		n.config.IndexIntervalBytes = 400
		n.startQuiet()
		fill(t, n.log, 60)
		written, err := readBatches(n.log, 0, 1000)
		check(t, err)
		editFile(t, n.files("*.log")[1], flip(batchBytes+place))
		check(t, n.log.TruncateTo(12))
		readMending(t, n.log, 0, written)
		wantRecords(t, n.log, 0, 12)
	}
}

func TestAFollowerGoesOnFromWithinOffsetsThatWereSetAside(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	fill(t, n.log, 3)
	if check(t, n.log.AppendReplicated(batch.Empty(1, 5, 0), 0, testTime)); n.log.Offsets().End != 7 {
		t.Errorf("the log has %+v", n.log.Offsets())
	}
}

func TestAReadErrorThatPassesCostsNoRecord(t *testing.T) {
	t.Parallel()
	n := newNode(t, t.TempDir())
	n.startQuiet()
	fill(t, n.log, 25)
	n.disk.obey(failing("read", "10.log", syscall.EIO))
	check(t, n.log.Scrub(noPause))
	if _, err := patchAll(n.log, nil); !errors.Is(err, syscall.EIO) || n.log.Err() != nil {
		t.Fatalf("a patch of unreadable bytes gave %v, and the log has the error %v", err, n.log.Err())
	}
	n.disk.heal()
	if setAside, err := patchAll(n.log, nil); setAside > 0 || err != nil {
		t.Fatalf("%d stretches were set aside: %v", setAside, err)
	}
	wantRecords(t, n.log, 0, 25)
}

func TestAFollowerThatWasBehindTheTimeKeepsItsProducers(t *testing.T) {
	t.Parallel()
	n, b := startNode(t), idempotent(0)
	n.log.SetFollowing(true)
	n.log.SetLeaderTime(time.Now())
	b.SetLeaderEpoch(0)
	check(t, n.log.AppendReplicated(b, 0, time.Now().Add(-8*day)))
	if n.log.ExpireProducers(time.Now(), day); len(n.log.Producers()) != 1 {
		t.Error("the producer was forgotten once the clock was put right")
	}
}

func TestZerosInRecordsDoNotMakeDamageATornTail(t *testing.T) {
	for name, test := range map[string]struct {
		checkpointed bool
		edit         func(content []byte, size int)
	}{
		"a bit in each of the last two batches": {false, func(b []byte, size int) { b[3*size-9] ^= 1; b[4*size-9] ^= 1 }},
		"a bit in each of two earlier batches":  {false, func(b []byte, size int) { b[2*size-9] ^= 1; b[3*size-9] ^= 1 }},
		"a byte of an acknowledged last batch":  {true, func(b []byte, size int) { b[4*size-9] ^= 0xff }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, t.TempDir())
			n.startQuiet()
			var builder batch.Builder
			builder.Add(testTime.UnixMilli(), nil, make([]byte, 64))
			b := builder.Finish(nil)
			for range 4 {
				_, err := n.log.Append(b, producers.AppendOptions{Now: testTime})
				check(t, err)
			}
			if n.log.SetHighWatermark(4); test.checkpointed {
				check(t, n.store.dirs[0].checkpoint())
			}
			n.kill()
			editFile(t, n.files("*.log")[0], func(content []byte) []byte { test.edit(content, len(b)); return content })
			if n.start(); n.log.Offsets().End != 4 {
				t.Errorf("the log has %+v", n.log.Offsets())
			}
		})
	}
}
