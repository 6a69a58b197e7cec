package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/cli/client"
)

type producer struct {
	key, separator                    string
	headers                           []string
	partition                         int32
	whole                             bool
	layout                            string
	samePartition, tombstones, report bool
	encodings                         encodings
}

func (a *app) produceCommand() *cobra.Command {
	var p producer
	command := &cobra.Command{
		Use: "produce TOPIC", Short: "Write each line of standard input as a record", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(topicNames),
		Example: `  echo hello | sazava produce greetings
  sazava produce pictures --whole --key cat < cat.jpg
  sazava consume orders --json --until-end | sazava produce copy --json`,
	}
	flags := command.Flags()
	flags.StringVarP(&p.key, "key", "k", "", "the key of every record")
	flags.StringVarP(&p.separator, "key-separator", "K", "", "take the key from each line, up to this `text`")
	flags.StringArrayVarP(&p.headers, "header", "H", nil, "a header of every record, as `key=value`")
	flags.Int32VarP(&p.partition, "partition", "p", 0, "write to this partition (default: chosen by key)")
	flags.BoolVar(&p.whole, "whole", false, "write all the input as one record")
	flags.StringVarP(&p.layout, "format", "f", "", "read records in this `format`, such as '%k %v\\n'")
	flags.BoolVar(&p.samePartition, "same-partition", false, "write each record to the partition that its JSON or its %p names")
	flags.BoolVarP(&p.tombstones, "tombstones", "Z", false, "write an empty value as null, which deletes its key from a compacted topic")
	flags.BoolVar(&p.report, "report", false, "show the partition and offset of each record")
	flags.StringP("compression", "z", "none", "none, gzip, snappy, lz4 or zstd")
	flags.String("acks", "all", "all, 1 or 0")
	p.encodings.declare(flags)
	command.MarkFlagsMutuallyExclusive("key", "key-separator")
	command.MarkFlagsMutuallyExclusive("partition", "same-partition")
	for _, other := range []string{"key-separator", "whole"} {
		command.MarkFlagsMutuallyExclusive("format", other)
	}
	command.RunE = a.long(func(ctx context.Context, s *session, args []string) error {
		job := client.Production{Topic: args[0], Split: p.split, Layout: p.layout, OwnPartitions: p.samePartition}
		if err := p.check(s.json); err != nil {
			return err
		}
		if p.report {
			job.Written = s.reportWritten
		}
		for flag, property := range map[string]string{"compression": "compression.type", "acks": "acks"} {
			if flags.Changed(flag) {
				s.properties[property] = flags.Lookup(flag).Value.String()
			}
		}
		if flags.Changed("partition") {
			job.Partition = &p.partition
		}
		in := s.in
		headers, err := parseHeaders(p.headers)
		if err != nil {
			return err
		}
		if err := p.encodings.prepare(ctx, s, job.Topic); err != nil {
			return err
		} else if p.encodings.values() {
			in = client.Unmarked(in)
		}
		job.Parse = func(piece []byte, line int) (*kgo.Record, error) {
			record, err := p.parse(piece, s.json)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			return record, nil
		}
		job.Amend = func(record *kgo.Record) error { return p.amend(record, flags.Changed("key"), headers) }
		if isTerminal(s.in) {
			s.notef("Type the records, and end with Ctrl-D.")
		}
		if _, set := s.properties["delivery.timeout.ms"]; !set {
			s.properties["delivery.timeout.ms"] = number(s.timeout.Milliseconds())
		}
		sent, err := s.Produce(ctx, s.properties, job, in)
		s.notef("Wrote %s to %s.", plural(sent, "record"), job.Topic)
		return err
	})
	return command
}

func (p *producer) check(isJSON bool) error {
	switch {
	case isJSON && p.layout != "":
		return errors.New("--format and --json are two ways to read records: choose one")
	case p.samePartition && !isJSON && !strings.Contains(p.layout, "%p"):
		return errors.New("--same-partition needs --json, or a --format with %p")
	}
	return nil
}

func parseHeaders(pairs []string) (headers []kgo.RecordHeader, _ error) {
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--header %q is not of the form key=value", pair)
		}
		headers = append(headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
	}
	return headers, nil
}

func (p *producer) amend(record *kgo.Record, keyed bool, headers []kgo.RecordHeader) error {
	if p.samePartition && record.Partition < 0 {
		return errors.New("a record names no partition, which --same-partition needs")
	}
	if keyed {
		record.Key = []byte(p.key)
	}
	if len(record.Value) == 0 && p.tombstones {
		record.Value = nil
	} else if record.Value == nil && p.layout != "" { // A format cannot say null, so nothing is deleted unasked.
		record.Value = []byte{}
	}
	record.Headers = append(record.Headers, headers...)
	return p.encodings.apply(record)
}

func (s *session) reportWritten(r *kgo.Record) {
	if s.json {
		s.sayf(`{"topic":%q,"partition":%d,"offset":%d}`, r.Topic, r.Partition, r.Offset)
	} else {
		s.sayf("%s %d %d", r.Topic, r.Partition, r.Offset)
	}
}

// split keeps a carriage return, which is the record's own.
func (p *producer) split(data []byte, atEOF bool) (int, []byte, error) {
	if !p.whole {
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (p *producer) parse(piece []byte, isJSON bool) (*kgo.Record, error) {
	if isJSON {
		return parseJSON(piece)
	}
	if p.encodings.values() { // The input is text, in which a carriage return or a blank line means nothing.
		if piece = bytes.TrimRight(piece, " \r\n"); len(piece) == 0 {
			return nil, nil
		}
	}
	piece = bytes.Clone(piece)
	if p.separator == "" {
		return &kgo.Record{Value: piece}, nil
	}
	key, value, ok := bytes.Cut(piece, []byte(p.separator))
	if !ok {
		return nil, errors.New("there is no key separator")
	}
	return &kgo.Record{Key: key, Value: value}, nil
}
