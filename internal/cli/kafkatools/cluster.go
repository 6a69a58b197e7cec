package kafkatools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sazava/internal/cli/client"
)

func cluster(ctx context.Context, r *run) error {
	const purpose = "Usage: kafka-cluster cluster-id|list-endpoints|api-versions|unregister [flags]"
	properties := r.connection()
	id := r.Int32("id", -1, "the broker to unregister")
	fenced := r.Bool("include-fenced-brokers", false, "list brokers that are down too")
	r.aliases = map[string]string{
		"b": "bootstrap-server", "c": "command-config", "config": "command-config", "i": "id", "h": "help", "C": "bootstrap-controller",
	}
	if err := r.parse(purpose); err != nil {
		return err
	}
	action := r.args[0]
	switch {
	case !slices.Contains([]string{"cluster-id", "list-endpoints", "api-versions", "unregister"}, action):
		return fmt.Errorf("%s is not a supported command\n%s", action, purpose)
	case r.Changed("id") != (action == "unregister"):
		return fmt.Errorf("--id and unregister go together\n%s", purpose)
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		switch action {
		case "list-endpoints":
			return r.listEndpoints(ctx, c, *fenced)
		case "api-versions":
			return r.printAPIVersions(ctx, c)
		case "unregister":
			err := c.Unregister(ctx, *id)
			if err == nil {
				r.printf("Broker %d is no longer registered.\n", *id)
			}
			return err
		}
		described, err := c.Brokers(ctx, false)
		if err == nil {
			r.printf("Cluster ID: %s\n", described.ClusterID)
		}
		return err
	})
}

func (r *run) listEndpoints(ctx context.Context, c *client.Client, fencedToo bool) error {
	described, err := c.Brokers(ctx, fencedToo)
	if err != nil {
		return err
	}
	var hostWidth, rackWidth int
	for _, b := range described.Brokers {
		hostWidth, rackWidth = max(hostWidth, len(b.Host)), max(rackWidth, len(client.Text(b.Rack)))
	}
	format := fmt.Sprintf("%%-10v %%-%ds %%-10v %%-%ds %%-10s %%-15s\n", hostWidth, cmp.Or(rackWidth, 10))
	r.printf(format, "ID", "HOST", "PORT", "RACK", "STATE", "ENDPOINT_TYPE")
	for _, b := range described.Brokers {
		state := "unfenced"
		if b.IsFenced {
			state = strings.TrimPrefix(state, "un")
		}
		r.printf(format, b.NodeID, b.Host, b.Port, orNull(b.Rack), state, "broker")
	}
	return nil
}
