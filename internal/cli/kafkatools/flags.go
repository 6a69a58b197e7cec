package kafkatools

import (
	"fmt"
	"slices"
	"strings"

	"sazava/internal/cli/client"

	"github.com/spf13/pflag"
)

// flags reads a command line as Kafka's tools do: a name may have one dash or
// two, and words that belong to no flag are ignored.
type flags struct {
	*pflag.FlagSet
	args []string
	// aliases are older and shorter spellings.
	aliases map[string]string
	// words are those that belong to no flag.
	words []string
	// greedy is the flag, if any, that takes all the words after it.
	greedy string
	// helpSucceeds is set for the tools whose --help goes to standard output, and exits with 0.
	helpSucceeds bool
}

func newFlags(name string, args []string) *flags {
	set := pflag.NewFlagSet(name, pflag.ContinueOnError)
	set.Bool("help", false, "print this text")
	set.Bool("version", false, "print the version of Kafka that this tool matches")
	return &flags{FlagSet: set, args: args, aliases: map[string]string{}}
}

// optional declares a flag whose value may be left out, and is then bare.
func (f *flags) optional(name, bare, usage string) *string {
	value := f.String(name, "", usage)
	f.Lookup(name).NoOptDefVal = bare
	return value
}

// several declares a flag that takes one value or more.
func (f *flags) several(name, usage string) *[]string {
	f.greedy = name
	return f.StringArray(name, nil, usage)
}

// subcommand is parse for a tool that takes one of some words, each with its own flags.
func (r *run) subcommand(purpose string, flagsOf map[string][]string) (string, error) {
	usage := fmt.Sprintf("Usage: %s [flags] %s", r.Name(), strings.Join(client.SortedKeys(flagsOf), "|"))
	r.aliases["h"], r.helpSucceeds = "help", true
	if err := r.parse(purpose + "\n" + usage); err != nil {
		return "", err
	}
	action := strings.Join(r.words, " ")
	own, known := flagsOf[action]
	if !known {
		return "", fmt.Errorf("%q is not a command\n%s", action, usage)
	}
	for _, others := range flagsOf {
		for _, name := range r.given(others...) {
			if !slices.Contains(own, name) {
				return "", fmt.Errorf("--%s cannot be used with %s", name, action)
			}
		}
	}
	return action, nil
}

// parse handles --help and --version too, and ends the tool after them.
func (r *run) parse(purpose string) error {
	if err := r.read(); err != nil {
		return err
	}
	switch {
	case r.Changed("help") && r.helpSucceeds:
		r.printf("%s\n\n%s", purpose, r.FlagUsages())
		return exitError(0)
	case len(r.args) == 0 || r.Changed("help"):
		r.warnf("%s\n\n%s", purpose, r.FlagUsages())
		return exitError(1)
	case r.Changed("version"):
		r.printf("%s\n", kafkaVersion)
		return exitError(0)
	}
	return nil
}

func (f *flags) read() error {
	var last *pflag.Flag
	for i := 0; i < len(f.args); i++ {
		if !strings.HasPrefix(f.args[i], "-") {
			f.takeWord(f.args[i], last)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(f.args[i], "-"), "=")
		flag, err := f.find(name)
		if err != nil {
			return err
		}
		last = flag
		needsValue, more := flag.NoOptDefVal == "", i+1 < len(f.args)
		switch {
		case hasValue:
		case more && (needsValue || flag.Value.Type() != "bool" && !strings.HasPrefix(f.args[i+1], "-")):
			i++
			value = f.args[i]
		case needsValue:
			return fmt.Errorf("--%s requires an argument", flag.Name)
		default:
			value = flag.NoOptDefVal
		}
		if flag.Changed && flag.Value.Type() == "string" {
			return fmt.Errorf("--%s may be given only once", flag.Name)
		}
		if err := f.Set(flag.Name, value); err != nil {
			return err
		}
	}
	return nil
}

func (f *flags) takeWord(word string, after *pflag.Flag) {
	if after != nil && after.Name == f.greedy {
		_ = after.Value.Set(word) // A list of strings takes any.
	} else {
		f.words = append(f.words, word)
	}
}

func (f *flags) find(name string) (*pflag.Flag, error) {
	if current, ok := f.aliases[name]; ok {
		name = current
	}
	if flag := f.Lookup(name); flag != nil {
		return flag, nil
	}
	if name == "zookeeper" || name == "authorizer-properties" || name == "bootstrap-controller" {
		return nil, fmt.Errorf("--%s is not supported: name a broker with --bootstrap-server", name)
	}
	return nil, fmt.Errorf("--%s is not a recognized option of %s; --help lists those that are", name, f.Name())
}

// given returns those of the flags that the command line has.
func (f *flags) given(names ...string) []string {
	var found []string
	for _, name := range names {
		if f.Changed(name) {
			found = append(found, name)
		}
	}
	return found
}

// oneOf returns the only one of the flags that is given.
func (f *flags) oneOf(what string, names ...string) (string, error) {
	if found := f.given(names...); len(found) == 1 {
		return found[0], nil
	}
	return "", fmt.Errorf("the command must include exactly one %s: --%s", what, strings.Join(names, ", --"))
}

// excludes fails if a flag is given with any of the others.
func (f *flags) excludes(name string, others ...string) error {
	if found := f.given(others...); f.Changed(name) && len(found) > 0 {
		return fmt.Errorf("--%s cannot be used with --%s", found[0], name)
	}
	return nil
}

// needs fails if a flag is given without one of the others.
func (f *flags) needs(name string, others ...string) error {
	if f.Changed(name) && len(f.given(others...)) == 0 {
		return fmt.Errorf("--%s needs --%s", name, strings.Join(others, " or --"))
	}
	return nil
}

func (f *flags) required(name string) error {
	if f.Lookup(name).Value.String() == "" {
		return fmt.Errorf("--%s must be specified", name)
	}
	return nil
}
