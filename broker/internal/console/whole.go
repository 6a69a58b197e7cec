package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch"
)

// visitOne finds the record that a query's topic, partition and offset name.
func (s *session) visitOne(ctx context.Context, query url.Values, visit func(partition int32, in batch.Batch, r *kmsg.Record, timestamp int64)) error {
	topic, err := s.describeTopic(ctx, query.Get("topic"))
	if err != nil {
		return err
	}
	partition, err := partitionOf(topic, query.Get("partition"))
	if err != nil {
		return err
	}
	offset, err := number("the offset", query.Get("offset"))
	if err != nil {
		return err
	}
	found := false
	err = s.scan(ctx, topic, partition.Partition, offset, offset+1, func(in batch.Batch, r *kmsg.Record, timestamp int64) bool {
		visit(partition.Partition, in, r, timestamp)
		found = true
		return false
	})
	if err == nil && !found || errors.Is(err, kerr.OffsetOutOfRange) {
		return refuse(http.StatusNotFound, "there is no record at offset %d", offset)
	}
	return err
}

// wholeRecord is for a row that has been opened.
func (s *session) wholeRecord(ctx context.Context, query url.Values) (shown record, err error) {
	presenter := s.presenter(ctx, query.Get("topic"), opened())
	err = s.visitOne(ctx, query, func(partition int32, in batch.Batch, r *kmsg.Record, timestamp int64) {
		shown = presenter.present(partition, in, r, timestamp)
	})
	return shown, err
}

// download sends the whole of one record's key or value, or of the header whose position is the query's part.
func download(s *session, w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	return s.visitOne(r.Context(), query, func(_ int32, _ batch.Batch, record *kmsg.Record, _ int64) {
		bytes := record.Value
		if i, err := strconv.Atoi(query.Get("part")); err == nil && i >= 0 && i < len(record.Headers) {
			bytes = record.Headers[i].Value
		} else if query.Get("part") == "key" {
			bytes = record.Key
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", "attachment")
		w.Header().Set("Content-Length", strconv.Itoa(len(bytes)))
		_, _ = w.Write(bytes) // the browser has gone
	})
}
