package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch"
)

const (
	pageRecords = 50
	// A tail takes more at a time, and passes records over only once a partition is tailBehindMax offsets ahead of it.
	tailRecords, tailBehindMax = 250, 2000
	// A step backwards gives up on a stretch with more than stretchRecordsMax, and tries a shorter one.
	stretchRecordsMax, stretchesMax = 1000, 64
)

type recordsView struct {
	// Records has the oldest first.
	Records []record `json:"records"`
	// Older and Newer are the cursors on either side of the page.
	Older    string `json:"older"`
	Newer    string `json:"newer"`
	HasOlder bool   `json:"hasOlder"`
	HasNewer bool   `json:"hasNewer"`
	// Notes hold for now. Gaps say what lies between the cursor and these records, for good.
	Notes []string `json:"notes"`
	Gaps  []string `json:"gaps"`
}

// A window is one partition's share of a page: the offsets in [from, to), of a log that holds [start, end).
type window struct {
	partition  int32
	start, end int64
	from, to   int64
	records    []record
}

// records serves one page of what the query chooses.
func (s *session) records(ctx context.Context, query url.Values) (recordsView, error) {
	v := recordsView{Records: []record{}, Notes: []string{}, Gaps: []string{}}
	chosen, err := s.choose(ctx, query, partitionsAtOnce)
	if err != nil {
		return v, err
	}
	if all := len(chosen.topic.Partitions); query.Get("partition") == "" && all > partitionsAtOnce {
		v.Notes = append(v.Notes, fmt.Sprintf("These are from the first %d of %d partitions. Choose others above.", partitionsAtOnce, all))
	}
	if chosen.remade {
		v.Gaps = append(v.Gaps, "The topic was deleted and made again. These records are from the start of the new one.")
	}
	seek := query.Get("seek")
	r := reader{s, chosen.topic, s.presenter(ctx, chosen.topic.Topic, listed()), pageRecords, seek == "newest" || seek == "before" && !chosen.remade}
	if seek == "tail" {
		r.size = tailRecords
	}
	starts, ends := s.offsets(ctx, chosen.partitions, logStart()), s.offsets(ctx, chosen.partitions, highWatermark())
	var windows []*window
	for i, p := range chosen.partitions {
		place, gap := chosen.places[i], ""
		if seek == "tail" && min(starts.of(p), ends.of(p)) != unknown {
			place, gap = resume(place, starts.of(p), ends.of(p))
		}
		w := newWindow(p.Partition, starts.of(p), ends.of(p), place)
		switch err := r.fill(ctx, w); {
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			return v, refuse(http.StatusForbidden, "you may not read topic %q", p.Topic)
		case err != nil:
			v.Notes = append(v.Notes, fmt.Sprintf("Partition %d cannot be read: %s.", p.Partition, plainly(err)))
			w = newWindow(p.Partition, unknown, unknown, chosen.places[i])
		case gap != "":
			v.Gaps = append(v.Gaps, fmt.Sprintf("Partition %d: %s.", p.Partition, gap))
		}
		windows = append(windows, w)
	}
	v.Records = merge(windows, r.size, r.backwards)
	v.bound(chosen, windows)
	return v, nil
}

// resume returns where a tail goes on in a log, and what it passes over.
func resume(place, start, end int64) (from int64, gap string) {
	switch {
	case place == unknown && end-start > tailRecords:
		return end - tailRecords, fmt.Sprintf("it could not be read when the tail began, so offsets below %d are not shown", end-tailRecords)
	case place == unknown:
		return start, ""
	case place > end:
		return end, fmt.Sprintf("its log was cut from offset %d back to %d", place, end)
	case end-max(place, start) > tailBehindMax:
		return end - pageRecords, fmt.Sprintf("offsets %d to %d came too fast to show", place, end-pageRecords-1)
	case place < start:
		return start, fmt.Sprintf("offsets %d to %d were deleted before they were shown", place, start-1)
	}
	return place, ""
}

// newWindow returns an empty window where reading begins. That of a log that cannot be read keeps its place.
func newWindow(partition int32, start, end, place int64) *window {
	if start == unknown || end == unknown {
		return &window{partition: partition, start: unknown, end: unknown, from: place, to: place}
	}
	if place == unknown {
		place = end
	}
	place = min(max(place, start), end)
	return &window{partition: partition, start: start, end: end, from: place, to: place}
}

// A reader fills the windows of one page.
type reader struct {
	*session
	topic     kadm.TopicDetail
	presenter *presenter
	size      int
	backwards bool
}

var errNoLeader = errors.New("it has no leader that answers")

// fill widens the window until it holds a page, or all there is.
func (r reader) fill(ctx context.Context, w *window) error {
	if w.end == unknown {
		return errNoLeader
	} else if r.backwards {
		return r.fillBackwards(ctx, w)
	}
	err := r.scan(ctx, r.topic, w.partition, w.from, w.end, func(in batch.Batch, found *kmsg.Record, timestamp int64) bool {
		w.records = append(w.records, r.presenter.present(w.partition, in, found, timestamp))
		return len(w.records) < r.size
	})
	if w.to = w.end; len(w.records) == r.size {
		w.to = w.records[r.size-1].Offset + 1
	}
	return err
}

// fillBackwards takes longer and longer stretches of offsets, since compaction may have left few records in them.
func (r reader) fillBackwards(ctx context.Context, w *window) error {
	for span, tries := int64(r.size), 0; len(w.records) < r.size && w.from > w.start && tries < stretchesMax; tries++ {
		var stretch []record
		from, seen := max(w.start, w.from-span), 0
		err := r.scan(ctx, r.topic, w.partition, from, w.from, func(in batch.Batch, found *kmsg.Record, timestamp int64) bool {
			stretch, seen = newest(append(stretch, r.presenter.present(w.partition, in, found, timestamp)), r.size), seen+1
			return seen <= stretchRecordsMax
		})
		switch {
		case err != nil:
			return err
		case seen > stretchRecordsMax:
			span = (w.from - from) / 4
		default:
			w.records, w.from, span = newest(append(stretch, w.records...), r.size), from, 2*span
		}
	}
	if len(w.records) == r.size {
		w.from = w.records[0].Offset
	}
	return nil
}

func newest(records []record, count int) []record { return records[max(len(records)-count, 0):] }

// merge takes a page by time from the windows' near ends, which keeps each
// partition in order and without holes. It narrows the windows to what it took.
func merge(windows []*window, size int, backwards bool) []record {
	near := func(w *window) record {
		if backwards {
			return w.records[len(w.records)-1]
		}
		return w.records[0]
	}
	page := []record{}
	for len(page) < size {
		var next *window
		for _, w := range windows {
			if len(w.records) > 0 && (next == nil || (near(w).Timestamp < near(next).Timestamp) != backwards) {
				next = w
			}
		}
		if next == nil {
			break
		}
		if page = append(page, near(next)); backwards {
			next.records = next.records[:len(next.records)-1]
		} else {
			next.records = next.records[1:]
		}
	}
	for _, w := range windows {
		if len(w.records) > 0 && backwards {
			w.from = near(w).Offset + 1
		} else if len(w.records) > 0 {
			w.to = near(w).Offset
		}
	}
	if backwards {
		slices.Reverse(page)
	}
	return page
}

func (v *recordsView) bound(chosen selection, windows []*window) {
	var older, newer []int64
	for _, w := range windows {
		older, newer = append(older, w.from), append(newer, w.to)
		v.HasOlder = v.HasOlder || w.start != unknown && w.from > w.start
		v.HasNewer = v.HasNewer || w.end != unknown && w.to < w.end
	}
	v.Older, v.Newer = chosen.cursor(older), chosen.cursor(newer)
}
