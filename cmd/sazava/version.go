package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"sazava/internal/version"
)

func versionLine() string {
	return fmt.Sprintf("sazava %s %s/%s %s\n", version.String(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(command.OutOrStdout(), versionLine())
			return err
		},
	}
}
