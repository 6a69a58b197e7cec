package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// An entity is what kafka-configs works on.
type entity struct {
	kind string // in the plural, as --entity-type takes it
	name string // "" for the default
	// named is false for every entity of the kind.
	named bool
}

func (e entity) singular() string { return strings.TrimSuffix(e.kind, "s") }

type configsTool struct {
	*run
	entities []entity
	set      map[string]string
	remove   []string
}

func configs(ctx context.Context, r *run) error {
	t := configsTool{run: r}
	properties := r.connection()
	entities := r.entityFlags()
	r.Bool("describe", false, "show settings")
	r.Bool("alter", false, "change settings")
	r.Bool("all", false, "show defaults and static settings too")
	added := r.String("add-config", "", "settings, as `k1=v1,k2=[v2,v3]`")
	file := r.String("add-config-file", "", "a properties `file` of settings")
	removed := r.StringArray("delete-config", nil, "settings to remove, as `k1,k2`")
	if err := r.parse("Show and change the settings of topics, brokers and groups, quotas, and SCRAM users."); err != nil {
		return err
	}
	action, errAction := r.oneOf("action", "describe", "alter")
	var errEntities, errSet error
	t.entities, errEntities = entities()
	t.set, errSet = parseSettings(*added)
	t.remove = split(strings.Join(*removed, ","), ",")
	if err := cmp.Or(errAction, errEntities, errSet, client.Properties(t.set).Read(*file), r.excludes("add-config", "add-config-file"),
		r.excludes("describe", "add-config", "add-config-file", "delete-config"),
		r.needs("alter", "add-config", "add-config-file", "delete-config")); err != nil {
		return err
	}
	if action == "alter" && slices.ContainsFunc(t.entities, func(e entity) bool { return !e.named }) {
		return errors.New("--alter needs an entity name, or --entity-default")
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		e := t.entities[0]
		_, isQuota := quotaTypes()[e.kind]
		var err error
		switch {
		case action == "describe" && isQuota:
			return t.describeQuotas(ctx, c)
		case action == "describe":
			return t.describe(ctx, c, e)
		case isQuota:
			err = t.alterQuotas(ctx, c)
		default:
			err = c.AlterConfigs(ctx, resourceTypes()[e.kind].kind, e.name, t.set, t.remove)
		}
		if err == nil && e.name == "" {
			r.printf("Completed updating default config for %s in the cluster.\n", e.kind)
		} else if err == nil {
			r.printf("Completed updating config for %s %s.\n", e.singular(), e.name)
		}
		return err
	})
}

// entityFlags declares both ways to name entities, and returns their reader.
func (r *run) entityFlags() func() ([]entity, error) {
	var kinds, names []string
	r.Func("entity-type", "`topics`, brokers, groups, users, clients or ips", func(kind string) error {
		kinds = append(kinds, kind)
		return nil
	})
	addName := func(name string) error {
		if name == "" {
			return errors.New("the name is empty")
		}
		names = append(names, name)
		return nil
	}
	r.Func("entity-name", "the entity's `name`", addName)
	r.BoolFunc("entity-default", "the default for the type", func(string) error {
		names = append(names, "")
		return nil
	})
	short := []string{"topic", "client", "user", "broker", "ip", "group"}
	for _, kind := range short {
		r.String(kind, "", "short for the type and a `name`")
		if kind != "topic" && kind != "group" {
			r.Bool(kind+"-defaults", false, "short for the type and --entity-default")
		}
	}
	return func() ([]entity, error) {
		for _, kind := range short {
			if r.Changed(kind) {
				kinds = append(kinds, kind+"s")
				if err := addName(r.Lookup(kind).Value.String()); err != nil {
					return nil, fmt.Errorf("--%s: %w", kind, err)
				}
			} else if r.Changed(kind + "-defaults") {
				kinds, names = append(kinds, kind+"s"), append(names, "")
			}
		}
		return pairEntities(kinds, names)
	}
}

func pairEntities(kinds, names []string) ([]entity, error) {
	if len(kinds) == 0 || len(names) > len(kinds) {
		return nil, errors.New("each entity needs an --entity-type")
	}
	if len(kinds) > 1 && !slices.Equal(slices.Sorted(slices.Values(kinds)), []string{"clients", "users"}) {
		return nil, errors.New("only users and clients may be named together")
	}
	var entities []entity
	for i, kind := range kinds {
		e := entity{kind: kind, named: i < len(names)}
		if e.named {
			e.name = names[i]
		}
		_, errID := strconv.ParseInt(e.name, 10, 32)
		switch {
		case quotaTypes()[kind] == "" && resourceTypes()[kind].kind == 0:
			return nil, fmt.Errorf("--entity-type %s is not supported", kind)
		case kind == "brokers" && e.name != "" && errID != nil:
			return nil, fmt.Errorf("the name of a broker is its id, not %q", e.name)
		case (kind == "topics" || kind == "groups") && e.named && e.name == "":
			return nil, fmt.Errorf("%s have no --entity-default", kind)
		}
		entities = append(entities, e)
	}
	return entities, nil
}

// parseSettings reads k1=v1,k2=[v2,v3]. Its errors leave out the text, which may hold a password.
func parseSettings(text string) (map[string]string, error) {
	settings := map[string]string{}
	pair := regexp.MustCompile(`^\s*([$\w.-]+)\s*=\s*(?:\[(.*?)\]\s*|([^,]*))(?:,|$)`)
	for strings.TrimSpace(text) != "" {
		parts := pair.FindStringSubmatch(text)
		if parts == nil {
			return nil, errors.New("--add-config must be like key=value,key=[value,value]")
		}
		settings[parts[1]] = strings.TrimSpace(parts[2] + parts[3])
		text = text[len(parts[0]):]
	}
	return settings, nil
}

type resourceType struct {
	kind    kmsg.ConfigResourceType
	dynamic kmsg.ConfigSource
}

func resourceTypes() map[string]resourceType {
	return map[string]resourceType{
		"topics":  {kmsg.ConfigResourceTypeTopic, kmsg.ConfigSourceDynamicTopicConfig},
		"brokers": {kmsg.ConfigResourceTypeBroker, kmsg.ConfigSourceDynamicBrokerConfig},
		"groups":  {kmsg.ConfigResourceTypeGroupConfig, kmsg.ConfigSourceGroupConfig},
	}
}

// existing names the entities of a kind. The brokers' default is "".
func existing(ctx context.Context, c *client.Client, kind string) ([]string, error) {
	if kind == "groups" {
		groups, errGroups := c.Admin.ListGroups(ctx)
		configured, err := c.Admin.ListConfigResources(ctx, kmsg.ConfigResourceTypeGroupConfig)
		return slices.Compact(slices.Sorted(slices.Values(append(groups.Groups(), configured.Names()...)))), cmp.Or(errGroups, err)
	}
	m, err := c.Metadata(ctx)
	if kind == "topics" {
		return m.Topics.Names(), err
	}
	return append(split(client.JoinIDs(m.Brokers.NodeIDs()), ","), ""), err
}

func (t *configsTool) describe(ctx context.Context, c *client.Client, e entity) error {
	names, err := existing(ctx, c, e.kind)
	switch {
	case err != nil:
		return err
	case e.named && !slices.Contains(names, e.name) && (e.kind != "groups" || !t.Changed("all")):
		t.printf("The %s '%s' doesn't exist and doesn't have dynamic config.\n", e.singular(), e.name)
		return nil
	case e.named:
		names = []string{e.name}
	}
	resource := resourceTypes()[e.kind]
	described, err := c.Configs(ctx, resource.kind, names...)
	if err != nil {
		return err
	}
	for _, name := range names {
		source := resource.dynamic
		switch {
		case name == "":
			source = kmsg.ConfigSourceDynamicDefaultBrokerConfig
			t.printf("Default configs for %s in the cluster are:\n", e.kind)
		case t.Changed("all"):
			t.printf("All configs for %s %s are:\n", e.singular(), name)
		default:
			t.printf("Dynamic configs for %s %s are:\n", e.singular(), name)
		}
		for _, config := range described[name] {
			if config.Source == source || t.Changed("all") {
				t.printConfig(config)
			}
		}
	}
	return nil
}

func (t *configsTool) printConfig(config client.Config) {
	var synonyms []string
	for _, s := range config.ConfigSynonyms {
		source := strings.Replace(s.Source.String(), "GROUP_CONFIG", "DYNAMIC_GROUP_CONFIG", 1)
		synonyms = append(synonyms, fmt.Sprintf("%s:%s=%s", source, s.Name, orNull(s.Value)))
	}
	t.printf("  %s=%s sensitive=%t synonyms={%s}\n", config.Name, orNull(config.Value), config.IsSensitive, strings.Join(synonyms, ", "))
}
