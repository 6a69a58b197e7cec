package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch"
)

const (
	pageRecords = 50
	// partitionsAtOnce bounds a page that merges partitions, since each costs a batch or more.
	partitionsAtOnce = 64
	// gapOffsetsMax is how far back one page looks for a record that compaction has left.
	gapOffsetsMax = 1 << 16
)

type recordsView struct {
	// Records has the oldest first.
	Records []record `json:"records"`
	// Older and Newer are the cursors on either side of the page.
	Older    string `json:"older"`
	Newer    string `json:"newer"`
	HasOlder bool   `json:"hasOlder"`
	HasNewer bool   `json:"hasNewer"`
	// Skipped is how many offsets a tail passed over to keep up.
	Skipped int64    `json:"skipped"`
	Notes   []string `json:"notes"`
}

// A window is one partition's share of a page: the offsets in [from, to), of a log that holds [start, end).
type window struct {
	partition  int32
	start, end int64
	// floor is where reading backwards stops.
	floor    int64
	from, to int64
	records  []record
}

// records serves one page. The query's seek is newest, oldest, offset, time,
// before, after or tail, and its at is the offset, the time or the cursor.
func (s *session) records(ctx context.Context, query url.Values) (recordsView, error) {
	v := recordsView{Records: []record{}, Notes: []string{}}
	topic, err := s.describeTopic(ctx, query.Get("topic"))
	if err != nil {
		return v, err
	}
	partitions := topic.Partitions.Sorted()
	if text := query.Get("partition"); text != "" {
		if partitions[0], err = partitionOf(topic, text); err != nil {
			return v, err
		}
		partitions = partitions[:1]
	} else if len(partitions) > partitionsAtOnce {
		partitions = partitions[:partitionsAtOnce]
		v.Notes = append(v.Notes, fmt.Sprintf("These are from the first %d partitions. Choose one to see any other.", partitionsAtOnce))
	}
	seek := query.Get("seek")
	places, err := s.places(ctx, partitions, seek, query.Get("at"))
	if err != nil {
		return v, err
	}
	backwards := seek == "newest" || seek == "before" || seek == "tail"
	starts, ends := s.offsets(ctx, partitions, logStart()), s.offsets(ctx, partitions, highWatermark())
	var windows []*window
	for i, p := range partitions {
		w := newWindow(p.Partition, starts.of(p), ends.of(p), seek, places[i])
		switch err := s.fill(ctx, topic, w, backwards); {
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			return v, refuse(http.StatusForbidden, "you may not read topic %q", topic.Topic)
		case err != nil:
			v.Notes = append(v.Notes, fmt.Sprintf("Partition %d cannot be read: %v.", p.Partition, err))
			w = newWindow(p.Partition, unknown, unknown, seek, places[i])
		}
		windows = append(windows, w)
	}
	v.Records = merge(windows, backwards)
	v.bound(windows, seek == "tail")
	return v, nil
}

// places returns the offset that seek and at name in each partition, where unknown is the log's end.
func (s *session) places(ctx context.Context, partitions []kadm.PartitionDetail, seek, at string) ([]int64, error) {
	switch seek {
	case "newest":
		return slices.Repeat([]int64{unknown}, len(partitions)), nil
	case "oldest":
		return make([]int64, len(partitions)), nil
	case "offset":
		offset, err := number("the offset", at)
		return slices.Repeat([]int64{offset}, len(partitions)), err
	case "time":
		unixMilli, err := number("the time", at)
		if err != nil {
			return nil, err
		}
		found, places := s.offsets(ctx, partitions, mark{timestamp: unixMilli}), make([]int64, len(partitions))
		for i, p := range partitions {
			places[i] = found.of(p)
		}
		return places, nil
	case "before", "after", "tail":
		return parseCursor(at, len(partitions))
	}
	return nil, refuse(http.StatusBadRequest, "%q is no place to read from", seek)
}

// parseCursor reads one offset for each partition. One that was added since is read from its start.
func parseCursor(cursor string, partitions int) ([]int64, error) {
	places := make([]int64, partitions)
	for i, text := range strings.SplitN(cursor, ".", partitions) {
		var err error
		if places[i], err = strconv.ParseInt(text, 10, 64); err != nil || places[i] < unknown {
			return nil, refuse(http.StatusBadRequest, "the cursor is not one of this topic's")
		}
	}
	return places, nil
}

// newWindow returns an empty window where reading begins. That of a log that cannot be read keeps its place.
func newWindow(partition int32, start, end int64, seek string, place int64) *window {
	if start == unknown || end == unknown {
		return &window{partition: partition, start: unknown, end: unknown, floor: place, from: place, to: place}
	}
	if place == unknown {
		place = end
	}
	place = min(max(place, start), end)
	if seek == "tail" {
		return &window{partition: partition, start: start, end: end, floor: place, from: end, to: end}
	}
	return &window{partition: partition, start: start, end: end, floor: start, from: place, to: place}
}

// fill widens the window until it holds a page, or all there is.
func (s *session) fill(ctx context.Context, topic kadm.TopicDetail, w *window, backwards bool) error {
	if w.end == unknown {
		return errors.New("it has no leader that answers")
	}
	keep := func(in batch.Batch, r *kmsg.Record, timestamp int64) bool {
		w.records = append(w.records, newRecord(w.partition, in, r, timestamp))
		if len(w.records) > pageRecords {
			w.records = w.records[1:]
		}
		return backwards || len(w.records) < pageRecords
	}
	if !backwards {
		err := s.scan(ctx, topic, w.partition, w.from, w.end, keep)
		w.to = w.end
		if len(w.records) == pageRecords {
			w.to = w.records[pageRecords-1].Offset + 1
		}
		return err
	}
	for span := int64(pageRecords); len(w.records) == 0 && w.from > w.floor && w.to-w.from < gapOffsetsMax; span *= 2 {
		until := w.from
		w.from = max(w.floor, until-span)
		if err := s.scan(ctx, topic, w.partition, w.from, until, keep); err != nil {
			return err
		}
	}
	if len(w.records) == pageRecords {
		w.from = w.records[0].Offset
	}
	return nil
}

// merge takes a page by time from the windows' near ends, which keeps each
// partition in order and without holes. It narrows the windows to what it took.
func merge(windows []*window, backwards bool) []record {
	near := func(w *window) record {
		if backwards {
			return w.records[len(w.records)-1]
		}
		return w.records[0]
	}
	page := []record{}
	for len(page) < pageRecords {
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

func (v *recordsView) bound(windows []*window, tail bool) {
	var older, newer []string
	for _, w := range windows {
		older, newer = append(older, strconv.FormatInt(w.from, 10)), append(newer, strconv.FormatInt(w.to, 10))
		v.HasOlder = v.HasOlder || w.start != unknown && w.from > w.start
		v.HasNewer = v.HasNewer || w.to < w.end
		if tail {
			v.Skipped += w.from - w.floor
		}
	}
	v.Older, v.Newer = strings.Join(older, "."), strings.Join(newer, ".")
}
