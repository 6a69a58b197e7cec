package cli

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
	"sazava/internal/version"
)

// pageBytesMax bounds what is taken from one HTTP route.
const pageBytesMax = 32 << 20

// A bundle goes on after a part that it cannot get, and says so in errors.txt.
type bundle struct {
	*session
	archive *zip.Writer
	missing []string
}

func (a *app) bundleCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "support-bundle FILE.zip", Short: "Collect the cluster's state for a bug report, with no secrets and no records", Args: cobra.ExactArgs(1),
	}
	pages := command.Flags().StringSlice("http", nil, "nodes' HTTP `addresses`, such as localhost:9644, whose metrics and health to add")
	command.RunE = a.long(func(ctx context.Context, s *session, args []string) error {
		var file bytes.Buffer
		b := &bundle{session: s, archive: zip.NewWriter(&file)}
		b.addCluster(ctx)
		for i, address := range *pages {
			for _, route := range []string{"metrics", "readyz", "stoppable"} {
				b.add(ctx, fmt.Sprintf("http-%d/%s.txt", i+1, route), func(ctx context.Context) ([]byte, error) { return page(ctx, address, route) })
			}
		}
		b.add(ctx, "errors.txt", func(context.Context) ([]byte, error) { return []byte(strings.Join(b.missing, "\n")), nil })
		if err := errors.Join(b.archive.Close(), writePrivately(args[0], file.Bytes())); err != nil {
			return err
		}
		for _, line := range b.missing {
			s.notef("Left out %s", line)
		}
		return show(s, map[string]string{"file": args[0]}, func() { s.sayf("Wrote %s. It names your hosts, topics and groups.", args[0]) })
	})
	return command
}

func (b *bundle) add(ctx context.Context, name string, get func(context.Context) ([]byte, error)) {
	ctx, cancel := b.limit(ctx)
	defer cancel()
	content, err := get(ctx)
	if err != nil {
		b.missing = append(b.missing, name+": "+err.Error())
		return
	}
	entry, _ := b.archive.Create(name) // Neither can fail in memory.
	_, _ = entry.Write(content)
}

func addJSON[T any](ctx context.Context, b *bundle, name string, get func(context.Context) (T, error)) {
	b.add(ctx, name+".json", func(ctx context.Context) ([]byte, error) {
		value, err := get(ctx)
		if err != nil {
			return nil, err
		}
		return json.MarshalIndent(value, "", "  ")
	})
}

func (b *bundle) addCluster(ctx context.Context) {
	var cluster clusterDetail
	var topics kadm.TopicDetails
	var quorum client.Quorum
	addJSON(ctx, b, "version", func(context.Context) (string, error) { return version.String(), nil })
	addJSON(ctx, b, "cluster", func(ctx context.Context) (_ clusterDetail, err error) {
		cluster, topics, err = b.examine(ctx)
		return cluster, err
	})
	addJSON(ctx, b, "voters", func(ctx context.Context) (_ []client.Voter, err error) {
		quorum, err = b.Quorum(ctx)
		return quorum.Voters, err
	})
	addJSON(ctx, b, "health", func(context.Context) ([]finding, error) { return diagnose(cluster, topics, quorum.Voters), nil })
	addJSON(ctx, b, "topics", func(context.Context) (kadm.TopicDetails, error) { return topics, nil })
	addJSON(ctx, b, "topic-settings", func(ctx context.Context) (map[string]map[string]string, error) {
		return b.settingsOf(ctx, kmsg.ConfigResourceTypeTopic, topics.Names()...)
	})
	addJSON(ctx, b, "groups", func(ctx context.Context) (kadm.ListedGroups, error) { return b.Admin.ListGroups(ctx) })
	for _, broker := range cluster.Brokers {
		if !broker.Up {
			continue
		}
		addJSON(ctx, b, "broker-"+number(broker.ID)+"/settings", func(ctx context.Context) (map[string]map[string]string, error) {
			return b.settingsOf(ctx, kmsg.ConfigResourceTypeBroker, number(broker.ID))
		})
		addJSON(ctx, b, "broker-"+number(broker.ID)+"/log-dirs", func(ctx context.Context) (kadm.DescribedLogDirs, error) {
			return b.Admin.DescribeBrokerLogDirs(ctx, broker.ID, nil)
		})
	}
}

// settingsOf returns those that someone has set. A broker never sends the value of one that is secret.
func (b *bundle) settingsOf(ctx context.Context, kind kmsg.ConfigResourceType, names ...string) (map[string]map[string]string, error) {
	described, err := b.Configs(ctx, kind, names...)
	all := map[string]map[string]string{}
	for name, configs := range described {
		all[name] = map[string]string{}
		for _, config := range configs {
			if config.Source != kmsg.ConfigSourceDefaultConfig && config.IsSensitive {
				all[name][config.Name] = "[hidden]"
			} else if config.Source != kmsg.ConfigSourceDefaultConfig {
				all[name][config.Name] = client.Text(config.Value)
			}
		}
	}
	return all, err
}

func page(ctx context.Context, address, route string) ([]byte, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+"/"+route, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(io.LimitReader(response.Body, pageBytesMax))
}
