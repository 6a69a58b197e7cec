package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"sazava/internal/cli/client"
	"sazava/internal/javaregex"
)

func getOffsets(ctx context.Context, r *run) error {
	properties := r.connection()
	topic := r.String("topic", "", "a regular `expression` for the topics")
	indexes := r.String("partitions", "", "partitions, as `0,1,2`")
	patterns := r.String("topic-partitions", "", "topics with ranges of partitions, as `a:1,b:0-3,c,d:5-`")
	when := r.String("time", "latest", "milliseconds since 1970, latest (-1), earliest (-2) or max-timestamp (-3)")
	external := r.Bool("exclude-internal-topics", false, "leave out internal topics")
	r.aliases = map[string]string{"broker-list": "bootstrap-server"}
	if err := r.parse("Show the offset that each partition has at a time."); err != nil {
		return err
	}
	time, errTime := parseTime(*when)
	rules, errRules := partitionRules(*topic, *indexes, *patterns)
	if err := cmp.Or(r.excludes("topic-partitions", "topic", "partitions"), errTime, errRules); err != nil {
		return err
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		m, err := c.Metadata(ctx)
		if err != nil {
			return err
		}
		chosen := slices.DeleteFunc(client.PartitionsOf(m.Topics), func(p client.Partition) bool {
			return *external && m.Topics[p.Topic].IsInternal || !slices.ContainsFunc(rules, func(rule partitionRule) (matches bool) {
				if err == nil && rule.first <= int64(p.Index) && int64(p.Index) < rule.end {
					matches, err = rule.topic.Match(p.Topic)
				}
				return matches
			})
		})
		if err != nil {
			return err
		}
		if len(chosen) == 0 {
			return errors.New("Error occurred: Could not match any topic-partitions with the specified filters")
		}
		offsets, err := c.Offsets(ctx, time, chosen)
		if err != nil {
			fmt.Fprintln(r.err, "Skip getting offsets due to error:", err)
		}
		// Kafka sorts them as text, so 10 comes before 2.
		slices.SortFunc(chosen, func(a, b client.Partition) int { return cmp.Compare(a.String(), b.String()) })
		for _, p := range chosen {
			if offset, ok := offsets[p]; ok && offset >= 0 {
				r.printf("%s:%d:%d\n", p.Topic, p.Index, offset)
			}
		}
		return nil
	})
}

func parseTime(text string) (int64, error) {
	names := []string{"latest", "earliest", "max-timestamp", "earliest-local", "latest-tiered", "earliest-pending-upload"}
	if i := slices.Index(names, text); i >= 0 {
		return -1 - int64(i), nil
	}
	time, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("--time %s is neither milliseconds since 1970 nor one of %v", text, names)
	}
	return time, nil
}

// A partitionRule matches the indexes from first to before end.
type partitionRule struct {
	topic      *javaregex.Pattern
	first, end int64
}

func partitionRules(topic, indexes, patterns string) ([]partitionRule, error) {
	var rules []partitionRule
	if patterns == "" {
		pattern, errTopic := topicPattern(cmp.Or(topic, ".*"))
		ids, errIDs := parseIDs(indexes, ",")
		for _, id := range ids {
			rules = append(rules, partitionRule{pattern, int64(id), int64(id) + 1})
		}
		if len(ids) == 0 {
			rules = append(rules, partitionRule{pattern, 0, math.MaxInt32})
		}
		return rules, cmp.Or(errTopic, errIDs)
	}
	syntax := regexp.MustCompile(`^([^:]*)(?::(\d{0,10})(-(\d{0,10}))?)?$`)
	for _, text := range split(patterns, ",") {
		parts := syntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("--topic-partitions: %q is not a topic with a partition or a range", text)
		}
		pattern, err := topicPattern(cmp.Or(parts[1], ".*"))
		if err != nil {
			return nil, err
		}
		rule := partitionRule{topic: pattern, end: math.MaxInt32}
		rule.first, _ = strconv.ParseInt(cmp.Or(parts[2], "0"), 10, 64) // digits, by the syntax
		if parts[4] != "" {
			rule.end, _ = strconv.ParseInt(parts[4], 10, 64)
		} else if parts[2] != "" && parts[3] == "" {
			rule.end = rule.first + 1
		}
		rules = append(rules, rule)
	}
	return rules, nil
}
