package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"sazava/internal/cli/client"
)

func consoleConsumer(ctx context.Context, r *run) error {
	properties := r.recordConnection("console-consumer")
	topic := r.String("topic", "", "the topic to read")
	include := r.String("include", "", "a regular `expression` for the topics to read")
	partition := r.Int32("partition", 0, "the one partition to read")
	offset := r.String("offset", "latest", "where to start in that partition: a number, earliest or latest")
	fromBeginning := r.Bool("from-beginning", false, "start with the oldest record, unless the group has an offset")
	count := r.Int64("max-messages", -1, "end after so many records")
	idle := r.Int64("timeout-ms", -1, "end after so long without a record")
	r.String("group", "", "the consumer group to join")
	r.String("isolation-level", "", "read_committed or read_uncommitted")
	formatter := r.formatter()
	r.aliases = map[string]string{
		"whitelist": "include", "property": "formatter-property", "consumer-property": "command-property", "consumer.config": "command-config",
	}
	if err := r.parse("Write the records of topics to standard output."); err != nil {
		return err
	}
	_, errSource := r.oneOf("source", "topic", "include")
	p, errProperties := properties()
	format, errFormat := formatter()
	if err := cmp.Or(errSource, errProperties, errFormat, r.needs("partition", "topic"), r.needs("offset", "partition"),
		r.excludes("offset", "from-beginning"), r.excludes("partition", "group")); err != nil {
		return err
	}
	r.copyFlags(p, map[string]string{"group": "group.id", "isolation-level": "isolation.level"})
	if *fromBeginning {
		if reset := p["auto.offset.reset"]; reset != "" && reset != "earliest" {
			return fmt.Errorf("--from-beginning cannot be used with auto.offset.reset=%s", reset)
		}
		p["auto.offset.reset"], *offset = "earliest", "earliest"
	}
	job := client.Consumption{Topics: []string{*topic}, Count: *count, Format: format}
	patience := defaultTimeout
	if *idle >= 0 {
		// The Java tool's clock runs for a while before it, too, can have an answer.
		job.Idle = max(time.Duration(*idle)*time.Millisecond, 100*time.Millisecond)
		patience = job.Idle
	}
	if r.Changed("include") {
		var err error
		if job.Pattern, err = topicPattern(*include); err != nil {
			return err
		}
	}
	if r.Changed("partition") {
		start, err := parseOffset(*offset)
		if err != nil {
			return err
		}
		job.Starts = map[client.Partition]int64{{Topic: *topic, Index: *partition}: start}
		delete(p, "group.id")
	}
	return r.consume(ctx, p, patience, job)
}

func (r *run) consume(ctx context.Context, p client.Properties, patience time.Duration, job client.Consumption) error {
	c, err := r.connect(ctx, p, patience)
	if err != nil {
		return err
	}
	defer c.Close()
	return r.consumed(c.Consume(ctx, p, job, r.out))
}

// consumed says how a console consumer has ended.
func (r *run) consumed(written int64, err error) error {
	if errors.Is(err, client.ErrIdle) {
		r.warnf("org.apache.kafka.common.errors.TimeoutException: %v\n", err)
		err = nil
	}
	r.warnf("Processed a total of %d messages\n", written)
	return err
}

func parseOffset(text string) (int64, error) {
	if special, ok := map[string]int64{"earliest": client.Earliest, "latest": client.Latest}[strings.ToLower(text)]; ok {
		return special, nil
	}
	offset, err := strconv.ParseInt(text, 10, 64)
	if err != nil || offset < 0 {
		return 0, fmt.Errorf("--offset %s is not earliest, latest or a number from 0", text)
	}
	return offset, nil
}
