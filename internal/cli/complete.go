package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sazava/internal/cli/client"
)

// completionTimeout keeps a shell from hanging on a cluster that does not answer.
const completionTimeout = 2 * time.Second

type lister func(ctx context.Context, c *client.Client) ([]string, error)

func topicNames(ctx context.Context, c *client.Client) ([]string, error) {
	m, err := c.Metadata(ctx)
	return m.Topics.Names(), err
}

func groupNames(ctx context.Context, c *client.Client) ([]string, error) {
	groups, err := c.Admin.ListGroups(ctx)
	return groups.Groups(), err
}

func userNames(ctx context.Context, c *client.Client) ([]string, error) {
	users, err := c.Admin.DescribeUserSCRAMs(ctx)
	return client.SortedKeys(users), err
}

func brokerIDs(ctx context.Context, c *client.Client) ([]string, error) {
	brokers, err := c.Admin.ListBrokers(ctx)
	return strings.Split(client.JoinIDs(brokers.NodeIDs()), ","), err
}

func (a *app) complete(names lister) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		a.timeout = completionTimeout
		var found []string
		// With no answer there is nothing to offer, and no place for an error.
		_ = a.brief(func(ctx context.Context, s *session, _ []string) (err error) {
			found, err = names(ctx, s.Client)
			return err
		})(command, nil)
		return slices.DeleteFunc(found, func(name string) bool {
			return !strings.HasPrefix(name, prefix) || client.Printable(name, "") != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeFlag(command *cobra.Command, flag string, names lister) {
	if err := command.RegisterFlagCompletionFunc(flag, a.complete(names)); err != nil {
		panic(err) // no such flag
	}
}
