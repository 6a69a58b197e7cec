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
	key, separator string
	headers        []string
	partition      int32
	whole          bool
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
	command.MarkFlagsMutuallyExclusive("key", "key-separator")
	command.RunE = a.long(func(ctx context.Context, s *session, args []string) error {
		job := client.Production{Topic: args[0], Split: p.split}
		if flags.Changed("partition") {
			job.Partition = &p.partition
		}
		var headers []kgo.RecordHeader
		for _, pair := range p.headers {
			key, value, ok := strings.Cut(pair, "=")
			if !ok {
				return fmt.Errorf("--header %q is not of the form key=value", pair)
			}
			headers = append(headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
		}
		job.Parse = func(piece []byte, line int) (*kgo.Record, error) {
			record, err := p.parse(piece, s.json)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			if flags.Changed("key") {
				record.Key = []byte(p.key)
			}
			record.Headers = append(record.Headers, headers...)
			return record, nil
		}
		if isTerminal(s.in) {
			s.notef("Type the records, and end with Ctrl-D.")
		}
		if _, set := s.properties["delivery.timeout.ms"]; !set {
			s.properties["delivery.timeout.ms"] = number(s.timeout.Milliseconds())
		}
		sent, err := s.Produce(ctx, s.properties, job, s.in)
		s.notef("Wrote %s to %s.", plural(sent, "record"), job.Topic)
		return err
	})
	return command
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
