package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"sazava/internal/health"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

const (
	healthTimeout = 3 * time.Second
	healthPause   = 250 * time.Millisecond
)

func healthCommand() *cobra.Command {
	var sources settings.Sources
	var stoppable bool
	var wait time.Duration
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
			check := health.Check
			if stoppable {
				check = health.CheckStoppable
			}
			for began := time.Now(); ; {
				ctx, cancel := context.WithTimeout(command.Context(), healthTimeout)
				err := check(ctx, node)
				cancel()
				if err == nil || time.Since(began) >= wait || wake.Sleep(command.Context(), healthPause) != nil {
					return err
				}
			}
		},
	}
	command.Flags().StringArrayVar(&sources.Overrides, "override", nil, "a setting as `key=value`; may be repeated")
	command.Flags().BoolVar(&stoppable, "stoppable", false, "ask instead whether it has caught up, and the others can do without it")
	command.Flags().DurationVar(&wait, "wait", 0, "ask again for this long")
	return command
}
