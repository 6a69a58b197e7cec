package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/cli/client"
)

func consoleShareConsumer(ctx context.Context, r *run) error {
	const name = "console-share-consumer"
	properties := r.recordConnection(name)
	topic := r.String("topic", "", "the topic to read")
	count := r.Int64("max-messages", -1, "end after so many records")
	idle := r.Int64("timeout-ms", -1, "end after so long without a record")
	r.String("group", "", "the share group to join")
	release := r.Bool("release", false, "release each record, where it would be accepted")
	reject := r.Bool("reject", false, "reject each record, where it would be accepted")
	rejectsOnError := r.Bool("reject-message-on-error", false, "reject a record that cannot be deserialized, and go on")
	formatter := r.formatter()
	r.aliases = map[string]string{
		"property": "formatter-property", "consumer-property": "command-property", "consumer-config": "command-config",
	}
	if err := r.parse("Write the records that a share group hands out to standard output."); err != nil {
		return err
	}
	p, errProperties := properties()
	format, errFormat := formatter()
	if err := cmp.Or(r.required("topic"), errProperties, errFormat, r.excludes("release", "reject")); err != nil {
		return err
	}
	if r.Changed("skip-message-on-error") {
		return errors.New("--skip-message-on-error would accept a record that was not written: use --reject-message-on-error")
	}
	r.copyFlags(p, map[string]string{"group": "group.id"})
	job := client.Sharing{Consumption: client.Consumption{Topics: []string{*topic}, Count: *count, Format: format}, Group: cmp.Or(p["group.id"], name), Verdict: kgo.AckAccept}
	if *release {
		job.Verdict = kgo.AckRelease
	} else if *reject {
		job.Verdict = kgo.AckReject
	}
	if *rejectsOnError {
		job.Unformatted = func(err error) { r.warnf("Rejecting %v\n", err) }
	}
	patience := defaultTimeout
	if *idle >= 0 {
		job.Idle = max(time.Duration(*idle)*time.Millisecond, 100*time.Millisecond)
		patience = job.Idle
	}
	c, err := r.connect(ctx, p, patience)
	if err != nil {
		return err
	}
	defer c.Close()
	return r.consumed(client.Shares{Client: c}.Consume(ctx, p, job, r.out))
}
