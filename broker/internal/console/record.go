package console

import (
	"bytes"
	"encoding/hex"
	"unicode"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch"
)

// How much of a record a page shows. The rest can be downloaded.
const (
	valueBytesShown  = 4 << 10
	keyBytesShown    = 512
	headerBytesShown = 128
	binaryBytesShown = 256
	headersShown     = 16
)

type record struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
	Timestamp int64 `json:"timestamp"`
	// Marker is commit or abort for the end of a transaction, which has no key or value to show.
	Marker        string   `json:"marker,omitempty"`
	Transactional bool     `json:"transactional,omitempty"`
	Key           *excerpt `json:"key"`
	Value         *excerpt `json:"value"`
	Headers       []header `json:"headers,omitempty"`
	HeaderCount   int      `json:"headerCount"`
}

type header struct {
	Name  *excerpt `json:"name"`
	Value *excerpt `json:"value"`
}

// An excerpt is the beginning of some bytes. Null bytes have none.
type excerpt struct {
	// Text is hexadecimal if Binary is set.
	Text   string `json:"text"`
	Binary bool   `json:"binary,omitempty"`
	Cut    bool   `json:"cut,omitempty"`
	Size   int    `json:"size"`
}

// newRecord keeps none of the batch's memory.
func newRecord(partition int32, in batch.Batch, r *kmsg.Record, timestamp int64) record {
	shown := record{Partition: partition, Offset: in.BaseOffset() + int64(r.OffsetDelta), Timestamp: timestamp}
	if in.IsControl() {
		var key kmsg.ControlRecordKey
		shown.Marker = "abort"
		if key.ReadFrom(r.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeCommit {
			shown.Marker = "commit"
		}
		return shown
	}
	shown.Transactional, shown.HeaderCount = in.IsTransactional(), len(r.Headers)
	shown.Key, shown.Value = newExcerpt(r.Key, keyBytesShown), newExcerpt(r.Value, valueBytesShown)
	for _, h := range r.Headers[:min(len(r.Headers), headersShown)] {
		shown.Headers = append(shown.Headers, header{newExcerpt([]byte(h.Key), headerBytesShown), newExcerpt(h.Value, headerBytesShown)})
	}
	return shown
}

func newExcerpt(all []byte, limit int) *excerpt {
	if all == nil {
		return nil
	}
	end := min(len(all), limit)
	for end < len(all) && end > limit-utf8.UTFMax && !utf8.RuneStart(all[end]) {
		end--
	}
	if text := all[:end]; utf8.Valid(text) && !bytes.ContainsFunc(text, isUnprintable) {
		return &excerpt{Text: string(text), Cut: end < len(all), Size: len(all)}
	}
	end = min(end, binaryBytesShown)
	return &excerpt{Text: hex.EncodeToString(all[:end]), Binary: true, Cut: end < len(all), Size: len(all)}
}

func isUnprintable(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' }
