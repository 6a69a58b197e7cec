package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/controller/balance"
	"sazava/internal/cli/client"
)

type moveFlags struct {
	throttle string
	batch    int
	dryRun   bool
}

func declareMoves(command *cobra.Command) *moveFlags {
	f := &moveFlags{}
	command.Flags().StringVar(&f.throttle, "throttle", "50MB", "the `bytes` a second that each broker may copy; 0 for no limit")
	command.Flags().IntVar(&f.batch, "batch", 20, "how many partitions move at a time")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "only show the plan")
	return f
}

func (a *app) clusterRebalance() *cobra.Command {
	command := &cobra.Command{Use: "rebalance", Short: "Level replicas and leaders over the brokers and racks", Args: cobra.NoArgs}
	f := declareMoves(command)
	excluded := command.Flags().Int32Slice("exclude", nil, "`brokers` that are to hold nothing")
	a.completeFlag(command, "exclude", brokerIDs)
	command.RunE = a.long(func(ctx context.Context, s *session, _ []string) error { return f.run(ctx, s, *excluded, true) })
	return command
}

func (a *app) clusterDrain() *cobra.Command {
	command := &cobra.Command{
		Use: "drain BROKER...", Short: "Move every replica off brokers, running or not", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(brokerIDs),
	}
	f := declareMoves(command)
	command.RunE = a.long(func(ctx context.Context, s *session, args []string) error {
		var leaving []int32
		for _, arg := range args {
			id, err := parseBroker(arg)
			if err != nil {
				return err
			}
			leaving = append(leaving, id)
		}
		return f.run(ctx, s, leaving, false)
	})
	return command
}

func (f *moveFlags) run(ctx context.Context, s *session, leaving []int32, levelAll bool) error {
	rate, err := humanize.ParseBytes(f.throttle)
	if err != nil || rate > math.MaxInt64 {
		return fmt.Errorf("--throttle %s is not a size such as 50MB", f.throttle)
	}
	if f.batch < 1 {
		return errors.New("--batch must be at least 1")
	}
	moves, err := s.planMoves(ctx, leaving, levelAll)
	if err != nil {
		return err
	}
	if err := show(s, moves, func() {
		if len(moves) > 0 {
			table(s, "TOPIC PARTITION FROM TO COPY", moves, func(m balance.Move) []string {
				return []string{m.Topic, number(m.Index), client.JoinIDs(m.From), client.JoinIDs(m.To), size(m.Bytes)}
			})
		}
	}); err != nil {
		return err
	}
	m := &mover{session: s, rate: int64(rate), total: len(moves), totalBytes: bytesOfMoves(moves)}
	s.notef("The plan moves %s and copies %s.", plural(m.total, "partition"), size(m.totalBytes))
	if f.dryRun {
		return nil
	}
	for wave := range slices.Chunk(moves, f.batch) {
		if err := m.carryOut(ctx, wave); err != nil {
			return err
		}
	}
	if levelAll {
		return m.electPreferred(ctx, nil)
	}
	return nil
}

func (s *session) planMoves(ctx context.Context, leaving []int32, levelAll bool) ([]balance.Move, error) {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	if moving, err := s.Moves(ctx); err != nil {
		return nil, err
	} else if len(moving) > 0 {
		return nil, fmt.Errorf("the cluster is already moving %s: wait, or use `sazava cluster cancel`", plural(len(moving), "partition"))
	}
	m, err := s.Metadata(ctx)
	if err != nil {
		return nil, err
	}
	staying, err := stayingBrokers(brokersOf(m), leaving, levelAll)
	if err != nil {
		return nil, err
	}
	var partitions []balance.Partition
	sizes := s.sizes(ctx, nil)
	for _, name := range client.PartitionsOf(m.Topics) {
		p := m.Topics[name.Topic].Partitions[name.Index]
		partitions = append(partitions, balance.Partition{Topic: p.Topic, Index: p.Partition, Replicas: p.Replicas, Bytes: sizes[name][p.Leader]})
	}
	var moves []balance.Move
	if levelAll {
		moves, err = balance.Rebalance(staying, partitions)
	} else {
		moves, err = balance.Drain(staying, partitions, leaving)
	}
	return moves, errors.Join(err, checkLeaders(moves, m.Topics))
}

func stayingBrokers(brokers []brokerDetail, leaving []int32, levelAll bool) ([]balance.Broker, error) {
	for _, id := range leaving {
		if !slices.ContainsFunc(brokers, func(b brokerDetail) bool { return b.ID == id }) && !levelAll {
			return nil, fmt.Errorf("no broker %d runs or holds replicas", id)
		}
	}
	var staying []balance.Broker
	for _, b := range brokers {
		switch {
		case slices.Contains(leaving, b.ID):
		case b.Up:
			staying = append(staying, balance.Broker{ID: b.ID, Rack: b.Rack})
		case levelAll:
			return nil, fmt.Errorf("broker %d is down: start it, or give up its replicas with --exclude %[1]d", b.ID)
		}
	}
	return staying, nil
}

func checkLeaders(moves []balance.Move, topics kadm.TopicDetails) error {
	for _, m := range moves {
		if topics[m.Topic].Partitions[m.Index].Leader < 0 {
			return fmt.Errorf("%v has no leader to copy from: start one of the brokers %s", partitionOf(m), client.JoinIDs(m.From))
		}
	}
	return nil
}

func partitionOf(m balance.Move) client.Partition {
	return client.Partition{Topic: m.Topic, Index: m.Index}
}

func bytesOfMoves(moves []balance.Move) (bytes int64) {
	for _, m := range moves {
		bytes += m.Bytes
	}
	return bytes
}
