package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"sazava/broker"
)

func serveCommand() *cobra.Command {
	var config broker.Config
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
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				config.File = args[0]
			}
			config.Environ = os.Environ()
			config.DefaultHTTPListener = "localhost:9644"
			config.Logger = newLogger(command.ErrOrStderr())
			outliveLogReader()
			return serve(command.Context(), config)
		},
	}
	// An array, not a slice, since values hold commas.
	command.Flags().StringArrayVar(&config.Overrides, "override", nil, "a setting as `key=value`; may be repeated")
	return command
}

func serve(ctx context.Context, config broker.Config) (err error) {
	if inImage() {
		if config, err = imageConfig(ctx, config); err != nil {
			return err
		}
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
	if inImage() {
		announceInImage(config)
	}
	select {
	case <-ctx.Done():
	case err = <-b.Failed():
	}
	return errors.Join(err, b.Close())
}

// newLogger writes for people on a terminal, and JSON anywhere else.
func newLogger(out io.Writer) zerolog.Logger {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	if file, ok := out.(*os.File); ok && isatty.IsTerminal(file.Fd()) {
		out = zerolog.ConsoleWriter{Out: file, TimeFormat: "15:04:05.000"}
	}
	return zerolog.New(out).Level(zerolog.InfoLevel).With().Timestamp().Logger()
}
