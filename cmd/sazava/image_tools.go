package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sazava/internal/cli/kafkatools"
	"sazava/internal/container"
	"sazava/internal/container/helpers"
	"sazava/internal/discovery"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

// brokerPatience is how long a tool that was given a ZooKeeper waits for a broker to show there.
const brokerPatience = time.Minute

// runAs makes the binary the tool that it is named after, if there is one, and returns the exit status.
func runAs(ctx context.Context, name string, args []string) (status int, isTool bool) {
	var err error
	switch call, namesZooKeeper := container.FindZooKeeperCall(args); {
	case name == "kafka-storage":
		err = runStorageTool(ctx, args)
	case slices.Contains(helpers.Names(), name):
		err = helpers.Run(ctx, name, args, os.Environ(), os.Stdout)
	case !slices.Contains(kafkatools.Names(), name):
		return 0, false
	case namesZooKeeper:
		status, err = runWithZooKeeper(ctx, name, call)
	default:
		var handled bool
		if status, handled, err = runWithController(ctx, name, args); !handled && err == nil {
			status = runKafkaTool(ctx, name, args)
		}
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		return 1, true
	}
	return status, true
}

func runKafkaTool(ctx context.Context, name string, args []string) int {
	return kafkatools.Run(ctx, name, args, os.Environ(), os.Stdin, os.Stdout, os.Stderr)
}

func runStorageTool(ctx context.Context, args []string) error {
	output, err := container.StorageTool(args, func(file string) (container.Dirs, error) { return dirsOf(ctx, file) })
	if err == nil {
		fmt.Println(output)
	}
	return err
}

// dirsOf returns the directories of a node that would be started with the file, or with none.
func dirsOf(ctx context.Context, file string) (container.Dirs, error) {
	if !inImage() {
		given, err := settings.Gather(settings.Sources{File: file, Environ: os.Environ()})
		return container.DirsIn(given), err
	}
	machine, err := container.Look(ctx, os.Environ())
	if err != nil {
		return nil, err
	}
	return container.FindDirs(machine, file)
}

// runWithZooKeeper sends a command from the time of ZooKeeper to a broker.
func runWithZooKeeper(ctx context.Context, name string, call container.ZooKeeperCall) (status int, err error) {
	_, errRunning := os.Stat(runningSettings)
	isOwn := inImage() && (errRunning == nil || container.IsForBroker(os.Environ()))
	if user := call.ScramUser(); isOwn && errRunning != nil && user != "" {
		dirs, err := dirsOf(ctx, "")
		if err == nil {
			err = call.AddUserAtStart(dirs)
		}
		if err == nil {
			fmt.Printf("Completed updating config for user %s: this container's broker will create the user as it starts.\n", user)
		}
		return 0, err
	}
	for began := time.Now(); ; {
		servers, err := brokersBehind(ctx, call.Connect, isOwn)
		if len(servers) > 0 {
			return runKafkaTool(ctx, name, append(call.Args, "--bootstrap-server", strings.Join(servers, ","))), nil
		}
		if errors.Is(err, errNoOpenListener) || time.Since(began) > brokerPatience || wake.Sleep(ctx, healthPause) != nil {
			return 1, fmt.Errorf("no broker was found behind ZooKeeper at %q (%w): name one with --bootstrap-server", call.Connect, cmp.Or(err, errNoneRegistered))
		}
	}
}

var (
	errNoOpenListener = errors.New("this container's broker has no PLAINTEXT listener")
	errNoneRegistered = errors.New("none with a PLAINTEXT listener has registered")
)

// brokersBehind prefers the broker of this container, which may have no ZooKeeper.
func brokersBehind(ctx context.Context, connect string, isOwn bool) ([]string, error) {
	sources, err := runningSources(nil)
	if !isOwn || err != nil {
		return discovery.Brokers(ctx, settings.ParseZooKeeper(connect))
	}
	node, _, err := settings.Load(sources)
	if err != nil {
		return nil, err
	}
	listener, ok := node.OpenListener()
	if !ok {
		return nil, errNoOpenListener
	}
	listener.Host = cmp.Or(listener.Host, "127.0.0.1")
	return []string{listener.Address()}, nil
}
