package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sazava/internal/cli/client"
)

func declareYes(command *cobra.Command) *bool {
	return command.Flags().BoolP("yes", "y", false, "do not ask first")
}

// confirm asks on a terminal, and elsewhere fails: piped input is not an answer.
func (s *session) confirm(ctx context.Context, yes bool, danger string) error {
	if yes {
		return nil
	}
	if !isTerminal(s.in) {
		return fmt.Errorf("%s: add --yes if you mean it", danger)
	}
	fmt.Fprintf(s.err, "Careful: %s. Go on? [y/N] ", client.Printable(danger, ""))
	answer, _ := bufio.NewReader(client.Interruptible(ctx, s.in)).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}

// confirmInternal asks before records go from a topic that holds the cluster's own state.
func (s *session) confirmInternal(ctx context.Context, yes bool, names []string) error {
	var dangers []string
	for _, name := range names {
		if holds, internal := map[string]string{
			"__consumer_offsets":  "every group's offsets",
			"__transaction_state": "the state of every transaction",
			"__share_group_state": "what share groups have acknowledged",
			"_schemas":            "the schema registry's schemas",
		}[name]; internal {
			dangers = append(dangers, name+" holds "+holds)
		}
	}
	return s.confirm(ctx, yes || len(dangers) == 0, strings.Join(dangers, ", and "))
}
