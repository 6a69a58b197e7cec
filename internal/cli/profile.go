package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sazava/internal/cli/client"
)

// profiles is the file of saved connections.
type profiles struct {
	Current string             `json:"current,omitempty"`
	Saved   map[string]profile `json:"profiles"`
	path    string
}

// A profile holds the values of connection flags by their names, and client properties.
type profile struct {
	Flags      map[string]string `json:"flags"`
	Properties map[string]string `json:"properties,omitempty"`
}

func (a *app) loadProfiles() (profiles, error) {
	var all profiles
	if dir := a.getenv("XDG_CONFIG_HOME"); dir != "" {
		all.path = filepath.Join(dir, "sazava", "profiles.json")
	} else if home := a.getenv("HOME"); home != "" {
		all.path = filepath.Join(home, ".config", "sazava", "profiles.json")
	}
	// In a container the home folder is often missing, or another user's.
	if _, absent := os.Stat(all.path); absent == nil {
		if err := client.ReadJSON(all.path, &all); err != nil {
			return all, err
		}
	}
	if all.Saved == nil {
		all.Saved = map[string]profile{}
	}
	return all, nil
}

func (all profiles) save() error {
	if all.path == "" {
		return errors.New("profiles need HOME or XDG_CONFIG_HOME to be set")
	}
	content, err := json.MarshalIndent(all, "", "  ")
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(all.path), 0o700)); err != nil {
		return err
	}
	return writePrivately(all.path, append(content, '\n'))
}

func (all profiles) find(name string) (profile, error) {
	found, ok := all.Saved[name]
	if !ok {
		return found, fmt.Errorf("there is no profile %q: `sazava profile list` shows those that exist", name)
	}
	return found, nil
}

// applyProfile fills in the flags that are not given, and returns the profile's properties. The current
// profile is left out once brokers are named otherwise, so that its password never goes to another cluster.
func (a *app) applyProfile() (map[string]string, error) {
	if a.profile == "" && (a.servers != "" || a.file != "" || a.hasProperty("bootstrap.servers")) {
		return nil, nil
	}
	all, err := a.loadProfiles()
	name := cmp.Or(a.profile, all.Current)
	if err != nil || name == "" {
		return nil, err
	}
	chosen, err := all.find(name)
	if a.connection.Changed("registry") || a.hasProperty(client.RegistryURL) { // Its login is not for another registry.
		for _, saved := range []map[string]string{chosen.Flags, chosen.Properties} {
			maps.DeleteFunc(saved, func(key, _ string) bool { return strings.Contains(key, "registry") || strings.Contains(key, ".auth.") })
		}
	}
	for key, value := range chosen.Flags {
		// A property that is given by name wins over the flag that the profile saved for it.
		property := map[string]string{"bootstrap-server": "bootstrap.servers", "user": client.Username, "password": client.Password, "mechanism": "sasl.mechanism"}[key]
		if a.hasProperty(property) {
			continue
		}
		flag := a.connection.Lookup(key)
		if flag == nil || !flag.Changed && flag.Value.Set(value) != nil {
			return nil, fmt.Errorf("%s: profile %q has a bad %q", all.path, name, key)
		}
	}
	return chosen.Properties, err
}

func (a *app) hasProperty(key string) bool {
	return slices.ContainsFunc(a.pairs, func(pair string) bool { return strings.HasPrefix(pair, key+"=") })
}

func (a *app) profileCommand() *cobra.Command {
	names := func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		all, _ := a.loadProfiles()
		return client.SortedKeys(all.Saved), cobra.ShellCompDirectiveNoFileComp
	}
	return parent("profile", "Save how to connect to clusters, and choose one",
		&cobra.Command{Use: "list", Short: "List the profiles, without their secrets", Args: cobra.NoArgs, RunE: a.onProfiles(listProfiles)},
		&cobra.Command{
			Use: "set NAME", Aliases: []string{"create"}, Short: "Save the connection flags that are given; an empty value removes one", Args: cobra.ExactArgs(1),
			Example:           "  SAZAVA_PASSWORD=secret sazava profile set prod -b kafka.example.com:9093 --tls --user alice",
			ValidArgsFunction: names, RunE: a.onProfiles(a.setProfile),
		},
		&cobra.Command{
			Use: "use [NAME]", Short: "Use a profile when no broker is named; with no name, use none", Args: cobra.MaximumNArgs(1),
			ValidArgsFunction: names, RunE: a.onProfiles(useProfile),
		},
		&cobra.Command{Use: "delete NAME", Short: "Delete a profile", Args: cobra.ExactArgs(1), ValidArgsFunction: names, RunE: a.onProfiles(deleteProfile)})
}

// onProfiles makes a command that needs no cluster.
func (a *app) onProfiles(do func(s *session, all profiles, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		all, err := a.loadProfiles()
		if err != nil {
			return err
		}
		return do(&session{output: a.outputOf(command)}, all, args)
	}
}

type profileSummary struct {
	Name    string `json:"name"`
	Current bool   `json:"current"`
	Brokers string `json:"brokers"`
	User    string `json:"user"`
	// Also names the other flags and the properties. Their values may be secret.
	Also []string `json:"also"`
}

func listProfiles(s *session, all profiles, _ []string) error {
	var summaries []profileSummary
	for _, name := range client.SortedKeys(all.Saved) {
		p := all.Saved[name]
		also := slices.DeleteFunc(client.SortedKeys(p.Flags), func(key string) bool { return key == "bootstrap-server" || key == "user" })
		summaries = append(summaries,
			profileSummary{name, name == all.Current, p.Flags["bootstrap-server"], p.Flags["user"], slices.Concat([]string{}, also, client.SortedKeys(p.Properties))})
	}
	return list(s, "PROFILE CURRENT BROKERS USER ALSO", summaries, func(p profileSummary) []string {
		return []string{p.Name, map[bool]string{true: "yes"}[p.Current], p.Brokers, p.User, strings.Join(p.Also, ",")}
	})
}

func (a *app) setProfile(s *session, all profiles, args []string) error {
	name, p := args[0], profile{map[string]string{}, map[string]string{}}
	if name == "" {
		return errors.New("the profile's name is empty")
	}
	maps.Copy(p.Flags, all.Saved[name].Flags)
	maps.Copy(p.Properties, all.Saved[name].Properties)
	var err error
	a.connection.VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		switch {
		case flag.Name == "password" && !flag.Changed && a.user != "":
			// Of the variables only this one is saved, and only with its user. The others may be meant for another cluster.
			p.Flags[flag.Name] = cmp.Or(a.getenv("SAZAVA_PASSWORD"), p.Flags[flag.Name])
		case !flag.Changed || flag.Name == "profile" || flag.Name == "property":
		case value != "" && (flag.Name == "command-config" || flag.Name == "registry-ca" || strings.HasPrefix(flag.Name, "tls-")):
			absolute, errPath := filepath.Abs(value)
			_, errFile := os.Stat(absolute)
			p.Flags[flag.Name], err = absolute, cmp.Or(err, errPath, errFile)
		default:
			p.Flags[flag.Name] = value
		}
	})
	maps.DeleteFunc(p.Flags, func(_, value string) bool { return value == "" })
	for _, pair := range a.pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not of the form key=value", pair)
		}
		p.Properties[key] = value
	}
	all.Saved[name] = p
	if err == nil {
		err = all.save()
	}
	if err != nil {
		return err
	}
	return show(s, map[string]string{"set": name}, func() { s.sayf("Saved profile %s in %s.", name, all.path) })
}

func useProfile(s *session, all profiles, args []string) error {
	all.Current = strings.Join(args, "")
	if _, err := all.find(all.Current); err != nil && all.Current != "" {
		return err
	}
	if err := all.save(); err != nil {
		return err
	}
	return show(s, map[string]string{"current": all.Current}, func() { s.sayf("The current profile is %s.", cmp.Or(all.Current, "none")) })
}

func deleteProfile(s *session, all profiles, args []string) error {
	if _, err := all.find(args[0]); err != nil {
		return err
	}
	delete(all.Saved, args[0])
	if all.Current == args[0] {
		all.Current = ""
	}
	if err := all.save(); err != nil {
		return err
	}
	return show(s, map[string][]string{"deleted": args}, func() { s.sayf("Deleted profile %s.", args[0]) })
}
