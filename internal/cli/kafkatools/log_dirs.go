package kafkatools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/cli/client"
)

// The fields are in the order in which Java's hash tables give them.
type (
	logDirsReport struct {
		Brokers []brokerLogDirs `json:"brokers"`
		Version int             `json:"version"`
	}
	brokerLogDirs struct {
		Broker  int32    `json:"broker"`
		LogDirs []logDir `json:"logDirs"`
	}
	logDir struct {
		Partitions []logSize `json:"partitions"`
		Error      *string   `json:"error"`
		Path       string    `json:"logDir"`
	}
	logSize struct {
		Partition string `json:"partition"`
		Size      int64  `json:"size"`
		OffsetLag int64  `json:"offsetLag"`
		IsFuture  bool   `json:"isFuture"`
	}
)

func logDirs(ctx context.Context, r *run) error {
	properties := r.connection()
	r.Bool("describe", false, "describe the directories")
	topics := r.String("topic-list", "", "only these topics, as `a,b`")
	brokers := r.String("broker-list", "", "only these brokers, as `1,2`")
	if err := r.parse("Show what each log directory holds."); err != nil {
		return err
	}
	_, errAction := r.oneOf("action", "describe")
	ids, err := parseIDs(*brokers, ",")
	if err := cmp.Or(errAction, err); err != nil {
		return err
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		running, err := c.Admin.ListBrokers(ctx)
		if err := cmp.Or(err, checkBrokers(ids, running)); err != nil {
			return err
		}
		if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 0 {
			ids = running.NodeIDs()
		}
		r.printf("Querying brokers for log directories information\n")
		report := logDirsReport{Version: 1}
		for _, id := range ids {
			dirs, err := c.Admin.DescribeBrokerLogDirs(ctx, id, nil)
			if err != nil {
				return err
			}
			report.Brokers = append(report.Brokers, brokerLogDirs{id, describeDirs(dirs, split(*topics, ","))})
		}
		r.printf("Received log directory information from brokers %s\n%s\n", client.JoinIDs(ids), compactJSON(report))
		return nil
	})
}

func checkBrokers(ids []int32, running kadm.BrokerDetails) error {
	for _, id := range ids {
		if !slices.Contains(running.NodeIDs(), id) {
			return fmt.Errorf("unknown broker id %d: those that run are %s", id, client.JoinIDs(running.NodeIDs()))
		}
	}
	return nil
}

func describeDirs(dirs kadm.DescribedLogDirs, topics []string) []logDir {
	all := []logDir{}
	for _, dir := range dirs.Sorted() {
		described := logDir{Path: dir.Dir, Partitions: []logSize{}}
		if dir.Err != nil {
			class, _, _ := strings.Cut(exception(dir.Err), ":")
			described.Error = &class
		}
		for _, p := range dir.Topics.Sorted() {
			if len(topics) == 0 || slices.Contains(topics, p.Topic) {
				described.Partitions = append(described.Partitions, logSize{client.Partition{Topic: p.Topic, Index: p.Partition}.String(), p.Size, p.OffsetLag, p.IsFuture})
			}
		}
		all = append(all, described)
	}
	return all
}

func compactJSON[T logDirsReport | partitionsFile](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Both types always have an encoding.
	return strings.TrimSuffix(text.String(), "\n")
}
