package container

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sazava/internal/settings"
)

const (
	confluentFile  = "/etc/kafka/kafka.properties"
	configuredMark = "\n# The lines below win over the variables.\n"
)

// A Machine is the container that a broker is about to start in.
type Machine struct {
	Environ []string
	// Files is the root directory, and WorkDir what a relative name starts from.
	Files   fs.FS
	WorkDir string
	// Mounts are the directories that are volumes.
	Mounts   []string
	Hostname string
	// Run returns the output of a shell command that a variable holds.
	Run func(command string) (string, error)
}

// A Translation is a broker's settings, and what the user should know of how they came about.
type Translation struct {
	Settings map[string]string
	Notes    []string
}

// A draft is a Translation under way.
type draft struct {
	Machine
	Translation
	// variables are those that no rule has taken yet.
	variables map[string]string
	// prefix starts the service's variables, and so those that it is told to add.
	prefix string
	// isConfluent is set for settings that of the ZooKeeper-era images only Confluent's takes.
	isConfluent bool
	// hasListeners is set if the service gave them itself.
	hasListeners bool
	// implied are the untouched lines of a sample that its edited lines count on.
	implied map[string]string
}

func newDraft(machine Machine) *draft {
	d := &draft{Machine: machine, variables: map[string]string{}, prefix: settings.VariablePrefix(machine.Environ)}
	d.Settings, d.implied = map[string]string{}, map[string]string{}
	for _, variable := range machine.Environ {
		name, text, _ := strings.Cut(variable, "=")
		d.variables[name] = text
	}
	return d
}

// FindDirs is Translate for the directories alone, which a start script needs before the rest is in place.
// A file that is not there is taken for a sample that another image ships.
func FindDirs(machine Machine, file string) (Dirs, error) {
	d := newDraft(machine)
	if !d.exists(file) {
		file = ""
	}
	err := d.gather(file, nil)
	if err == nil {
		err = d.placeData()
	}
	return DirsIn(d.Settings), err
}

// Translate works out a broker's settings. The file and the overrides are those
// of the command line: without a file, the images' own places are read.
func Translate(machine Machine, file string, overrides []string) (Translation, error) {
	d := newDraft(machine)
	if err := d.runCommands(); err != nil {
		return Translation{}, err
	}
	bitnami, err := d.takeBitnami()
	if err != nil {
		return Translation{}, err
	}
	if err := d.gather(file, overrides); err != nil {
		return Translation{}, err
	}
	for _, rule := range []func() error{
		d.renameKeys,
		d.siftTopics,
		d.defaultListeners,
		d.readSecrets,
		d.findJAAS,
		func() error { return d.secureAsBitnami(bitnami) },
		d.weighZooKeeper,
		d.addControllerListener,
		d.placeData,
	} {
		if err := rule(); err != nil {
			return Translation{}, err
		}
	}
	return d.Translation, nil
}

// gather reads the settings that have Kafka's names, the weakest first.
func (d *draft) gather(file string, overrides []string) error {
	weak := []string{"/opt/kafka/config/server.properties", confluentFile, "/mnt/shared/config/server.properties"}
	strong := []string{"/opt/bitnami/kafka/config/server.properties", "/bitnami/kafka/config/server.properties"}
	if file != "" {
		if !d.exists(file) {
			return fmt.Errorf("the settings file %q does not exist", file)
		}
		weak, strong = []string{file}, nil
	}
	if err := d.readSettings(weak); err != nil {
		return err
	}
	// KAFKA_CFG_ comes last, and so wins.
	for _, isBitnami := range []bool{false, true} {
		var environ []string
		for _, name := range slices.Sorted(maps.Keys(d.variables)) {
			if strings.HasPrefix(name, "KAFKA_CFG_") == isBitnami {
				environ = append(environ, name+"="+d.variables[name])
			}
		}
		for key, text := range settings.FromEnviron(environ) {
			d.Settings[key] = unescape(key, text)
		}
	}
	if err := d.readSettings(strong); err != nil {
		return err
	}
	if slices.Contains(weak, confluentFile) {
		if err := d.readAppended(); err != nil {
			return err
		}
	}
	if err := settings.Override(d.Settings, overrides); err != nil {
		return err
	}
	d.addImplied()
	// The rules that follow must see the real listeners and directories.
	return settings.Fill(d.Settings, d.Environ)
}

// readAppended takes what was added to Confluent's file after its configure step, which leaves a mark there.
func (d *draft) readAppended() error {
	raw, _ := fs.ReadFile(d.Files, d.inRoot(confluentFile)) // readSettings has reported any trouble
	_, appended, _ := bytes.Cut(raw, []byte(configuredMark))
	given, err := settings.ParseFile(confluentFile, appended)
	maps.Copy(d.Settings, given)
	return err
}

func (d *draft) readSettings(files []string) error {
	for _, file := range files {
		raw, err := fs.ReadFile(d.Files, d.inRoot(file))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return fmt.Errorf("reading settings: %w", err)
		}
		given, err := settings.ParseFile(file, raw)
		if given[sampleKey] != "" {
			given, err = d.readEdits(file, raw)
		}
		if err != nil {
			return err
		}
		maps.Copy(d.Settings, given)
	}
	return nil
}

// renameKeys gives Sazava's names to what the images call otherwise.
func (d *draft) renameKeys() error {
	d.fallBack("cluster.id", d.take("kraft.cluster.id"))
	for _, mode := range []string{"enable.kraft", "kraft.enabled"} {
		d.take(mode)
	}
	if level := strings.ToLower(d.variables["KAFKA_LOG4J_ROOT_LOGLEVEL"]); slices.Contains([]string{"warn", "error"}, level) {
		d.fallBack("log.level", level)
	}
	if separator := d.Settings["create.topics.separator"]; separator != "" {
		if separator == `$'\n'` { // as wurstmeister's manual spells it
			separator = "\n"
		}
		var topics []string
		for topic := range strings.SplitSeq(d.Settings["create.topics"], separator) {
			topics = append(topics, strings.NewReplacer("compact,delete", "[compact,delete]", "delete,compact", "[delete,compact]").Replace(topic))
		}
		d.Settings["create.topics"] = strings.Join(topics, ",")
	}
	d.take("create.topics.separator")
	if d.variables["KUBERNETES_SERVICE_HOST"] != "" {
		d.fallBack("container.network", settings.RoutedNetwork)
	}
	d.fallBack("container.network", settings.BridgeNetwork)
	return nil
}

// take removes a setting, and returns what it was.
func (d *draft) take(key string) string {
	text := strings.TrimSpace(d.Settings[key])
	delete(d.Settings, key)
	return text
}

func (d *draft) takeVariable(name string) string {
	text := d.variables[name]
	delete(d.variables, name)
	return text
}

func (d *draft) get(key string) string { return strings.TrimSpace(d.Settings[key]) }

// fallBack sets a key that has no value yet, if there is a value to give it.
func (d *draft) fallBack(key, text string) {
	if d.get(key) == "" && text != "" {
		d.Settings[key] = text
	}
}

func (d *draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// variable spells a key as the service would.
func (d *draft) variable(key string) string {
	return d.prefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

func (d *draft) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", d.WorkDir, name)
}

func (d *draft) inRoot(name string) string { return path.Join(".", d.absolute(name)) }

func (d *draft) exists(name string) bool {
	_, err := fs.Stat(d.Files, d.inRoot(name))
	return err == nil
}
