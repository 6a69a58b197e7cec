package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch/internal/codec"
)

func TestCheckKeepsRecordsAsSentAndMendsTheGreatestTimestamp(t *testing.T) {
	for _, f := range append(framings, framing{"zstd level 22", Zstd, zstdStream(27)}) {
		t.Run(f.name, func(t *testing.T) {
			sent := f.send(sample(700))
			buf := bytes.Clone(sent)
			b, err := Check(buf, defaultRules())
			if err != nil {
				t.Fatal(err)
			}
			if &b[0] != &buf[0] || !bytes.Equal(b[HeaderSize:], sent[HeaderSize:]) {
				t.Error("the records were copied or changed")
			}
			if b.MaxTimestamp() != now+100 || len(consume(t, b)) != 700 {
				t.Errorf("greatest timestamp %d, %d records", b.MaxTimestamp(), len(consume(t, b)))
			}
		})
	}
}

func TestCheckRefusesBadBatches(t *testing.T) {
	type header = kmsg.RecordBatch
	edited := func(edit func(*header)) []byte { return plain.send(sample(3), edit) }
	oneRecord := func(encoded ...byte) []byte {
		return plain.send(sample(1), func(b *header) { b.Records = append([]byte{byte(2 * len(encoded))}, encoded...) })
	}
	good := plain.send(sample(3))
	patched := func(at int, with ...byte) []byte { return slices.Replace(bytes.Clone(good), at, at+len(with), with...) }
	if _, err := Check(oneRecord(0, 0, 0, 1, 1, 0), defaultRules()); err != nil {
		t.Fatalf("the record that the malformed ones derive from: %v", err)
	}
	for name, c := range map[string]struct {
		buf  []byte
		want error
	}{
		"null":                       {nil, ErrInvalid},
		"cut":                        {good[:len(good)-1], ErrInvalid},
		"two batches":                {slices.Concat(good, good), ErrInvalid},
		"a stray byte":               {append(bytes.Clone(good), 0), ErrInvalid},
		"format 1":                   {patched(magicAt, 1), ErrInvalid},
		"format 3":                   {patched(magicAt, 3), ErrCorrupt},
		"negative length":            {patched(lengthAt, 0xff), ErrCorrupt},
		"flipped bit":                {patched(len(good)-2, 0x55), ErrCorrupt},
		"base offset":                {edited(func(b *header) { b.FirstOffset = 1 }), ErrInvalid},
		"no records":                 {plain.send(nil), ErrInvalid},
		"count against offsets":      {edited(func(b *header) { b.NumRecords = 2 }), ErrInvalid},
		"fewer records than counted": {edited(func(b *header) { b.NumRecords, b.LastOffsetDelta = math.MaxInt32, math.MaxInt32-1 }), ErrInvalid},
		"more records than counted":  {edited(func(b *header) { b.NumRecords, b.LastOffsetDelta = 2, 1 }), ErrInvalid},
		"marker":                     {Marker{ProducerID: 1}.Batch(now), ErrInvalid},
		"unknown codec":              {edited(func(b *header) { b.Attributes = 5 }), ErrInvalid},
		"transaction of no producer": {edited(func(b *header) { b.Attributes = transactionalBit }), ErrInvalid},
		"producer with no sequence":  {edited(func(b *header) { b.ProducerID, b.ProducerEpoch = 1, 0 }), ErrInvalid},
		"producer with no epoch":     {edited(func(b *header) { b.ProducerID, b.FirstSequence = 1, 0 }), ErrInvalid},
		"too large":                  {plain.send([]kmsg.Record{{Value: make([]byte, 1<<20)}}), ErrTooLarge},
		"key beyond the record":      {oneRecord(0, 0, 0, 100, 1, 0), ErrInvalid},
		"key of length -2":           {oneRecord(0, 0, 0, 3, 1, 0), ErrInvalid},
		"no header count":            {oneRecord(0, 0, 0, 1, 1), ErrInvalid},
		"negative header count":      {oneRecord(0, 0, 0, 1, 1, 1), ErrInvalid},
		"missing header":             {oneRecord(0, 0, 0, 1, 1, 2), ErrInvalid},
		"null header name":           {oneRecord(0, 0, 0, 1, 1, 2, 1, 1), ErrInvalid},
		"padded record":              {oneRecord(0, 0, 0, 1, 1, 0, 0), ErrInvalid},
		"varint of six bytes":        {oneRecord(0, 0, 0x80, 0x80, 0x80, 0x80, 0x80, 0, 1, 1, 0), ErrInvalid},
	} {
		if _, err := Check(c.buf, defaultRules()); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestCheckRefusesDamagedCompression(t *testing.T) {
	for _, f := range framings[1:] {
		for name, edit := range map[string]func(*kmsg.RecordBatch){
			"empty":        func(b *kmsg.RecordBatch) { b.Records = nil },
			"cut in half":  func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)/2] },
			"cut by one":   func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)-1] },
			"uncompressed": func(b *kmsg.RecordBatch) { b.Records = encodeRecords(sample(50)) },
		} {
			if _, err := Check(f.send(sample(50), edit), defaultRules()); !errors.Is(err, ErrInvalid) {
				t.Errorf("%s, %s: %v", f.name, name, err)
			}
		}
		if _, err := Check(f.send(sample(50)), defaultRules()); err != nil {
			t.Errorf("%s, after the failures: %v", f.name, err)
		}
	}
}

func TestCheckRefusesSnappyThatJavaCannotRead(t *testing.T) {
	standard := func(src []byte) []byte { return s2.EncodeSnappy(nil, src) }
	extended := func(src []byte) []byte { return s2.Encode(nil, src) }
	framed := func(version uint32, encode func([]byte) []byte) func([]byte) []byte {
		return func(src []byte) []byte {
			out, block := []byte("\x82SNAPPY\x00"), encode(src)
			for _, field := range []uint32{version, 1, uint32(len(block))} {
				out = binary.BigEndian.AppendUint32(out, field)
			}
			return append(out, block...)
		}
	}
	for name, c := range map[string]struct {
		encode func([]byte) []byte
		want   error
	}{
		"standard":          {framed(1, standard), nil},
		"raw S2":            {extended, ErrInvalid},
		"framed S2":         {framed(1, extended), ErrInvalid},
		"framing version 0": {framed(0, standard), ErrInvalid},
	} {
		if _, err := Check(framing{name, Snappy, c.encode}.send(sample(200)), defaultRules()); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestCheckNamesTheRecordsAtFault(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func([]kmsg.Record, *Rules)
		want    error
		indexes []int32
	}{
		"keyless, not compacted": {func(r []kmsg.Record, _ *Rules) { r[1].Key = nil }, nil, nil},
		"empty key":              {func(r []kmsg.Record, rules *Rules) { r[1].Key, rules.RequireKeys = []byte{}, true }, nil, nil},
		"keyless":                {func(r []kmsg.Record, rules *Rules) { r[1].Key, r[3].Key, rules.RequireKeys = nil, nil, true }, ErrInvalid, []int32{1, 3}},
		"offset delta":           {func(r []kmsg.Record, _ *Rules) { r[2].OffsetDelta = 1 }, ErrInvalid, []int32{2}},
		"an hour ahead":          {func(r []kmsg.Record, _ *Rules) { r[2].TimestampDelta64 = 3_600_000 }, nil, nil},
		"over an hour ahead":     {func(r []kmsg.Record, _ *Rules) { r[2].TimestampDelta64 = 3_600_001 }, ErrTimestamp, []int32{2}},
		"no bound ahead":         {func(r []kmsg.Record, rules *Rules) { r[2].TimestampDelta64, rules.AfterMax = 1<<62, math.MaxInt64 }, nil, nil},
		"too old":                {func(_ []kmsg.Record, rules *Rules) { rules.BeforeMax = 99 }, ErrTimestamp, []int32{0, 3}},
		"no timestamp":           {func(r []kmsg.Record, rules *Rules) { r[1].TimestampDelta64, rules.BeforeMax = -1-now, 100 }, nil, nil},
		"the broker's time":      {func(r []kmsg.Record, rules *Rules) { r[2].TimestampDelta64, rules.LogAppendTime = 1<<40, true }, nil, nil},
		"time outranks key": {func(r []kmsg.Record, rules *Rules) {
			r[0].TimestampDelta64, r[1].Key, rules.RequireKeys = 1<<40, nil, true
		}, ErrTimestamp, []int32{0, 1}},
	} {
		for _, f := range framings[:3] {
			records, rules := sample(4), defaultRules()
			c.edit(records, &rules)
			_, err := Check(f.send(records), rules)
			var indexes []int32
			if refused, ok := errors.AsType[*RecordsError](err); ok {
				for _, r := range refused.Records {
					indexes = append(indexes, r.Index)
				}
			}
			if !errors.Is(err, c.want) || !slices.Equal(indexes, c.indexes) {
				t.Errorf("%s, %s: got %v for %v, want %v for %v", name, f.name, err, indexes, c.want, c.indexes)
			}
		}
	}
}

func TestCheckBoundsItsListOfRecords(t *testing.T) {
	rules := defaultRules()
	rules.Now, rules.AfterMax = 0, 0
	_, err := Check(plain.send(sample(2*recordErrorsMax)), rules)
	if refused, ok := errors.AsType[*RecordsError](err); !ok || len(refused.Records) != recordErrorsMax {
		t.Errorf("got %v", err)
	}
}

func TestCheckOwnsTheTimestampTypeAndTheHorizon(t *testing.T) {
	claims := func(b *kmsg.RecordBatch) { b.Attributes |= logAppendTimeBit | deleteHorizonBit }
	b, err := Check(plain.send(sample(3), claims), defaultRules())
	if err != nil || b.attributes() != 0 || b.VerifyCRC() != nil {
		t.Errorf("a client's claims were kept: %v", err)
	}

	rules := defaultRules()
	rules.LogAppendTime, rules.Now = true, now+5
	if _, err := Check(plain.send(sample(3), claims), rules); !errors.Is(err, ErrTimestamp) {
		t.Errorf("a client set LogAppendTime: %v", err)
	}
	if b, err = Check(plain.send(sample(3)), rules); err != nil {
		t.Fatal(err)
	}
	for _, r := range consume(t, b) {
		if r.Timestamp.UnixMilli() != now+5 || r.Attrs.TimestampType() != 1 {
			t.Errorf("record %d has time %d of type %d", r.Offset, r.Timestamp.UnixMilli(), r.Attrs.TimestampType())
		}
	}
}

func TestCheckRecompresses(t *testing.T) {
	want := show(consume(t, plain.send(sample(100))))
	targets := []Compression{{Uncompressed, 0}, {Gzip, -1}, {Gzip, 9}, {Snappy, 0}, {Lz4, 9}, {Lz4, 1}, {Lz4, 17}, {Zstd, 3}, {Zstd, -131072}}
	for _, f := range framings {
		sent := f.send(sample(100))
		for _, to := range targets {
			rules := defaultRules()
			rules.Recompress, rules.Compression = true, to
			b, err := Check(bytes.Clone(sent), rules)
			if err != nil || b.Codec() != to.Codec || !slices.Equal(show(consume(t, b)), want) {
				t.Fatalf("%s to %v: wrong records, or %v", f.name, to, err)
			}
			switch body := b[HeaderSize:]; {
			case to.Codec == f.codec:
				if !bytes.Equal(body, sent[HeaderSize:]) {
					t.Errorf("%s was compressed again", f.name)
				}
			case to.Codec == Snappy && !bytes.HasPrefix(body, []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01")):
				t.Errorf("snappy starts with %x", body[:16])
			case to.Codec == Lz4 && body[4]&0x20 == 0:
				t.Error("lz4 blocks depend on each other")
			}
		}
	}
}

func TestCheckBoundsWhatIsDecompressed(t *testing.T) {
	sent := framings[1].send([]kmsg.Record{{Value: make([]byte, 5000)}})
	rules := defaultRules()
	rules.MaxBytes, rules.Recompress = 1000, true
	if _, err := Check(sent, rules); !errors.Is(err, ErrTooLarge) {
		t.Errorf("too large once stored uncompressed: %v", err)
	}
	rules = defaultRules()
	rules.MaxRecordBytes = 1000
	if _, err := Check(sent, rules); !errors.Is(err, ErrInvalid) {
		t.Errorf("a record over its own limit: %v", err)
	}
}

func TestCheckRefusesABombWithoutHoldingIt(t *testing.T) {
	runtime.GC() // twice empties the pool: the worst case has no buffer yet
	runtime.GC()
	// A zstd frame of run-length blocks, 4 bytes for each 128 KiB, that makes 8 GiB.
	frame := append([]byte("\x28\xb5\x2f\xfd\x00\x58"), bytes.Repeat([]byte("\x02\x00\x10\x00"), 1<<16)...)
	bomb := plain.send(sample(1), func(b *kmsg.RecordBatch) { b.Attributes, b.Records = int16(Zstd), frame })
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Check(bomb, defaultRules())
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrTooLarge) || used > decompressedBytesMax {
		t.Errorf("%v, after allocating %d bytes", err, used)
	}
}

func TestTheOtherCodecsStopAtTheirLimit(t *testing.T) {
	work := codec.Get()
	defer work.Release()
	records := sample(500)
	size := len(encodeRecords(records))
	for _, f := range framings[1:5] {
		b := Batch(f.send(records))
		if _, err := b.decompress(work, size-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, a byte over the limit: %v", f.name, err)
		}
		if out, err := b.decompress(work, size); err != nil || len(out) != size {
			t.Errorf("%s, at the limit: %d bytes, %v", f.name, len(out), err)
		}
	}
}

func TestCheckTakesABatchBeyondThePooledBuffer(t *testing.T) {
	for _, f := range []framing{framings[2], framings[5]} {
		if _, err := Check(f.send([]kmsg.Record{{Value: make([]byte, codec.PooledBytes+1<<16)}}), defaultRules()); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, framing := range framings {
		f.Add(framing.send(sample(3)))
		f.Add(framing.send(sample(3), func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)-3] }))
	}
	f.Add([]byte(Marker{ProducerID: 1}.Batch(now)))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, buf []byte) {
		if buf = bytes.Clone(buf); len(buf) >= HeaderSize {
			withChecksum(buf) // or hardly any input would get further
			_, _ = Batch(buf).Marker()
		}
		b, err := Check(buf, defaultRules())
		if err != nil {
			if !slices.ContainsFunc([]error{ErrCorrupt, ErrInvalid, ErrTooLarge, ErrTimestamp}, func(kind error) bool { return errors.Is(err, kind) }) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return
		}
		want, count := consume(t, b), 0
		for r, err := range b.Records() {
			if err != nil || count >= len(want) || r.Offset != int64(count) || r.Timestamp > b.MaxTimestamp() ||
				!bytes.Equal(r.Key, want[count].Key) || !bytes.Equal(r.Value, want[count].Value) {
				t.Fatalf("record %d is %+v, %v", count, r, err)
			}
			count++
		}
		if count != int(b.RecordCount()) || count != len(want) {
			t.Fatalf("read %d records of %d, and a consumer %d", count, b.RecordCount(), len(want))
		}
	})
}
