package tier

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"sort"

	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage"
	"sazava/storage/epochs"
)

const (
	// blockBytes is what a consumer asks of a partition by default. Only a block of one batch is larger.
	blockBytes = 1 << 20
	// documentBytesMax bounds an index, or a topic's description.
	documentBytesMax = 256 << 20
	documentVersion  = 1
)

// An index is the object beside a copy's batches.
type index struct {
	// Name is the copy's, so that no other's index can pass for it.
	Name string `json:"name"`
	// Start is where the log began when the copy was made. The epochs, and the copies before this one, may reach back no further.
	Start  int64   `json:"start"`
	Blocks []block `json:"blocks"`
	// Aborts are all that overlap the copy, so a reader never looks for a marker elsewhere.
	Aborts    []storage.Abort `json:"aborts"`
	Epochs    epochs.History  `json:"epochs"`
	Producers []byte          `json:"producers"`
}

// A block is a run of whole batches that begins and ends with records.
type block struct {
	Position int64 `json:"position"`
	Size     int   `json:"size"`
	Base     int64 `json:"base"`
	End      int64 `json:"end"`
	Time     int64 `json:"time"`
	// CRC also covers the offsets, lengths and epochs, which the batches' own checksums leave out.
	CRC uint32 `json:"crc"`
}

// find returns the number of the first block that ends above offset, or their count.
func (x *index) find(offset int64) int {
	return sort.Search(len(x.Blocks), func(i int) bool { return x.Blocks[i].End > offset })
}

func (x *index) abortedIn(from, to int64) (found []records.AbortedTransaction) {
	for _, a := range x.Aborts {
		if a.LastOffset >= from && a.FirstOffset < to {
			found = append(found, records.AbortedTransaction{ProducerID: a.ProducerID, FirstOffset: a.FirstOffset})
		}
	}
	return found
}

func castagnoli(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// A scan is what one pass over a local segment learns.
type scan struct {
	blocks []block
	md5    []byte
	// base and next span the batches that were sound, and epoch is that of the last.
	base, next int64
	epoch      int32
}

// scanRegion checks every batch, so that no damage is copied.
func scanRegion(region records.Region) (s scan, _ error) {
	in, sum := io.NewSectionReader(region.Source, region.Position, int64(region.Size)), md5.New()
	buf, abuts := make([]byte, 0, min(region.Size, blockBytes/4)), false
	for position := int64(0); position < in.Size(); {
		buf = buf[:min(int64(cap(buf)), in.Size()-position)]
		if _, err := in.ReadAt(buf, position); err != nil {
			return s, err
		}
		rest := buf
		for b, after, err := batch.Next(rest); err == nil; b, after, err = batch.Next(rest) {
			if err := b.VerifyCRC(); err != nil || b.BaseOffset() < s.next || b.LeaderEpoch() < s.epoch {
				return s, records.ErrCorrupt
			}
			if position == 0 {
				s.base = b.BaseOffset()
			}
			if b.RecordCount() > 0 {
				s.add(b, position, abuts)
			}
			s.next, s.epoch, abuts = b.LastOffset()+1, b.LeaderEpoch(), b.RecordCount() > 0
			position, rest = position+int64(len(b)), after
		}
		sum.Write(buf[:len(buf)-len(rest)])
		if len(rest) == len(buf) { // the first batch is larger than the buffer, or is none
			if len(buf) < batch.HeaderSize || batch.Batch(buf).CheckHeader() != nil || int64(batch.Batch(buf).Size()) > in.Size()-position {
				return s, records.ErrCorrupt
			}
			buf = make([]byte, 0, batch.Batch(buf).Size())
		}
	}
	s.md5 = sum.Sum(nil)
	return s, nil
}

// add begins a new block after a batch that compaction has emptied, since some clients stall on those.
func (s *scan) add(b batch.Batch, position int64, abuts bool) {
	if !abuts || s.blocks[len(s.blocks)-1].Size+len(b) > blockBytes {
		s.blocks = append(s.blocks, block{Position: position, Base: b.BaseOffset(), Time: -1})
	}
	last := &s.blocks[len(s.blocks)-1]
	last.Size, last.End, last.Time, last.CRC = last.Size+len(b), b.LastOffset()+1, max(last.Time, b.MaxTimestamp()), castagnoli(last.CRC, b)
}

// readFrom fills buf with the block's batches, and checks them. It lowers their epochs to the copy's, which a restore has lowered.
func (b *block) readFrom(in io.Reader, buf []byte, epoch int32) error {
	if _, err := io.ReadFull(in, buf); err != nil {
		return err
	}
	if castagnoli(0, buf) != b.CRC {
		return fmt.Errorf("%w: the checksum of offsets %d to %d is wrong", ErrDamaged, b.Base, b.End)
	}
	for len(buf) > 0 {
		next, rest, err := batch.Next(buf)
		if err == nil {
			err = next.VerifyCRC()
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		next.SetLeaderEpoch(min(next.LeaderEpoch(), epoch))
		buf = rest
	}
	return nil
}

func documentHeader(body []byte) []byte {
	return fmt.Appendf(nil, "sazava %d %08x\n", documentVersion, castagnoli(0, body))
}

func putBytes(ctx context.Context, bucket Bucket, key string, content []byte) error {
	sum := md5.Sum(content)
	return bucket.Put(ctx, key, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), sum[:])
}

// putDocument stores JSON after a line with its version and checksum.
func putDocument[D index | Description](ctx context.Context, bucket Bucket, key string, document *D) error {
	body, _ := json.Marshal(document) // They hold only text, numbers and bytes.
	return putBytes(ctx, bucket, key, append(documentHeader(body), body...))
}

func getDocument[D index | Description](ctx context.Context, bucket Bucket, key string) (*D, error) {
	in, err := bucket.Get(ctx, key, 0, 0)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	content, err := io.ReadAll(io.LimitReader(in, documentBytesMax))
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", key, err)
	}
	document := new(D)
	_, body, _ := bytes.Cut(content, []byte("\n"))
	if !bytes.HasPrefix(content, documentHeader(body)) || json.Unmarshal(body, document) != nil {
		return nil, fmt.Errorf("%q is %w, or of a newer release", key, ErrDamaged)
	}
	return document, nil
}

func getIndex(ctx context.Context, bucket Bucket, folder string, s Segment) (*index, error) {
	key := folder + s.name() + indexSuffix
	x, err := getDocument[index](ctx, bucket, key)
	if err == nil && x.Name != s.name() {
		return nil, fmt.Errorf("%q is %w: it describes another segment", key, ErrDamaged)
	}
	return x, err
}
