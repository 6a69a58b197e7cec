package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// A setting of a topic or a broker. A secret's value is nil.
type setting struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
	// Source is topic, broker or cluster for what was set at run time, and otherwise file or default.
	Source string `json:"source"`
	Secret bool   `json:"secret,omitempty"`
}

const settingTitles = "SETTING VALUE SOURCE"

func (one setting) cells() []string {
	if one.Secret {
		return []string{one.Name, "(secret)", one.Source}
	}
	return []string{one.Name, client.Text(one.Value), one.Source}
}

func (s *session) settings(ctx context.Context, kind kmsg.ConfigResourceType, name string) ([]setting, error) {
	sources := map[kmsg.ConfigSource]string{
		kmsg.ConfigSourceDynamicTopicConfig: "topic", kmsg.ConfigSourceDynamicBrokerConfig: "broker",
		kmsg.ConfigSourceDynamicDefaultBrokerConfig: "cluster", kmsg.ConfigSourceStaticBrokerConfig: "file",
	}
	configs, err := s.Configs(ctx, kind, name)
	var all []setting
	for _, c := range configs[name] {
		all = append(all, setting{c.Name, c.Value, cmp.Or(sources[c.Source], "default"), c.IsSensitive})
	}
	return all, err
}

func (a *app) clusterConfig() *cobra.Command {
	var broker string
	var all bool
	listing := &cobra.Command{
		Use: "list [SETTING...]", Aliases: []string{"get"}, Short: "Show the settings that are not at their defaults, or the named ones",
		RunE: a.brief(func(ctx context.Context, s *session, names []string) error {
			return s.listBrokerSettings(ctx, broker, names, all)
		}),
	}
	listing.Flags().BoolVarP(&all, "all", "a", false, "show every setting")
	alter := func(ctx context.Context, s *session, set map[string]string, unset []string) error {
		if err := s.checkBroker(ctx, broker); err != nil {
			return err
		}
		if err := s.AlterConfigs(ctx, kmsg.ConfigResourceTypeBroker, broker, set, unset); err != nil {
			return err
		}
		whose := "the cluster"
		if broker != "" {
			whose = "broker " + broker
		}
		return show(s, map[string][]string{"altered": append(client.SortedKeys(set), unset...)}, func() { s.sayf("Altered %s of %s.", plural(len(set)+len(unset), "setting"), whose) })
	}
	command := parent("config", "Show and change the brokers' settings while they run", listing,
		&cobra.Command{
			Use: "set KEY=VALUE...", Short: "Change settings on every broker, or on one", Args: withUsage(cobra.MinimumNArgs(1)),
			Example: "  sazava cluster config set log.retention.ms=86400000",
			RunE: a.brief(func(ctx context.Context, s *session, pairs []string) error {
				set := client.Properties{}
				if err := set.Read("", pairs...); err != nil {
					return err
				}
				return alter(ctx, s, set, nil)
			}),
		},
		&cobra.Command{
			Use: "unset KEY...", Short: "Take back such a change", Args: withUsage(cobra.MinimumNArgs(1)),
			RunE: a.brief(func(ctx context.Context, s *session, keys []string) error { return alter(ctx, s, nil, keys) }),
		})
	command.PersistentFlags().StringVar(&broker, "broker", "", "only the broker with this `id`")
	a.completeFlag(command, "broker", brokerIDs)
	return command
}

// checkBroker fails at once for a broker that does not run, which a request would wait for.
func (s *session) checkBroker(ctx context.Context, broker string) error {
	if broker == "" {
		return nil
	}
	running, err := brokerIDs(ctx, s.Client)
	if err == nil && !slices.Contains(running, broker) {
		return fmt.Errorf("no broker %q runs: those that do are %s", broker, strings.Join(running, ", "))
	}
	return err
}

// listBrokerSettings asks the first broker if none is named, since only a broker knows its file and the defaults.
func (s *session) listBrokerSettings(ctx context.Context, broker string, names []string, all bool) error {
	running, err := brokerIDs(ctx, s.Client)
	if err := cmp.Or(err, s.checkBroker(ctx, broker)); err != nil {
		return err
	}
	if broker == "" && len(running) > 1 {
		s.notef("These are the settings of broker %s; --broker shows another's.", running[0])
	}
	settings, err := s.settings(ctx, kmsg.ConfigResourceTypeBroker, cmp.Or(broker, running[0]))
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(settings, func(one setting) bool { return one.Name == name }) {
			err = errors.Join(err, fmt.Errorf("the broker has no setting %q", name))
		}
	}
	return errors.Join(err, list(s, settingTitles, slices.DeleteFunc(settings, func(one setting) bool {
		if len(names) > 0 {
			return !slices.Contains(names, one.Name)
		}
		return !all && one.Source == "default"
	}), setting.cells))
}
