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
	"sazava/internal/extension"
)

type moveFlags struct {
	throttle       string
	batch          int
	dryRun, detach bool
}

func declareMoves(command *cobra.Command) *moveFlags {
	f := &moveFlags{}
	command.Flags().StringVar(&f.throttle, "throttle", "50MB", "the `bytes` a second that each broker may copy; 0 for no limit")
	command.Flags().IntVar(&f.batch, "batch", 20, "how many partitions move at a time")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "only show the plan")
	command.Flags().BoolVar(&f.detach, "detach", false, "hand the plan to the controller, and do not wait")
	return f
}

// A job says what to plan.
type job struct {
	// leaving are given no replica, and cordon keeps it so afterwards.
	leaving []int32
	cordon  bool
	// levelsAll needs every other broker up.
	levelsAll bool
	plan      func([]balance.Broker, []balance.Partition) ([]balance.Move, error)
}

func (a *app) clusterRebalance() *cobra.Command {
	command := &cobra.Command{Use: "rebalance", Short: "Level replicas, bytes and leaders over the brokers and racks", Args: cobra.NoArgs}
	f := declareMoves(command)
	excluded := command.Flags().Int32Slice("exclude", nil, "`brokers` that are to hold nothing")
	a.completeFlag(command, "exclude", brokerIDs)
	command.RunE = a.long(func(ctx context.Context, s *session, _ []string) error {
		return f.run(ctx, s, job{leaving: *excluded, levelsAll: true, plan: balance.Rebalance}, s.showMoves)
	})
	return command
}

func (a *app) clusterDrain() *cobra.Command {
	command := &cobra.Command{
		Use: "drain BROKER...", Short: "Move every replica off brokers, running or not, and give them no new ones", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(brokerIDs),
	}
	f := declareMoves(command)
	command.RunE = a.long(func(ctx context.Context, s *session, args []string) error {
		leaving, err := parseBrokers(args)
		if err != nil {
			return err
		}
		plan := func(brokers []balance.Broker, partitions []balance.Partition) ([]balance.Move, error) {
			return balance.Drain(brokers, partitions, leaving)
		}
		return f.run(ctx, s, job{leaving: leaving, cordon: true, plan: plan}, s.showMoves)
	})
	return command
}

func (a *app) clusterCordon(on bool) *cobra.Command {
	verb, short := "cordon", "Give brokers no new replicas"
	if !on {
		verb, short = "uncordon", "Let drained or cordoned brokers take replicas again"
	}
	return &cobra.Command{
		Use: verb + " BROKER...", Short: short, Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(brokerIDs),
		RunE: a.brief(func(ctx context.Context, s *session, args []string) error {
			ids, err := parseBrokers(args)
			if err == nil {
				err = s.cordon(ctx, ids, on)
			}
			if err != nil {
				return err
			}
			return show(s, map[string][]int32{verb + "ed": ids}, func() { s.sayf("Done: %sed broker %s.", verb, client.JoinIDs(ids)) })
		}),
	}
}

func (s *session) cordon(ctx context.Context, ids []int32, on bool) error {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	question := extension.Question{Uncordon: ids}
	if on {
		question = extension.Question{Cordon: ids}
	}
	_, err := extension.Ask(ctx, s, question)
	return err
}

func parseBrokers(args []string) (ids []int32, err error) {
	for _, arg := range args {
		id, err := parseBroker(arg)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (s *session) showMoves(moves []balance.Move) error {
	return show(s, moves, func() {
		if len(moves) > 0 {
			table(s, "TOPIC PARTITION FROM TO COPY", moves, func(m balance.Move) []string {
				return []string{m.Topic, number(m.Index), client.JoinIDs(m.From), client.JoinIDs(m.To), size(m.Bytes)}
			})
		}
	})
}

func (f *moveFlags) pace() (extension.Pace, error) {
	rate, err := humanize.ParseBytes(f.throttle)
	if err != nil || rate > math.MaxInt64 {
		return extension.Pace{}, fmt.Errorf("--throttle %s is not a size such as 50MB", f.throttle)
	}
	if f.batch < 1 {
		return extension.Pace{}, errors.New("--batch must be at least 1")
	}
	return extension.Pace{Rate: int64(rate), Batch: int32(min(f.batch, math.MaxInt32))}, nil
}

func (f *moveFlags) run(ctx context.Context, s *session, j job, show func([]balance.Move) error) error {
	pace, err := f.pace()
	if err != nil {
		return err
	}
	asking, cancel := s.limit(ctx)
	defer cancel()
	cluster, err := extension.Ask(asking, s, extension.Question{})
	if err != nil && !errors.Is(err, extension.ErrUnsupported) {
		return err
	} else if f.detach && !cluster.Plans {
		return errors.New("--detach needs a cluster whose every node is this release of Sazava")
	}
	moves, err := s.planMoves(ctx, j, cluster)
	if err != nil {
		return err
	}
	if err := show(moves); err != nil {
		return err
	}
	m := &mover{session: s, pace: pace, delegates: cluster.Plans, detached: f.detach, total: len(moves), totalBytes: bytesOfMoves(moves)}
	s.notef("The plan moves %s and copies %s.", plural(m.total, "partition"), size(m.totalBytes))
	if f.dryRun {
		return nil
	}
	if j.cordon && cluster.Plans {
		return m.drain(ctx, j, cluster, moves)
	}
	if err := m.carryOutAll(ctx, moves); err != nil || !j.levelsAll || f.detach {
		return err
	}
	return m.electPreferred(ctx, nil)
}

// drain cordons first, and then also moves what was placed on the brokers while it planned. If it is undone, so is the cordon.
func (m *mover) drain(ctx context.Context, j job, cluster extension.Answer, moves []balance.Move) error {
	open := slices.DeleteFunc(slices.Clone(j.leaving), func(id int32) bool { return isCordoned(cluster, id) })
	if err := m.cordon(ctx, open, true); err != nil {
		return err
	}
	late, err := m.planMoves(ctx, j, cluster)
	if err == nil && len(late) != len(moves) {
		moves, m.total, m.totalBytes = late, len(late), bytesOfMoves(late)
	}
	if err == nil {
		err = m.carryOutAll(ctx, moves)
	}
	if err != nil && !errors.Is(err, errLeftRunning) {
		return errors.Join(err, m.cordon(context.WithoutCancel(ctx), open, false))
	}
	return err
}

func isCordoned(cluster extension.Answer, id int32) bool {
	return slices.ContainsFunc(cluster.Brokers, func(b extension.Broker) bool { return b.ID == id && b.Cordoned })
}

func (s *session) planMoves(ctx context.Context, j job, cluster extension.Answer) ([]balance.Move, error) {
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
	staying, err := j.stayingBrokers(brokersOf(m, cluster))
	if err != nil {
		return nil, err
	}
	var partitions []balance.Partition
	sizes := s.sizes(ctx, nil)
	for _, name := range client.PartitionsOf(m.Topics) {
		p := m.Topics[name.Topic].Partitions[name.Index]
		partitions = append(partitions, balance.Partition{Topic: p.Topic, Index: p.Partition, Replicas: p.Replicas, Bytes: sizes[name][p.Leader]})
	}
	moves, err := j.plan(staying, partitions)
	return moves, errors.Join(err, checkLeaders(moves, m.Topics))
}

func (j job) stayingBrokers(brokers []brokerDetail) ([]balance.Broker, error) {
	for _, id := range j.leaving {
		if !slices.ContainsFunc(brokers, func(b brokerDetail) bool { return b.ID == id }) && !j.levelsAll {
			return nil, fmt.Errorf("no broker %d runs or holds replicas", id)
		}
	}
	var staying []balance.Broker
	for _, b := range brokers {
		switch {
		case slices.Contains(j.leaving, b.ID):
		case b.Up:
			staying = append(staying, balance.Broker{ID: b.ID, Rack: b.Rack, Cordoned: b.Cordoned})
		case j.levelsAll && b.Replicas > 0:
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

// resize shows its plan only for a dry run.
func (f *moveFlags) resize(ctx context.Context, s *session, topic string, factor int) error {
	asking, cancel := s.limit(ctx)
	defer cancel()
	if _, err := s.Metadata(asking, topic); err != nil {
		return err
	}
	plan := func(brokers []balance.Broker, partitions []balance.Partition) ([]balance.Move, error) {
		return balance.Resize(brokers, partitions, topic, factor)
	}
	return f.run(ctx, s, job{plan: plan}, func(moves []balance.Move) error {
		if f.dryRun {
			return s.showMoves(moves)
		}
		return nil
	})
}
