// Sazava is a Kafka broker in one binary.
//
// # Invariants
//
//   - Signals, the environment and the exit status are handled here and nowhere else.
//   - The exit status is 0 only if the command did its work, and any other comes
//     with a plain message on standard error.
package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sazava/internal/cli"
)

func main() {
	ctx := untilSignal()
	// Under the name of one of Kafka's scripts, the binary is that tool.
	if status, isTool := runAs(ctx, strings.TrimSuffix(filepath.Base(os.Args[0]), ".sh"), os.Args[1:]); isTool {
		os.Exit(status)
	}
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		cli.Report(os.Stderr, os.Args[1:], err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "sazava",
		Short:         "A Kafka broker, and its command line, in one binary",
		SilenceErrors: true,
		SilenceUsage:  true,
		Version:       versionLine(),
	}
	root.SetVersionTemplate("{{.Version}}")
	root.AddCommand(serveCommand(), adoptCommand(), healthCommand(), versionCommand(), nodeLabelCommand(), dumpLogCommand())
	root.AddCommand(cli.Commands(os.Getenv)...)
	for _, command := range root.Commands() {
		if command.Name() == "metadata" {
			command.AddCommand(restoreCommand())
		}
	}
	return root
}
