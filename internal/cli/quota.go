package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/cli/client"
)

func (a *app) quotaCommand() *cobra.Command {
	return parent("quota", "List, set and remove the limits on clients' rates", a.quotaSet(), a.quotaUnset(),
		&cobra.Command{Use: "list", Short: "List quotas", Args: cobra.NoArgs, RunE: a.brief(listQuotas)})
}

// A quota's entity has a nil name for a default.
type quota struct {
	Entity map[string]*string `json:"entity"`
	Name   string             `json:"name"`
	Value  float64            `json:"value"`
}

func (q quota) cells() []string {
	var cells []string
	for _, kind := range []string{"user", "client-id", "ip"} {
		name, applies := q.Entity[kind]
		if applies && name == nil {
			name = new("(default)")
		}
		cells = append(cells, client.Text(name))
	}
	return append(cells, q.Name, strconv.FormatFloat(q.Value, 'f', -1, 64))
}

func listQuotas(ctx context.Context, s *session, _ []string) error {
	described, err := s.Admin.DescribeClientQuotas(ctx, false, nil)
	if err != nil {
		return err
	}
	var quotas []quota
	for _, d := range described {
		entity := map[string]*string{}
		for _, component := range d.Entity {
			entity[component.Type] = component.Name
		}
		for _, v := range d.Values {
			quotas = append(quotas, quota{entity, v.Key, v.Value})
		}
	}
	slices.SortFunc(quotas, func(a, b quota) int { return slices.Compare(a.cells(), b.cells()) })
	return list(s, "USER CLIENT IP QUOTA VALUE", quotas, quota.cells)
}

// declareEntity declares the flags that say whom a quota is for, and returns what changes the quotas of that entity.
func declareEntity(command *cobra.Command) func(context.Context, *session, []kadm.AlterClientQuotaOp) error {
	kinds := map[string]string{"user": "user", "client": "client-id", "ip": "ip"}
	var all []string
	for flag := range kinds {
		command.Flags().String("for-"+flag, "", "the "+flag+" with this `name`")
		command.Flags().Bool("default-"+flag, false, "each "+flag+" that has no quota of its own")
		command.MarkFlagsMutuallyExclusive("for-"+flag, "default-"+flag)
		all = append(all, "for-"+flag, "default-"+flag)
	}
	command.MarkFlagsOneRequired(slices.Sorted(slices.Values(all))...)
	return func(ctx context.Context, s *session, ops []kadm.AlterClientQuotaOp) error {
		entry := kadm.AlterClientQuotaEntry{Ops: ops}
		for flag, kind := range kinds {
			if named := command.Flag("for-" + flag); named.Changed {
				if named.Value.String() == "" {
					return fmt.Errorf("--for-%s is empty", flag)
				}
				entry.Entity = append(entry.Entity, kadm.ClientQuotaEntityComponent{Type: kind, Name: new(named.Value.String())})
			} else if command.Flag("default-"+flag).Value.String() == "true" {
				entry.Entity = append(entry.Entity, kadm.ClientQuotaEntityComponent{Type: kind})
			}
		}
		if err := s.AlterQuotas(ctx, entry); err != nil {
			return err
		}
		return show(s, map[string]int{"altered": len(ops)}, func() { s.sayf("Altered %s.", plural(len(ops), "quota")) })
	}
}

func (a *app) quotaSet() *cobra.Command {
	command := &cobra.Command{
		Use: "set QUOTA=VALUE...", Short: "Set quotas, which each broker applies by itself", Args: cobra.MinimumNArgs(1),
		Example: "  sazava quota set --for-user alice producer_byte_rate=10MB consumer_byte_rate=50MB\n  sazava quota set --default-client request_percentage=200",
	}
	alter := declareEntity(command)
	command.RunE = a.brief(func(ctx context.Context, s *session, pairs []string) error {
		var ops []kadm.AlterClientQuotaOp
		for _, pair := range pairs {
			name, text, _ := strings.Cut(pair, "=")
			value, err := strconv.ParseFloat(text, 64)
			// A comma could be a decimal point, and humanize would drop it.
			if bytes, errBytes := humanize.ParseBytes(text); errBytes == nil && strings.HasSuffix(name, "_byte_rate") && !strings.Contains(text, ",") {
				value, err = float64(bytes), nil
			}
			if err != nil {
				return fmt.Errorf("%q is not a quota with a number, such as producer_byte_rate=10MB", pair)
			}
			ops = append(ops, kadm.AlterClientQuotaOp{Key: name, Value: value})
		}
		return alter(ctx, s, ops)
	})
	return command
}

func (a *app) quotaUnset() *cobra.Command {
	command := &cobra.Command{Use: "unset QUOTA...", Short: "Remove quotas", Args: cobra.MinimumNArgs(1), Example: "  sazava quota unset --for-user alice producer_byte_rate"}
	alter := declareEntity(command)
	command.RunE = a.brief(func(ctx context.Context, s *session, names []string) error {
		var ops []kadm.AlterClientQuotaOp
		for _, name := range names {
			ops = append(ops, kadm.AlterClientQuotaOp{Key: name, Remove: true})
		}
		return alter(ctx, s, ops)
	})
	return command
}
