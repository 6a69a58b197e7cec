package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sazava/broker"
)

// restoreTimeout bounds the wait for an external etcd.
const restoreTimeout = 2 * time.Minute

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore FILE [server.properties]",
		Short: "Make a backup the metadata of the stopped node on this machine",
		Long: `Make a backup the metadata of the stopped node on this machine.

Give it the settings that the node starts with. Stop every node, run this on each
voter that still has metadata, or on one if none has, and start them all again.`,
		Args: cobra.RangeArgs(1, 2),
	}
	overrides := declareOverrides(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), restoreTimeout)
		defer cancel()
		config, err := nodeConfig(command, args[1:], *overrides)
		if err == nil {
			err = broker.RestoreMetadata(ctx, config, args[0])
		}
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), "Restored. Start the nodes, and then repeat the changes that were made after the backup.")
		}
		return err
	}
	return command
}
