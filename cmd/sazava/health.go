package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"sazava/internal/health"
	"sazava/internal/settings"
)

const healthTimeout = 3 * time.Second

func healthCommand() *cobra.Command {
	var sources settings.Sources
	command := &cobra.Command{
		Use:   "health [server.properties]",
		Short: "Exit with 0 if the node on this machine serves",
		Long: `Exit with 0 if the node on this machine serves.

Give it the settings that the node was started with: it finds the listener in
them. A broker must answer and be part of its cluster. A node that is only a
controller must be part of a quorum.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				sources.File = args[0]
			}
			sources.Environ = os.Environ()
			if inImage() && sources.File == "" {
				var err error
				if sources, err = runningSources(sources.Overrides); err != nil {
					return err
				}
			}
			node, _, err := settings.Load(sources)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(command.Context(), healthTimeout)
			defer cancel()
			return health.Check(ctx, node)
		},
	}
	command.Flags().StringArrayVar(&sources.Overrides, "override", nil, "a setting as `key=value`; may be repeated")
	return command
}
