package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/cli/client"
	"sazava/internal/wake"
)

// A dirMove takes a replica to another log directory of its broker.
type dirMove struct {
	client.Partition
	From  string `json:"from"`
	To    string `json:"to"`
	Bytes int64  `json:"bytes"`
}

func (a *app) clusterDisks() *cobra.Command {
	command := &cobra.Command{Use: "disks", Short: "Show each log directory's size and free space", Args: cobra.NoArgs, RunE: a.brief(listDisks)}
	command.AddCommand(a.disksMove())
	return command
}

func (a *app) disksMove() *cobra.Command {
	command := &cobra.Command{
		Use: "move [TOPIC...]", Short: "Move a broker's replicas to another of its log directories", ValidArgsFunction: a.complete(topicNames),
		Example: "  sazava cluster disks move orders -p 3 --broker 1 --to /mnt/new\n  sazava cluster disks move --broker 1 --from /mnt/old --to /mnt/new",
	}
	broker := command.Flags().Int32("broker", 0, "the broker's `id`")
	from := command.Flags().String("from", "", "only the replicas in this `directory`")
	to := command.Flags().String("to", "", "the `directory` that is to hold them")
	indexes := command.Flags().Int32SliceP("partition", "p", nil, "only these `partitions` of the topics")
	dryRun := command.Flags().Bool("dry-run", false, "only show the plan")
	detach := command.Flags().Bool("detach", false, "do not wait")
	command.MarkFlagsOneRequired("broker")
	command.MarkFlagsOneRequired("to")
	a.completeFlag(command, "broker", brokerIDs)
	command.RunE = a.long(func(ctx context.Context, s *session, topics []string) error {
		if len(topics) == 0 && (*from == "" || len(*indexes) > 0) {
			return errors.New("name the topics to move, or only the directory to empty with --from")
		}
		asking, cancel := s.limit(ctx)
		defer cancel()
		chosen, err := s.selectAll(asking, topics, *indexes)
		if err := cmp.Or(err, s.checkBroker(asking, number(*broker))); err != nil {
			return err
		}
		dirs, err := s.Admin.DescribeBrokerLogDirs(asking, *broker, nil)
		if err != nil {
			return err
		}
		moves, err := planDirMoves(dirs, chosen, *from, *to)
		if err != nil {
			return fmt.Errorf("broker %d %w", *broker, err)
		}
		err = list(s, "TOPIC PARTITION FROM TO COPY", moves, func(m dirMove) []string { return []string{m.Topic, number(m.Index), m.From, m.To, size(m.Bytes)} })
		if err != nil || *dryRun || len(moves) == 0 {
			return err
		}
		if err := s.beginDirMoves(asking, *broker, moves); err != nil || *detach {
			return err
		}
		return s.awaitDirMoves(ctx, *broker, moves)
	})
	return command
}

// planDirMoves takes nil for all partitions, and "" for any directory. Its errors are to follow the broker's name.
func planDirMoves(dirs kadm.DescribedLogDirs, chosen []client.Partition, from, to string) (moves []dirMove, err error) {
	names := []string{to}
	if from != "" {
		names = append(names, from)
	}
	for _, name := range names {
		if dir, ok := dirs[path.Clean(name)]; !ok {
			return nil, fmt.Errorf("has no log directory %q, but %s", name, strings.Join(client.SortedKeys(dirs), ", "))
		} else if dir.Err != nil {
			return nil, fmt.Errorf("cannot use %q: %w", name, dir.Err)
		}
	}
	to = path.Clean(to)
	current, future := placesIn(dirs)
	if chosen != nil && !slices.ContainsFunc(chosen, func(p client.Partition) bool { return current[p].Dir != "" }) {
		return nil, errors.New("holds none of those partitions")
	}
	for _, p := range client.SortedPartitions(current) {
		// A replica that is being copied elsewhere is called back.
		at, isChosen := current[p], chosen == nil || slices.Contains(chosen, p)
		if isChosen && (from == "" || at.Dir == path.Clean(from)) && (at.Dir != to || future[p].Dir != "") {
			moves = append(moves, dirMove{p, at.Dir, to, max(0, at.Size)})
		}
	}
	return moves, nil
}

// placesIn returns the replicas that serve, and the copies that are being made.
func placesIn(dirs kadm.DescribedLogDirs) (current, future map[client.Partition]kadm.DescribedLogDirPartition) {
	current, future = map[client.Partition]kadm.DescribedLogDirPartition{}, map[client.Partition]kadm.DescribedLogDirPartition{}
	dirs.EachPartition(func(log kadm.DescribedLogDirPartition) {
		if p := (client.Partition{Topic: log.Topic, Index: log.Partition}); log.IsFuture {
			future[p] = log
		} else {
			current[p] = log
		}
	})
	return current, future
}

func (s *session) beginDirMoves(ctx context.Context, broker int32, moves []dirMove) error {
	var set kadm.TopicsSet
	for _, m := range moves {
		set.Add(m.Topic, m.Index)
	}
	results, err := s.Admin.AlterBrokerReplicaLogDirs(ctx, broker, kadm.AlterReplicaLogDirsReq{moves[0].To: set})
	for _, m := range moves {
		if refusal := results[m.Topic][m.Index].Err; refusal != nil {
			err = errors.Join(err, fmt.Errorf("%v cannot go to %q, which may be in cordoned.log.dirs: %w", m.Partition, m.To, refusal))
		}
	}
	return err
}

func (s *session) awaitDirMoves(ctx context.Context, broker int32, moves []dirMove) error {
	for left, progressed := moves, time.Now(); ; {
		asking, cancel := s.limit(ctx)
		dirs, err := s.Admin.DescribeBrokerLogDirs(asking, broker, nil)
		cancel()
		if err == nil {
			current, future := placesIn(dirs)
			left = slices.DeleteFunc(slices.Clone(left), func(m dirMove) bool { return current[m.Partition].Dir == m.To && future[m.Partition].Dir == "" })
			if len(left) == 0 {
				s.notef("Moved %s.", plural(len(moves), "replica"))
				return nil
			}
			if slices.ContainsFunc(left, func(m dirMove) bool { return future[m.Partition].Dir == m.To }) {
				progressed = time.Now()
			} else if time.Since(progressed) > s.timeout {
				return fmt.Errorf("%v is not in %q, and is not being copied there: the log of broker %d says why", left[0].Partition, left[0].To, broker)
			}
			err = wake.Sleep(ctx, movePoll)
		}
		if err != nil {
			return fmt.Errorf("%w; the broker goes on with the moves", err)
		}
	}
}
