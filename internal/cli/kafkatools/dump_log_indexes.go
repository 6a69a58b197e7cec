package kafkatools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
)

// An indexEntry has an offset, and its position or its time.
type indexEntry struct{ offset, value int64 }

// readIndex stops at the zeros with which Kafka fills an index that is in use.
func readIndex(path string, base int64, timed bool) ([]indexEntry, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var entries []indexEntry
	for in := (kbin.Reader{Src: content}); len(in.Src) > 0; {
		var entry indexEntry
		if timed {
			entry.value = in.Int64()
		}
		if entry.offset = base + int64(in.Int32()); !timed {
			entry.value = int64(in.Int32())
		}
		if !in.Ok() {
			return entries, errors.New("the index ends within an entry")
		}
		if entry.offset == base && len(entries) > 0 {
			break
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func beside(path, extension string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + extension
}

func (d *dumper) checkSanity(path string, base int64, entries []indexEntry) error {
	for i, entry := range entries {
		if entry.offset < base || i > 0 && (entry.offset < entries[i-1].offset || entry.value < entries[i-1].value) {
			return fmt.Errorf("entry %d of the index is out of order", i)
		}
	}
	d.writef("%s passed sanity check.\n", path)
	return nil
}

func (d *dumper) dumpIndex(ctx context.Context, path string, base int64) error {
	entries, err := readIndex(path, base, false)
	switch {
	case err != nil:
		return err
	case len(entries) == 0:
		d.writef("%s is empty.\n", path)
		return nil
	case d.Changed("index-sanity-check"):
		return d.checkSanity(path, base, entries)
	}
	s, err := openSegment(beside(path, ".log"))
	if err != nil {
		return err
	}
	defer s.Close()
	for _, entry := range entries {
		if b, _, err := s.batchAt(entry.value); err != nil {
			d.warnf("Mismatches in :%s\n  Index offset: %d, and no batch at position %d\n", path, entry.offset, entry.value)
		} else if lastOffset(b) != entry.offset {
			d.warnf("Mismatches in :%s\n  Index offset: %d, log offset: %d\n", path, entry.offset, lastOffset(b))
		}
		if !d.Changed("verify-index-only") {
			d.writef("offset: %d position: %d\n", entry.offset, entry.value)
		}
	}
	return ctx.Err()
}

func (d *dumper) dumpTimeIndex(ctx context.Context, path string, base int64) error {
	entries, err := readIndex(path, base, true)
	if err != nil {
		return err
	}
	if d.Changed("index-sanity-check") {
		return d.checkSanity(path, base, entries)
	}
	s, err := openSegment(beside(path, ".log"))
	if err != nil {
		return err
	}
	defer s.Close()
	var position int64
	for i, entry := range entries {
		b, raw, err := s.batchAt(position)
		for ; err == nil && lastOffset(b) < entry.offset; b, raw, err = s.batchAt(position) {
			position += int64(len(raw))
		}
		switch {
		case err != nil && !errors.Is(err, io.EOF) || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case err != nil || lastOffset(b) != entry.offset:
			d.warnf("The following indexed offsets are not found in :%s\nIndexed offset: %d\n", path, entry.offset)
		case b.MaxTimestamp != entry.value:
			d.warnf("Found timestamp mismatch in :%s\n  Index timestamp: %d, log timestamp: %d\n", path, entry.value, b.MaxTimestamp)
		case i > 0 && entries[i-1].value >= entry.value:
			d.warnf("Found out of order timestamp in :%s\n  Index timestamp: %d, Previously indexed timestamp: %d\n", path, entry.value, entries[i-1].value)
		}
		if !d.Changed("verify-index-only") {
			d.writef("timestamp: %d offset: %d\n", entry.value, entry.offset)
		}
	}
	return nil
}

func (d *dumper) dumpAborts(_ context.Context, path string, _ int64) error {
	const entrySize = 34
	content, err := os.ReadFile(path)
	for in := (kbin.Reader{Src: content}); len(in.Src) >= entrySize; {
		d.writef("version: %d producerId: %d firstOffset: %d lastOffset: %d lastStableOffset: %d\n", in.Int16(), in.Int64(), in.Int64(), in.Int64(), in.Int64())
	}
	return err
}

func (d *dumper) dumpProducers(_ context.Context, path string, _ int64) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	in := kbin.Reader{Src: content}
	if version, checksum := in.Int16(), in.Uint32(); !in.Ok() || version != 1 || checksum != castagnoli(in.Src) {
		d.warnf("Snapshot is corrupt: %s has another version than 1, or fails its checksum\n", path)
		return nil
	}
	for count := in.ArrayLen(); count > 0 && in.Ok(); count-- {
		id, epoch, lastSequence, last, delta, timestamp := in.Int64(), in.Int16(), in.Int32(), in.Int64(), in.Int32(), in.Int64()
		coordinatorEpoch, open := in.Int32(), in.Int64()
		d.writef("producerId: %d producerEpoch: %d coordinatorEpoch: %d currentTxnFirstOffset: %s lastTimestamp: %d",
			id, epoch, coordinatorEpoch, optionalLong(open >= 0, open), timestamp)
		if last >= 0 {
			d.writef(" firstSequence: %d lastSequence: %d lastOffset: %d offsetDelta: %d timestamp: %d", (lastSequence-delta)&math.MaxInt32, lastSequence, last, delta, timestamp)
		}
		d.writef("\n")
	}
	return in.Complete()
}
