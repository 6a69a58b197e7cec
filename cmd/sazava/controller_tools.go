package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sazava/internal/container"
	"sazava/internal/etcdnode"
	"sazava/internal/health"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

// runWithController answers what health checks ask of a controller, whose port does not speak Kafka's protocol.
// It reports false for any other command.
func runWithController(ctx context.Context, name string, args []string) (status int, handled bool, err error) {
	addresses, args, found := container.TakeFlag(args, "bootstrap-controller")
	if !found {
		return 0, false, nil
	}
	own := ownController(addresses)
	if own != nil && name == "kafka-cluster" && slices.Contains(args, "list-endpoints") {
		ctx, cancel := context.WithTimeout(ctx, healthTimeout)
		defer cancel()
		if err := health.Check(ctx, own); err != nil {
			return 1, true, err
		}
		fmt.Print(container.ControllerEndpoints(own.Voters))
		return 0, true, nil
	}
	if own != nil && name != "kafka-configs" {
		if servers, _ := brokersBehind(ctx, "", true); len(servers) > 0 {
			return runKafkaTool(ctx, name, append([]string{"--bootstrap-server", servers[0]}, args...)), true, nil
		}
	}
	if name != "kafka-metadata-quorum" && name != "kafka-features" || !slices.Contains(args, "describe") {
		return 0, false, nil
	}
	leadership, err := awaitQuorum(ctx, addresses)
	if err != nil {
		return 1, true, err
	}
	if leadership != nil && slices.Contains(args, "--status") {
		fmt.Printf("LeaderId:               %d\nLeaderEpoch:            %d\nHighWatermark:          %d\n", leadership.LeaderID, leadership.Term, leadership.Committed)
	}
	fmt.Fprintln(os.Stderr, "This controller is part of a quorum. For the full answer, name a broker with --bootstrap-server.")
	return 0, true, nil
}

// ownController returns nil unless one of the addresses is that of the node which runs in this container.
func ownController(addresses string) *settings.Server {
	sources, err := runningSources(nil)
	if err != nil || !inImage() {
		return nil
	}
	node, _, err := settings.Load(sources)
	if err != nil || !container.NamesOwnController(node, addresses) {
		return nil
	}
	return node
}

// awaitQuorum waits, as Kafka's tools do, for a controller that is not up yet.
func awaitQuorum(ctx context.Context, addresses string) (*etcdnode.Leadership, error) {
	each := strings.FieldsFunc(addresses, func(r rune) bool { return r == ',' || r == ' ' })
	for began := time.Now(); ; {
		own := ownController(addresses)
		leadership, err := etcdnode.AskLeadership(ctx, own, each)
		if err != nil && own != nil && len(own.Voters) == 0 { // A node that is alone has no need of the port.
			asking, cancel := context.WithTimeout(ctx, healthTimeout)
			err = health.Check(asking, own)
			cancel()
		}
		if err == nil || time.Since(began) > brokerPatience || wake.Sleep(ctx, healthPause) != nil {
			return leadership, err
		}
	}
}
