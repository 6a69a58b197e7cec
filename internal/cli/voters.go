package cli

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"sazava/internal/cli/client"
)

func (a *app) clusterVoters() *cobra.Command {
	command := &cobra.Command{Use: "voters", Short: "Show, add and remove the nodes that hold the metadata", Args: cobra.NoArgs, RunE: a.brief(listVoters)}
	command.AddCommand(
		&cobra.Command{
			Use: "add NODE HOST:PORT", Short: "Give a vote to a controller that runs at that address", Args: withUsage(cobra.ExactArgs(2)), RunE: a.brief(addVoter),
		},
		&cobra.Command{Use: "remove NODE", Short: "Take a node's vote, whether or not it runs", Args: withUsage(cobra.ExactArgs(1)), RunE: a.brief(removeVoter)})
	return command
}

func listVoters(ctx context.Context, s *session, _ []string) error {
	quorum, err := s.Quorum(ctx)
	if err != nil {
		return err
	}
	return list(s, "NODE ADDRESS STATE LAG", quorum.Voters, func(v client.Voter) []string { return []string{number(v.ID), v.Address, v.State, optional(v.Lag)} })
}

func addVoter(ctx context.Context, s *session, args []string) error {
	id, err := parseBroker(args[0])
	if err != nil {
		return err
	}
	host, portText, _ := net.SplitHostPort(args[1])
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return fmt.Errorf("%q is not host:port", args[1])
	}
	if err := s.AddVoter(ctx, client.NewVoter{ID: id, Listener: "CONTROLLER", Host: host, Port: uint16(port)}); err != nil {
		return err
	}
	return show(s, map[string]int32{"added": id}, func() { s.sayf("Node %d is a voter.", id) })
}

func removeVoter(ctx context.Context, s *session, args []string) error {
	id, err := parseBroker(args[0])
	if err != nil {
		return err
	}
	if err := s.RemoveVoter(ctx, id, [16]byte{}); err != nil {
		return err
	}
	return show(s, map[string]int32{"removed": id}, func() {
		s.sayf("Node %d is no longer a voter. Take it out of controller.quorum.voters, and give it process.roles=broker if it stays.", id)
	})
}
