package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// consumeShared reads topics as a queue, and accepts each record once it has been written.
func (c *consumer) consumeShared(ctx context.Context, s *session, topics []string, fromGiven bool) error {
	if c.share == "" {
		return errors.New("--share needs a group's name")
	}
	job, err := c.job(s, topics)
	if err == nil {
		job.Format, err = c.decoding.before(ctx, s, job.Format)
	}
	if err == nil {
		err = c.beginShared(ctx, s, topics, fromGiven)
	}
	if err != nil {
		return err
	}
	s.properties["allow.auto.create.topics"] = "false"
	_, err = s.shares().Consume(ctx, s.properties, client.Sharing{Consumption: job, Group: c.share, Verdict: kgo.AckAccept}, s.out)
	return err
}

// beginShared puts the group at --from in the partitions that it has never read. That is left
// to the group if it has members, or if it says where it starts and --from was not given.
func (c *consumer) beginShared(ctx context.Context, s *session, topics []string, fromGiven bool) error {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	start, errStart := parsePosition(c.from, time.Now())
	partitions, errTopics := s.selectAll(ctx, topics, nil)
	begun, errBegun := s.shares().Committed(ctx, c.share)
	if err := cmp.Or(errStart, errTopics, errBegun); err != nil {
		return err
	}
	partitions = slices.DeleteFunc(partitions, func(p client.Partition) bool { _, has := begun[p]; return has })
	if len(partitions) == 0 {
		return nil
	}
	// A caller who may not see the group's settings cannot know that it has none.
	if own, err := s.OwnConfigs(ctx, kmsg.ConfigResourceTypeGroupConfig, c.share); !fromGiven && (err != nil || own["share.auto.offset.reset"] != "") {
		return nil
	}
	starts, err := s.Locate(ctx, partitions, start, nil)
	if err == nil {
		err = s.shares().Commit(ctx, c.share, starts)
	}
	if !errors.Is(err, kerr.NonEmptyGroup) {
		return err
	}
	if fromGiven {
		s.notef("Share group %s has members, so its own share.auto.offset.reset counts and not --from.", c.share)
	}
	return nil
}
