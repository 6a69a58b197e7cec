package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func dumpLogCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "dump-log FILE...", Short: "Show what segments, indexes and snapshots hold, with no broker", Args: cobra.MinimumNArgs(1),
		Example: "  sazava dump-log orders-0/*.log",
	}
	records := command.Flags().Bool("records", false, "show each record with its key and value, and not only each batch")
	command.RunE = func(command *cobra.Command, files []string) error {
		for _, file := range files {
			args := []string{"--files=" + file}
			if *records {
				args = append(args, "--print-data-log")
			}
			if runKafkaTool(command.Context(), "kafka-dump-log", args) != 0 {
				return fmt.Errorf("%q could not be shown whole", file)
			}
		}
		return nil
	}
	return command
}
