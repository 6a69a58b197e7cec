package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"sazava/internal/cli/client"
)

func (a *app) clusterElect() *cobra.Command {
	command := &cobra.Command{Use: "elect [TOPIC...]", Short: "Make each partition's first replica its leader", Args: cobra.ArbitraryArgs, ValidArgsFunction: a.complete(topicNames)}
	indexes := command.Flags().Int32SliceP("partition", "p", nil, "only these `partitions` of the topics")
	unclean := command.Flags().Bool("unclean", false, "give partitions with no leader one that is out of sync, which may lose records")
	yes := declareYes(command)
	command.RunE = a.long(func(ctx context.Context, s *session, topics []string) error {
		if len(*indexes) > 0 && len(topics) == 0 {
			return errors.New("--partition needs a topic")
		}
		if err := s.confirm(ctx, *yes || !*unclean, "an unclean election may lose acknowledged records"); err != nil {
			return err
		}
		ctx, cancel := s.limit(ctx)
		defer cancel()
		partitions, err := s.selectAll(ctx, topics, *indexes)
		if err != nil {
			return err
		}
		election, err := s.Elect(ctx, *unclean, partitions)
		if err != nil {
			return err
		}
		for _, p := range client.SortedPartitions(election.Failed) {
			err = errors.Join(err, fmt.Errorf("%v: %w", p, election.Failed[p]))
		}
		return errors.Join(err, show(s, map[string][]client.Partition{"elected": append([]client.Partition{}, election.Elected...)}, func() {
			s.sayf("Elected %s.", plural(len(election.Elected), "new leader"))
		}))
	})
	return command
}
