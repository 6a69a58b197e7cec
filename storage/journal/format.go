package journal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"sazava/internal/metadata"
)

const (
	// A file starts with two copies of its header, in different sectors: a checksum (4), a sequence (8) and a salt (8).
	headerBytes   = 20
	secondHeader  = 512
	firstEntryAt  = 1024
	saltBytes     = 8
	checksumBytes = 4
	// An entry is the salt (8), a checksum of the rest (4), the length of the batches (4), the topic id (16),
	// the partition (4), the segment's base (8), the position in it (4), the topic's length (1), the topic, and the batches.
	entryHeaderBytes = 49
	// voidBytes is two copies of an entry with no topic and no batches. Were the only one damaged, a replay would undo a cut.
	voidBytes = 2 * entryHeaderBytes
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type salt [saltBytes]byte

// A Key tells one log from all others.
type Key struct {
	TopicID   metadata.TopicID
	Partition int32
}

// An Entry is some batches, and their place. One with no batches voids the earlier entries of all segments below Segment.
type Entry struct {
	Key
	Topic             string
	Segment, Position int64
	Batches           []byte
}

func (e *Entry) size() int { return entryHeaderBytes + len(e.Topic) + len(e.Batches) }

func appendHeaders(dst []byte, sequence uint64, s salt) []byte {
	var block [firstEntryAt]byte
	binary.BigEndian.PutUint64(block[checksumBytes:], sequence)
	copy(block[headerBytes-saltBytes:], s[:])
	binary.BigEndian.PutUint32(block[:], crc32.Checksum(block[checksumBytes:headerBytes], castagnoli))
	copy(block[secondHeader:], block[:headerBytes])
	return append(dst, block[:]...)
}

// readHeader is not ok for a file that is retired, or was never used.
func readHeader(content []byte) (sequence uint64, s salt, ok bool) {
	for _, at := range []int{0, secondHeader} {
		if len(content) < at+headerBytes {
			break
		}
		if h := content[at : at+headerBytes]; binary.BigEndian.Uint32(h) == crc32.Checksum(h[checksumBytes:], castagnoli) {
			return binary.BigEndian.Uint64(h[checksumBytes:]), salt(h[headerBytes-saltBytes:]), true
		}
	}
	return 0, s, false
}

func appendEntry(dst []byte, s salt, e *Entry) []byte {
	checksumAt := len(dst) + saltBytes
	dst = append(append(dst, s[:]...), 0, 0, 0, 0)
	dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(e.Batches))), e.TopicID[:]...)
	dst = binary.BigEndian.AppendUint32(dst, uint32(e.Partition))
	dst = binary.BigEndian.AppendUint64(dst, uint64(e.Segment))
	dst = append(binary.BigEndian.AppendUint32(dst, uint32(e.Position)), byte(len(e.Topic)))
	dst = append(append(dst, e.Topic...), e.Batches...)
	binary.BigEndian.PutUint32(dst[checksumAt:], crc32.Checksum(dst[checksumAt+checksumBytes:], castagnoli))
	return dst
}

// readEntries returns every sound entry of a file, in order. It goes on after one that is torn or damaged.
func readEntries(content []byte, s salt) (entries []Entry) {
	topics := map[string]string{}
	for rest := content[min(firstEntryAt, len(content)):]; ; {
		at := bytes.Index(rest, s[:])
		if at < 0 || len(rest)-at < entryHeaderBytes {
			return entries
		}
		rest = rest[at:]
		batchesAt := entryHeaderBytes + int(rest[entryHeaderBytes-1])
		end := int64(batchesAt) + int64(binary.BigEndian.Uint32(rest[12:]))
		if end > int64(len(rest)) || binary.BigEndian.Uint32(rest[saltBytes:]) != crc32.Checksum(rest[12:end], castagnoli) {
			rest = rest[1:]
			continue
		}
		topic, known := topics[string(rest[entryHeaderBytes:batchesAt])]
		if !known {
			topic = string(rest[entryHeaderBytes:batchesAt])
			topics[topic] = topic
		}
		entries = append(entries, Entry{
			Key:     Key{metadata.TopicID(rest[16:]), int32(binary.BigEndian.Uint32(rest[32:]))},
			Segment: int64(binary.BigEndian.Uint64(rest[36:])), Position: int64(binary.BigEndian.Uint32(rest[44:])),
			Topic: topic, Batches: rest[batchesAt:end],
		})
		rest = rest[end:]
	}
}
