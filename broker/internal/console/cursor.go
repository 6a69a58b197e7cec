package console

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// partitionsAtOnce bounds a page that merges partitions, since each costs a batch or more.
const partitionsAtOnce = 64

// A selection is some partitions of a topic, with a place in each. A place of unknown is the log's end.
type selection struct {
	topic      kadm.TopicDetail
	partitions []kadm.PartitionDetail
	places     []int64
	// remade is set if the cursor was of an earlier topic with this name.
	remade bool
	// unanswered counts the partitions in which a time could not be looked up.
	unanswered int
}

// choose reads a query's topic, partition, seek and at. The partition is one, or "N-" for up to atOnce from that one, or
// empty for "0-". The seek is newest, oldest, offset, time, before, after or tail, and at is the offset, the time or the cursor.
func (s *session) choose(ctx context.Context, query url.Values, atOnce int) (chosen selection, err error) {
	if chosen.topic, err = s.describeTopic(ctx, query.Get("topic")); err != nil {
		return chosen, err
	}
	text, several := strings.CutSuffix(query.Get("partition"), "-")
	if text == "" {
		text, several = "0", true
	}
	first, err := partitionOf(chosen.topic, text)
	if err != nil {
		return chosen, err
	}
	if chosen.partitions = chosen.topic.Partitions.Sorted()[first.Partition:]; !several {
		atOnce = 1
	}
	chosen.partitions = chosen.partitions[:min(len(chosen.partitions), atOnce)]
	chosen.places = make([]int64, len(chosen.partitions))
	return chosen, s.seek(ctx, &chosen, query.Get("seek"), query.Get("at"))
}

func (s *session) seek(ctx context.Context, chosen *selection, seek, at string) error {
	switch seek {
	case "oldest":
		return nil
	case "newest":
		chosen.places = slices.Repeat([]int64{unknown}, len(chosen.places))
		return nil
	case "offset":
		offset, err := number("the offset", at)
		chosen.places = slices.Repeat([]int64{offset}, len(chosen.places))
		return err
	case "time":
		unixMilli, err := number("the time", at)
		if err != nil {
			return err
		}
		found := s.offsets(ctx, chosen.partitions, mark{timestamp: unixMilli})
		for i, p := range chosen.partitions {
			chosen.places[i] = found.of(p)
		}
		chosen.unanswered = len(chosen.partitions) - len(found)
		return nil
	case "before", "after", "tail":
		return chosen.parseCursor(at)
	}
	return refuse(http.StatusBadRequest, "%q is no place to read from", seek)
}

// stamp tells a topic from an earlier one of its name.
func (c selection) stamp() string { return hex.EncodeToString(c.topic.ID[:4]) }

func (c selection) cursor(places []int64) string {
	texts := make([]string, len(places))
	for i, place := range places {
		texts[i] = strconv.FormatInt(place, 10)
	}
	return fmt.Sprint(strings.Join(texts, "."), "_", c.stamp())
}

// parseCursor leaves a partition that was added since, and every one of a topic that was made again, at its start.
func (c *selection) parseCursor(cursor string) (err error) {
	offsets, stamp, stamped := strings.Cut(cursor, "_")
	if c.remade = stamped && stamp != c.stamp(); c.remade {
		return nil
	}
	for i, text := range strings.SplitN(offsets, ".", len(c.places)) {
		if c.places[i], err = strconv.ParseInt(text, 10, 64); err != nil || c.places[i] < unknown {
			return refuse(http.StatusBadRequest, "the cursor is not one of this topic's")
		}
	}
	return nil
}
