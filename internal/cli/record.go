package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A jsonRecord is what consume writes and produce reads. Bytes that are not UTF-8 go in the base64 fields.
type jsonRecord struct {
	Topic       string       `json:"topic"`
	Partition   int32        `json:"partition"`
	Offset      int64        `json:"offset"`
	Timestamp   *int64       `json:"timestamp"`
	Key         *string      `json:"key"`
	KeyBase64   []byte       `json:"keyBase64,omitempty"`
	Value       *string      `json:"value"`
	ValueBase64 []byte       `json:"valueBase64,omitempty"`
	Headers     []jsonHeader `json:"headers,omitempty"`
}

type jsonHeader struct {
	Key         string  `json:"key"`
	Value       *string `json:"value"`
	ValueBase64 []byte  `json:"valueBase64,omitempty"`
}

func textOrBinary(data []byte) (*string, []byte) {
	if data != nil && utf8.Valid(data) {
		return new(string(data)), nil
	}
	return nil, data
}

func bytesOf(text *string, binary []byte) []byte {
	if text != nil {
		return []byte(*text)
	}
	return binary
}

func formatJSON(to []byte, r *kgo.Record) ([]byte, error) {
	record := jsonRecord{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: new(r.Timestamp.UnixMilli())}
	record.Key, record.KeyBase64 = textOrBinary(r.Key)
	record.Value, record.ValueBase64 = textOrBinary(r.Value)
	for _, h := range r.Headers {
		text, binary := textOrBinary(h.Value)
		record.Headers = append(record.Headers, jsonHeader{h.Key, text, binary})
	}
	encoded, err := json.Marshal(record)
	return appendJSON(to, encoded), err
}

// parseJSON refuses unknown fields: a line of the user's own JSON must not become a tombstone.
func parseJSON(line []byte) (*kgo.Record, error) {
	record := jsonRecord{Partition: -1}
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if len(bytes.TrimSpace(line)) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&record); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(line[decoder.InputOffset():])) > 0 {
		return nil, errors.New("there is more after the record")
	}
	r := &kgo.Record{Partition: record.Partition, Key: bytesOf(record.Key, record.KeyBase64), Value: bytesOf(record.Value, record.ValueBase64)}
	if record.Timestamp != nil {
		r.Timestamp = time.UnixMilli(*record.Timestamp)
	}
	for _, h := range record.Headers {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Key, Value: bytesOf(h.Value, h.ValueBase64)})
	}
	return r, nil
}
