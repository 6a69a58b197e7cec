package kafkatools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// brokerAPIVersions is the one tool that does not wait for a broker, in Kafka too.
func brokerAPIVersions(ctx context.Context, r *run) error {
	properties := r.connection()
	if err := r.parse("Show the requests that each broker serves."); err != nil {
		return err
	}
	p, err := properties()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	c, err := client.Connect(ctx, p)
	if err != nil {
		return err
	}
	defer c.Close()
	return r.printAPIVersions(ctx, c)
}

func (r *run) printAPIVersions(ctx context.Context, c *client.Client) error {
	m, err := c.Admin.BrokerMetadata(ctx)
	if err != nil {
		return err
	}
	for _, b := range m.Brokers {
		r.printf("%s:%d (id: %d rack: %s isFenced: false) -> ", b.Host, b.Port, b.NodeID, orNull(b.Rack))
		req := kmsg.NewPtrApiVersionsRequest()
		req.ClientSoftwareName, req.ClientSoftwareVersion = "sazava", kafkaVersion
		resp, err := req.RequestWith(ctx, c.Broker(int(b.NodeID)))
		if err == nil {
			err = client.Refused(resp.ErrorCode, nil)
		}
		if err != nil {
			r.printf("ERROR: %s\n", exception(err))
			continue
		}
		r.printf("(\n\t%s\n)\n", strings.Join(apiLines(resp.ApiKeys), ",\n\t"))
	}
	return nil
}

func apiLines(served []kmsg.ApiVersionsResponseApiKey) []string {
	lines := map[int16]string{}
	for key := range int16(kmsg.MaxKey + 1) {
		if kmsg.RequestForKey(key) != nil && !slices.Contains(notForClients(), key) {
			lines[key] = fmt.Sprintf("%s(%d): UNSUPPORTED", apiName(key), key)
		}
	}
	for _, api := range served {
		versions := fmt.Sprint(api.MaxVersion)
		if api.MinVersion != api.MaxVersion {
			versions = fmt.Sprintf("%d to %d", api.MinVersion, api.MaxVersion)
		}
		if known := kmsg.RequestForKey(api.ApiKey); known != nil {
			versions += fmt.Sprintf(" [usable: %d]", min(api.MaxVersion, known.MaxVersion()))
		}
		lines[api.ApiKey] = fmt.Sprintf("%s(%d): %s", apiName(api.ApiKey), api.ApiKey, versions)
	}
	var sorted []string
	for _, key := range client.SortedKeys(lines) {
		sorted = append(sorted, lines[key])
	}
	return sorted
}

// notForClients are the requests that only Kafka's controllers serve, or once sent.
func notForClients() []int16 {
	return []int16{4, 5, 6, 7, 52, 53, 54, 56, 58, 59, 62, 63, 67, 70, 73, 82}
}

// apiName is spelled as in Kafka.
func apiName(key int16) string {
	return strings.NewReplacer("ID", "Id", "ACL", "Acl", "SASL", "Sasl", "SCRAM", "Scram", "Unknown", "UNKNOWN",
		"AlterPartitionAssignments", "AlterPartitionReassignments").Replace(kmsg.NameForKey(key))
}
