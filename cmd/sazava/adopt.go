package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"sazava/adopt"
	"sazava/broker"
)

func adoptCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "adopt [server.properties]",
		Short: "Take over the directories of a stopped Kafka, or give them back",
		Long: `Take over the directories of the stopped Kafka on this machine, or give them back.

Give it the settings that Kafka ran with. "sazava serve" adopts by itself, so this
is mostly run with --check beforehand, or with --undo afterwards.`,
		Example: `  sazava adopt --check server.properties
  sazava adopt --undo --check server.properties
  sazava adopt --undo server.properties`,
		Args: cobra.MaximumNArgs(1),
	}
	overrides, flags := declareOverrides(command), command.Flags()
	checkOnly := flags.Bool("check", false, "only say what would happen; change nothing")
	undo := flags.Bool("undo", false, "give Kafka back its directories as they were, and drop all that was written since")
	yes := flags.BoolP("yes", "y", false, "on a terminal, do not ask before an undo")
	forget := flags.Bool("forget", false, "remove the way back now, and free the room that it holds")
	command.MarkFlagsMutuallyExclusive("forget", "undo")
	command.MarkFlagsMutuallyExclusive("forget", "check")
	command.RunE = func(command *cobra.Command, args []string) error {
		config, err := nodeConfig(command, args, *overrides)
		if err != nil {
			return err
		}
		options, err := broker.Adoption(config)
		if err != nil {
			return err
		}
		var said string
		switch {
		case *forget:
			said, err = forgetWayBack(options)
		case *undo && *checkOnly:
			said, err = checkUndo(command, options)
		case *undo:
			said, err = undoAdoption(command, options, *yes)
		default:
			said, err = runAdoption(command, options, *checkOnly)
		}
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), said)
		}
		return err
	}
	return command
}

func runAdoption(command *cobra.Command, options adopt.Options, checkOnly bool) (string, error) {
	run, verdict := adopt.Run, "Adopted. Start the node with `sazava serve`."
	if checkOnly {
		run, verdict = adopt.Check, "These directories can be adopted. Nothing was changed."
	}
	switch report, err := run(command.Context(), options); {
	case err != nil:
		return "", err
	case report != nil:
		return report.String() + verdict, nil
	}
	// A script that checks the wrong directory must not be told that all is well.
	if err := adopt.CheckAdopted(options); err != nil {
		return "", err
	}
	return "These directories are Sazava's already.", nil
}

func checkUndo(command *cobra.Command, options adopt.Options) (string, error) {
	loss, err := adopt.CheckUndo(command.Context(), options)
	if err != nil {
		return "", err
	}
	return loss.String() + "Nothing was changed.", nil
}

func undoAdoption(command *cobra.Command, options adopt.Options, yes bool) (string, error) {
	undone, err := adopt.Undo(command.Context(), options, func(loss *adopt.Loss) error {
		if _, err := fmt.Fprint(command.OutOrStdout(), loss); err != nil || yes {
			return err
		}
		return confirmUndo(command)
	})
	if !undone {
		return "These directories are Kafka's already.", err
	}
	return "The directories are Kafka's again. Undo on every node before you start Kafka.", err
}

// confirmUndo asks only on a terminal.
func confirmUndo(command *cobra.Command) error {
	if in, ok := command.InOrStdin().(*os.File); !ok || !isatty.IsTerminal(in.Fd()) {
		return nil
	}
	fmt.Fprint(command.ErrOrStderr(), "Drop all that? [y/N] ")
	answers := make(chan string, 1)
	go func() { // It ends with the process, as a read of the terminal cannot be interrupted.
		answer, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-command.Context().Done():
	}
	return errors.New("nothing was changed")
}

func forgetWayBack(options adopt.Options) (string, error) {
	had, err := adopt.Forget(options)
	if !had {
		return "There is no way back to remove.", err
	}
	return "The way back is removed.", err
}
