package kafkatools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// quotaTypes gives the protocol's name for each entity type that has quotas.
func quotaTypes() map[string]string {
	return map[string]string{"users": "user", "clients": "client-id", "ips": "ip"}
}

func (t *configsTool) quotas(ctx context.Context, c *client.Client) (kadm.DescribedClientQuotas, error) {
	var filter []kadm.DescribeClientQuotaComponent
	for _, e := range t.entities {
		component := kadm.DescribeClientQuotaComponent{Type: quotaTypes()[e.kind], MatchType: kmsg.QuotasMatchTypeAny}
		if e.name != "" {
			component.MatchType, component.MatchName = kmsg.QuotasMatchTypeExact, &e.name
		} else if e.named {
			component.MatchType = kmsg.QuotasMatchTypeDefault
		}
		filter = append(filter, component)
	}
	return c.Admin.DescribeClientQuotas(ctx, true, filter)
}

func (t *configsTool) describeQuotas(ctx context.Context, c *client.Client) error {
	quotas, err := t.quotas(ctx, c)
	if err != nil {
		return err
	}
	var lines []string
	for _, quota := range quotas {
		var values []string
		for _, v := range quota.Values {
			values = append(values, v.Key+"="+javaFloat(v.Value, 64))
		}
		slices.Sort(values)
		lines = append(lines, fmt.Sprintf("Quota configs for %s are %s\n", quotaEntityText(quota.Entity), strings.Join(values, ", ")))
	}
	slices.Sort(lines)
	t.printf("%s", strings.Join(lines, ""))

	e := t.entities[0]
	if len(t.entities) > 1 || e.kind != "users" || e.named && e.name == "" {
		return nil
	}
	var names []string
	if e.named {
		names = append(names, e.name)
	}
	users, err := c.Users(ctx, names...)
	for _, user := range users {
		var credentials []string
		for _, info := range user.CredInfos {
			credentials = append(credentials, fmt.Sprintf("%v=iterations=%d", info.Mechanism, info.Iterations))
		}
		t.printf("SCRAM credential configs for user-principal '%s' are %s\n", user.User, strings.Join(credentials, ", "))
	}
	return err
}

func quotaEntityText(entity kadm.ClientQuotaEntity) string {
	var parts []string
	for _, kind := range []string{"user", "client-id", "ip"} {
		label := strings.Replace(kind, "user", "user-principal", 1)
		for _, component := range entity {
			if component.Type == kind && component.Name == nil {
				parts = append(parts, "the default "+label)
			} else if component.Type == kind {
				parts = append(parts, fmt.Sprintf("%s '%s'", label, *component.Name))
			}
		}
	}
	return strings.Join(parts, ", ")
}

func (t *configsTool) alterQuotas(ctx context.Context, c *client.Client) error {
	if slices.ContainsFunc(append(client.SortedKeys(t.set), t.remove...), func(key string) bool { return strings.HasPrefix(key, "SCRAM-") }) {
		return t.alterCredentials(ctx, c)
	}
	var entry kadm.AlterClientQuotaEntry
	for _, e := range t.entities {
		component := kadm.ClientQuotaEntityComponent{Type: quotaTypes()[e.kind]}
		if e.name != "" {
			component.Name = &e.name
		}
		entry.Entity = append(entry.Entity, component)
	}
	for key, text := range t.set {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return fmt.Errorf("%s is not a quota with a number for its value", key)
		}
		entry.Ops = append(entry.Ops, kadm.AlterClientQuotaOp{Key: key, Value: value})
	}
	for _, key := range t.remove {
		entry.Ops = append(entry.Ops, kadm.AlterClientQuotaOp{Key: key, Remove: true})
	}
	return c.AlterQuotas(ctx, entry)
}

func (t *configsTool) alterCredentials(ctx context.Context, c *client.Client) error {
	user := t.entities[0]
	if len(t.entities) > 1 || user.kind != "users" || user.name == "" {
		return errors.New("SCRAM credentials belong to one named user")
	}
	var set []kadm.UpsertSCRAM
	syntax := regexp.MustCompile(`^(?:iterations=(-1|\d{1,9}),)?password=(.+)$`)
	for key, text := range t.set {
		mechanism, err := client.ParseMechanism(key)
		if err != nil {
			return err
		}
		parts := syntax.FindStringSubmatch(text)
		if parts == nil {
			return fmt.Errorf("%s must be like [iterations=8192,password=secret] or [password=secret]", key)
		}
		credential := kadm.UpsertSCRAM{User: user.name, Mechanism: mechanism, Iterations: client.DefaultIterations, Password: parts[2]}
		if iterations, err := strconv.ParseInt(parts[1], 10, 32); err == nil && iterations >= 0 {
			credential.Iterations = int32(iterations)
		}
		set = append(set, credential)
	}
	var remove []kadm.DeleteSCRAM
	for _, key := range t.remove {
		mechanism, err := client.ParseMechanism(key)
		if err != nil {
			return err
		}
		remove = append(remove, kadm.DeleteSCRAM{User: user.name, Mechanism: mechanism})
	}
	return c.AlterUser(ctx, remove, set)
}
