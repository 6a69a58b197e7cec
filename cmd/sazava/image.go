package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/rs/zerolog"

	"sazava/broker"
	"sazava/internal/container"
	"sazava/internal/settings"
)

// runningSettings is where the health check finds what a start script made of
// the settings. It is in memory, and writable under a read-only root.
const runningSettings = "/dev/shm/sazava.json"

// startingMark is left by the start scripts, so that a broker which fails early is missed.
const startingMark = "/dev/shm/sazava.starting"

// inImage is true in Sazava's container image, which stands in for Kafka's.
func inImage() bool { return os.Getenv("SAZAVA_IN_IMAGE") == "true" }

// imageConfig gives a service written for one of Kafka's images its meaning.
func imageConfig(ctx context.Context, given broker.Config) (broker.Config, error) {
	machine, err := container.Look(ctx, given.Environ)
	if err != nil {
		return given, err
	}
	translation, err := container.Translate(machine, given.File, given.Overrides)
	if err != nil {
		return given, err
	}
	for _, note := range translation.Notes {
		given.Logger.Warn().Msg(note)
	}
	// The variables have all been read. One with no value still tells the broker how to spell its advice.
	spelling := []string{settings.VariablePrefix(given.Environ) + "LISTENERS="}
	return broker.Config{Settings: translation.Settings, Environ: spelling, DefaultHTTPListener: ":9644", DefaultRegistryListener: ":8081", Logger: given.Logger.Hook(zerolog.HookFunc(announceReadvertised)), SetLogLevel: given.SetLogLevel}, nil
}

// prepareImage comes before a broker starts.
func prepareImage(config broker.Config) error {
	if err := container.CheckWritable(config.Settings); err != nil {
		return err
	}
	encoded, err := json.Marshal(config.Settings)
	if err == nil {
		err = os.WriteFile(runningSettings, encoded, 0o600)
	}
	if err != nil {
		config.Logger.Warn().Err(err).Msg("sazava health will not find this broker")
	}
	return nil
}

// announceInImage says the words that harnesses wait for, where Kafka's images log, and at any level.
func announceInImage(config broker.Config, nodeID int32) {
	fmt.Print(container.ReadyLines(nodeID, config.Settings, time.Now()))
}

func announceReadvertised(_ *zerolog.Event, _ zerolog.Level, message string) {
	if message == settings.ReadvertisedMessage {
		fmt.Print(container.ReadvertisedLine(time.Now()))
	}
}

// leaveImage tells the health check that the broker was stopped on purpose, and that the container may go on without one.
func leaveImage() {
	// What could not be written is not there to remove.
	_ = os.Remove(startingMark)
	_ = os.Remove(runningSettings)
}

// asFormatted adds what kafka-storage format was told to the settings, and returns the directories that hold it.
func asFormatted(config broker.Config) (broker.Config, container.Dirs, error) {
	given, err := settings.Gather(settings.Sources{File: config.File, Environ: config.Environ, Overrides: config.Overrides, Settings: config.Settings})
	if err != nil {
		return config, nil, err
	}
	dirs := container.DirsIn(given)
	formatted, err := dirs.Formatted()
	if err != nil {
		return config, nil, err
	}
	all := map[string]string{}
	maps.Copy(all, config.Settings)
	maps.Copy(all, formatted)
	config.Settings = all
	return config, dirs, nil
}

// runningSources returns the settings of the broker in this container, under the overrides.
func runningSources(overrides []string) (settings.Sources, error) {
	encoded, err := os.ReadFile(runningSettings)
	if errors.Is(err, fs.ErrNotExist) {
		return settings.Sources{}, errors.New("no broker has been started in this container")
	}
	var given map[string]string
	if err == nil {
		err = json.Unmarshal(encoded, &given)
	}
	if err != nil {
		return settings.Sources{}, fmt.Errorf("reading the broker's settings: %w", err)
	}
	return settings.Sources{Settings: given}, settings.Override(given, overrides)
}
