package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/cli/client"
	"sazava/internal/javaregex"
)

type consumer struct {
	from, group, separator   string
	share                    string
	partitions               []int32
	count, last              int64
	untilEnd, committed, raw bool
	until, layout            string
	regex                    bool
	decoding                 decoding
}

func (a *app) consumeCommand() *cobra.Command {
	var c consumer
	command := &cobra.Command{
		Use: "consume TOPIC...", Short: "Write records to standard output, one a line", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(topicNames),
		Example: `  sazava consume greetings
  sazava consume orders --from 15m --until-end --json
  sazava consume orders --from 2026-01-30 --until 2026-01-31 -f '%p %o %k %v\n'
  sazava consume pictures --last 1 -n 1 --raw > cat.jpg`,
	}
	flags := command.Flags()
	flags.StringVar(&c.from, "from", "start", "a `position`: "+positionHelp)
	flags.Int64Var(&c.last, "last", 0, "start so many offsets before the end of each partition")
	flags.Int64VarP(&c.count, "count", "n", -1, "end after so many records")
	flags.BoolVarP(&c.untilEnd, "until-end", "e", false, "end after the records that are there now")
	flags.Int32SliceVarP(&c.partitions, "partition", "p", nil, "read only these `partitions`")
	flags.StringVarP(&c.group, "group", "g", "", "join this group, go on from its offsets, and commit")
	flags.StringVar(&c.share, "share", "", "join this share `group`, which hands each record to one of its members, and accept what is written")
	flags.BoolVar(&c.committed, "read-committed", false, "leave out open and aborted transactions")
	flags.StringVarP(&c.separator, "key-separator", "K", "", "write each key, and this `text`, before the value")
	flags.BoolVar(&c.raw, "raw", false, "write no line break after a value")
	flags.StringVar(&c.until, "until", "", "end before this `position`, or after the records that are there now")
	flags.StringVarP(&c.layout, "format", "f", "", "write each record in this `format`: %t topic, %p partition, %o offset, %d time, %k key, %v value, %h{%k=%v} headers")
	flags.BoolVarP(&c.regex, "regex", "r", false, "the arguments are patterns for whole names")
	c.decoding.declare(flags)
	command.MarkFlagsMutuallyExclusive("from", "last")
	for _, flag := range []string{"key-separator", "raw"} {
		command.MarkFlagsMutuallyExclusive("format", flag)
	}
	for _, flag := range []string{"last", "partition"} {
		command.MarkFlagsMutuallyExclusive("group", flag)
	}
	for _, flag := range []string{"group", "last", "partition", "until", "until-end", "read-committed", "regex"} {
		command.MarkFlagsMutuallyExclusive("share", flag)
	}
	a.completeFlag(command, "group", groupNames)
	a.completeFlag(command, "share", groupNames)
	command.RunE = a.long(func(ctx context.Context, s *session, topics []string) error {
		if flags.Changed("share") {
			return c.consumeShared(ctx, s, topics, flags.Changed("from"))
		}
		job, err := c.prepare(ctx, s, topics, flags.Changed("last"))
		if err == nil {
			job.Format, err = c.decoding.before(ctx, s, job.Format)
		}
		if err != nil {
			return err
		}
		_, err = s.Consume(ctx, s.properties, job, s.out)
		if group := s.properties["group.id"]; errors.Is(err, kerr.InconsistentGroupProtocol) && s.IsShareGroup(ctx, group) {
			return fmt.Errorf("%q is a share group: use --share in place of --group", group)
		}
		if errors.Is(err, client.ErrIdle) {
			return fmt.Errorf("nothing came for %v, before the end of %v", job.Idle, client.SortedPartitions(job.Ends))
		}
		if err == nil && ctx.Err() != nil && len(job.Ends) > 0 {
			return errors.New("interrupted before the end")
		}
		return err
	})
	return command
}

// job says how many records are written, and how.
func (c *consumer) job(s *session, topics []string) (client.Consumption, error) {
	job := client.Consumption{Topics: topics, Count: c.count, Format: c.format(isTerminal(s.out))}
	var err error
	switch {
	case s.json && c.layout != "":
		err = errors.New("--format and --json are two ways to write records: choose one")
	case s.json:
		job.Format = formatJSON
	case c.layout != "":
		job.Format, err = formatAs(c.layout, isTerminal(s.out))
	}
	return job, err
}

func (c *consumer) prepare(ctx context.Context, s *session, topics []string, fromLast bool) (client.Consumption, error) {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	job, err := c.job(s, topics)
	var pattern *javaregex.Pattern
	if c.regex && err == nil {
		pattern, job.Topics, err = s.match(ctx, topics)
	}
	if err != nil {
		return job, err
	}
	if c.committed {
		s.properties["isolation.level"] = "read_committed"
	}
	// A group.id in a properties file belongs to an application, whose offsets must not move.
	s.properties["group.id"], s.properties["allow.auto.create.topics"] = c.group, "false"
	start, errStart := parsePosition(c.from, time.Now())
	partitions, errTopics := s.selectAll(ctx, job.Topics, c.partitions)
	if err := cmp.Or(errStart, errTopics); err != nil {
		return job, err
	}
	bounded, atEdge := c.untilEnd || c.until != "", start.Time != nil && *start.Time < 0 && !fromLast
	if c.group != "" && !atEdge {
		return job, errors.New("with --group, --from is start or end: `sazava group reset` moves a group elsewhere")
	}
	// Reading whole topics also picks up partitions that are added later.
	if c.group != "" || atEdge && !bounded && len(c.partitions) == 0 {
		s.properties["auto.offset.reset"] = map[int64]string{client.Earliest: "earliest", client.Latest: "latest"}[*start.Time]
		if !bounded {
			job.Pattern = pattern
			return job, nil
		}
		return job, c.boundGroup(ctx, s, &job, partitions)
	}
	if len(partitions) == 0 {
		return job, errors.New("no topic matches")
	}
	ends, err := s.ends(ctx, job.Topics, partitions)
	if err != nil {
		return job, err
	}
	if fromLast {
		start = client.Target{Offset: func(p client.Partition) int64 { return ends[p] - max(0, c.last) }}
	}
	s.properties["auto.offset.reset"] = "earliest"
	if job.Starts, err = s.Locate(ctx, partitions, start, nil); err != nil || !bounded {
		return job, err
	}
	return job, c.bound(ctx, s, &job, job.Starts, ends)
}

func (c *consumer) boundGroup(ctx context.Context, s *session, job *client.Consumption, partitions []client.Partition) error {
	if len(partitions) == 0 {
		return errors.New("no topic matches")
	}
	ends, errEnds := s.ends(ctx, job.Topics, partitions)
	committed, err := s.Committed(ctx, c.group)
	if err := cmp.Or(errEnds, err); err != nil {
		return err
	}
	starts := map[client.Partition]int64{}
	for p, offset := range committed {
		starts[p] = offset.At
	}
	return c.bound(ctx, s, job, starts, ends)
}

// bound makes the job end at --until or at the ends, whichever is first. A partition with no start stays open, so that a group gets a position in it.
func (c *consumer) bound(ctx context.Context, s *session, job *client.Consumption, starts, ends map[client.Partition]int64) error {
	if c.until != "" {
		limits, err := s.locate(ctx, job.Topics, c.partitions, c.until)
		if err != nil {
			return err
		}
		for p, end := range ends {
			ends[p] = min(end, limits[p])
		}
	}
	maps.DeleteFunc(ends, func(p client.Partition, end int64) bool {
		start, known := starts[p]
		return known && start >= end
	})
	job.Ends, job.Idle = ends, s.timeout
	return nil
}

// ends returns how far this consumer can read.
func (s *session) ends(ctx context.Context, topics []string, partitions []client.Partition) (map[client.Partition]int64, error) {
	if !strings.EqualFold(s.properties["isolation.level"], "read_committed") {
		return s.Offsets(ctx, client.Latest, partitions)
	}
	stable, err := s.Admin.ListCommittedOffsets(ctx, topics...)
	ends := map[client.Partition]int64{}
	for _, p := range partitions {
		ends[p] = stable[p.Topic][p.Index].Offset
	}
	return ends, cmp.Or(err, stable.Error())
}

func formatAs(layout string, toTerminal bool) (func([]byte, *kgo.Record) ([]byte, error), error) {
	formatter, err := kgo.NewRecordFormatter(layout)
	if err != nil {
		return nil, fmt.Errorf("--format %q: %w", layout, err)
	}
	return func(to []byte, r *kgo.Record) ([]byte, error) {
		if toTerminal {
			return append(to, client.Printable(string(formatter.AppendRecord(nil, r)), "\t\n")...), nil
		}
		return formatter.AppendRecord(to, r), nil
	}, nil
}

func (c *consumer) format(toTerminal bool) func([]byte, *kgo.Record) ([]byte, error) {
	field := func(to, data []byte) []byte {
		if toTerminal {
			return append(to, client.Printable(string(data), "\t\n")...)
		}
		return append(to, data...)
	}
	return func(to []byte, r *kgo.Record) ([]byte, error) {
		if c.separator != "" {
			to = append(field(to, r.Key), c.separator...)
		}
		if to = field(to, r.Value); !c.raw {
			to = append(to, '\n')
		}
		return to, nil
	}
}
