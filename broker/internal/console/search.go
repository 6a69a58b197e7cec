package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch"
	"sazava/registry/serde"
)

const (
	// searchStep is how long one request searches. The page asks again, so it can show progress and stop.
	searchStep = 500 * time.Millisecond
	// searchedPartitionsMax keeps the cursor within an address.
	searchedPartitionsMax = 512
)

type searchView struct {
	Records []record `json:"records"`
	Next    string   `json:"next"`
	// Searched and Left count offsets.
	Searched int64    `json:"searched"`
	Left     int64    `json:"left"`
	Notes    []string `json:"notes"`
}

// search looks for the query's text in its in, which is key, value, header or empty for all. It goes through one partition after another.
func (s *session) search(ctx context.Context, query url.Values) (searchView, error) {
	v := searchView{Records: []record{}, Notes: []string{}}
	chosen, err := s.choose(ctx, query, searchedPartitionsMax)
	if err != nil {
		return v, err
	}
	if last := int(chosen.partitions[len(chosen.partitions)-1].Partition); len(chosen.partitions) > 1 && last < len(chosen.topic.Partitions)-1 {
		v.Notes = append(v.Notes, fmt.Sprintf("This search ends with partition %d. Choose later ones above.", last))
	}
	presenter := s.presenter(ctx, chosen.topic.Topic, listed())
	undecoded := map[serde.Part]bool{}
	matches := presenter.matcher(query.Get("text"), query.Get("in"), undecoded)
	starts, ends := s.offsets(ctx, chosen.partitions, logStart()), s.offsets(ctx, chosen.partitions, highWatermark())
	until := time.Now().Add(searchStep)
	goesOn := func() bool { return len(v.Records) < pageRecords && time.Now().Before(until) }
	for i, p := range chosen.partitions {
		w, err := newWindow(p.Partition, starts.of(p), ends.of(p), chosen.places[i]), errNoLeader
		if w.end != unknown {
			err = nil
		}
		if err == nil && goesOn() {
			w.to = w.end
			err = s.scan(ctx, chosen.topic, p.Partition, w.from, w.end, func(in batch.Batch, r *kmsg.Record, timestamp int64) bool {
				if !in.IsControl() && matches(r) {
					v.Records = append(v.Records, presenter.present(p.Partition, in, r, timestamp))
				}
				more := goesOn()
				if !more {
					w.to = in.BaseOffset() + int64(r.OffsetDelta) + 1
				}
				return more
			})
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return v, refuse(http.StatusForbidden, "you may not read topic %q", p.Topic)
		} else if err != nil {
			v.Notes = append(v.Notes, fmt.Sprintf("Partition %d was not searched to its end: %s.", p.Partition, plainly(err)))
		}
		chosen.places[i], v.Searched, v.Left = w.to, v.Searched+w.to-w.from, v.Left+max(w.end-max(w.to, 0), 0)
	}
	for _, part := range slices.Sorted(maps.Keys(undecoded)) {
		v.Notes = append(v.Notes, fmt.Sprintf("Some %ss start as if they named a schema, but were not decoded. Only their bytes were searched.", part))
	}
	v.Next = chosen.cursor(chosen.places)
	return v, nil
}

// matcher ignores case, and looks at the JSON of a part that has a schema. It notes the parts that it could not decode.
func (p *presenter) matcher(text, in string, undecoded map[serde.Part]bool) func(*kmsg.Record) bool {
	wanted := bytes.ToLower([]byte(text))
	has := func(content []byte) bool { return bytes.Contains(bytes.ToLower(content), wanted) }
	partHas := func(r *kmsg.Record, part serde.Part, raw []byte) bool {
		if in != "" && in != string(part) {
			return false
		} else if decoded, err := p.decode(r, part); err == nil {
			return has(decoded.JSON)
		} else if !errors.Is(err, serde.ErrUnframed) {
			undecoded[part] = true
		}
		return has(raw)
	}
	headerHas := func(h kmsg.Header) bool { return has(slices.Concat([]byte(h.Key), []byte("="), h.Value)) }
	return func(r *kmsg.Record) bool {
		return partHas(r, serde.Key, r.Key) || partHas(r, serde.Value, r.Value) || (in == "" || in == "header") && slices.ContainsFunc(r.Headers, headerHas)
	}
}
