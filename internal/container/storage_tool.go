package container

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const storageUsage = "the commands are random-uuid, format and info"

// StorageTool answers kafka-storage, which start scripts run before the broker.
// dirsOf returns the directories that a settings file leads to.
func StorageTool(args []string, dirsOf func(file string) (Dirs, error)) (string, error) {
	flags := pflag.NewFlagSet("kafka-storage", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	file := flags.StringP("config", "c", "", "the node's settings `file`")
	clusterID := flags.StringP("cluster-id", "t", "", "the `id` of a new cluster")
	users := flags.StringArrayP("add-scram", "S", nil, "a user, as `SCRAM-SHA-512=[name=alice,password=secret]`")
	flags.BoolP("ignore-formatted", "g", false, "no effect: a directory that holds data is always left alone")
	const votersInSettings = "no effect: the voters are those of the settings"
	flags.BoolP("standalone", "s", false, votersInSettings)
	flags.BoolP("no-initial-controllers", "N", false, votersInSettings)
	flags.StringP("initial-controllers", "I", "", votersInSettings)
	flags.StringP("release-version", "r", "", "no effect")
	flags.StringArrayP("feature", "f", nil, "no effect")
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		return "kafka-storage: " + storageUsage + "\n\n" + flags.FlagUsages(), nil
	case err != nil:
		return "", err
	case slices.Equal(flags.Args(), []string{"random-uuid"}):
		var id [16]byte
		rand.Read(id[:])
		id[0] &= 0x7f // or it could start with a dash, and be taken for a flag
		return base64.RawURLEncoding.EncodeToString(id[:]), nil
	case flags.NArg() != 1 || flags.Arg(0) != "format" && flags.Arg(0) != "info":
		return "", errors.New(storageUsage)
	}
	dirs, err := dirsOf(*file)
	if err != nil {
		return "", err
	}
	if flags.Arg(0) == "info" {
		return dirs.describe()
	}
	added, err := parseUsers("", *users...)
	if err != nil {
		return "", fmt.Errorf("--add-scram: %w", err)
	}
	if used := dirs.used(); used != "" {
		return fmt.Sprintf("Log directory %s is already formatted, and is left as it is.", used), nil
	}
	return fmt.Sprintf("Formatting %s: the node will set it up at its first start.", dirs[0]), dirs.addToFormat(strings.TrimSpace(*clusterID), added)
}
