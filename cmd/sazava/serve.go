package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"sazava/broker"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve [server.properties]",
		Short: "Run a broker",
		Long: `Run a broker until SIGTERM, SIGINT or SIGHUP.

Settings have Kafka's names. They come from the file, then from KAFKA_* variables,
then from --override; the later wins. With none, the broker serves localhost:9092
and keeps its data in ./sazava-data.`,
		Example: `  sazava serve
  sazava serve server.properties --override log.level=debug
  KAFKA_NUM_PARTITIONS=3 sazava serve`,
		Args: cobra.MaximumNArgs(1),
	}
	overrides := declareOverrides(command)
	checkOnly := command.Flags().Bool("check", false, "only check the settings and the files that they name; change nothing")
	command.RunE = func(command *cobra.Command, args []string) error {
		config, err := nodeConfig(command, args, *overrides)
		if err != nil {
			return err
		}
		if *checkOnly {
			return check(command.OutOrStdout(), config)
		}
		outliveLogReader()
		return serve(command.Context(), config)
	}
	return command
}

func declareOverrides(command *cobra.Command) *[]string {
	// An array, not a slice, since values hold commas.
	return command.Flags().StringArray("override", nil, "a setting as `key=value`; may be repeated")
}

// nodeConfig returns the settings of the node on this machine. args is empty, or its settings file.
func nodeConfig(command *cobra.Command, args, overrides []string) (broker.Config, error) {
	config := broker.Config{
		Environ: os.Environ(), Overrides: overrides, DefaultHTTPListener: "localhost:9644",
		Logger: newLogger(command.ErrOrStderr()), SetLogLevel: zerolog.SetGlobalLevel,
	}
	if len(args) == 1 {
		config.File = args[0]
	}
	if inImage() {
		return imageConfig(command.Context(), config)
	}
	return config, nil
}

func check(out io.Writer, config broker.Config) error {
	warnings, err := broker.Check(config)
	for _, warning := range warnings {
		config.Logger.Warn().Msg(warning)
	}
	if err == nil {
		_, err = fmt.Fprintln(out, "The settings are sound.")
	}
	return err
}

func serve(ctx context.Context, config broker.Config) error {
	if inImage() {
		if err := prepareImage(config); err != nil {
			return err
		}
	}
	config, dirs, err := asFormatted(config)
	if err != nil {
		return err
	}
	fitContainer(config.Logger)
	boundGarbage()
	b, err := broker.Start(ctx, config)
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return nil // stopped on request while waiting for its cluster
		}
		return err
	}
	if err := dirs.ForgetUsers(); err != nil {
		config.Logger.Warn().Err(err).Msg("a user of kafka-storage format who is deleted will be created again at the next start")
	}
	if inImage() {
		announceInImage(config, b.NodeID())
	}
	tellSystemd(config.Logger, daemon.SdNotifyReady)
	select {
	case <-ctx.Done():
		config.Logger.Info().Str("reason", context.Cause(ctx).Error()).Msg("stopping")
	case err = <-b.Failed():
	}
	tellSystemd(config.Logger, daemon.SdNotifyStopping)
	if err = errors.Join(err, b.Close()); err == nil && inImage() {
		leaveImage()
	}
	return err
}

// newLogger writes for people on a terminal, and JSON anywhere else.
func newLogger(out io.Writer) zerolog.Logger {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	if file, ok := out.(*os.File); ok && isatty.IsTerminal(file.Fd()) {
		out = zerolog.ConsoleWriter{Out: file, TimeFormat: "15:04:05.000"}
	}
	zerolog.SetGlobalLevel(zerolog.InfoLevel)
	return zerolog.New(out).With().Timestamp().Logger()
}
