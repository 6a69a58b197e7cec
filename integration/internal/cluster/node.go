package cluster

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Node is a broker, a controller, or both.
type Node struct {
	Process
	ID int32
	// Address is "" on a node that is only a controller, and ControllerAddress on one that is only a broker.
	Address, ControllerAddress string

	settings map[string]string
}

// SettingsFile is the path of the node's server.properties.
func (n *Node) SettingsFile() string { return filepath.Join(n.Dir, "server.properties") }

// DataDir is the node's log.dirs, unless the settings say otherwise.
func (n *Node) DataDir() string { return filepath.Join(n.Dir, "data") }

// Wipe deletes DataDir, as if the node had been given a new disk.
func (n *Node) Wipe() error { return os.RemoveAll(n.DataDir()) }

// Setting returns a value from the settings file.
func (n *Node) Setting(key string) string { return n.settings[key] }

// Set changes the settings of the next start. They are written as in Config.
func (n *Node) Set(settings ...string) error {
	fill := strings.NewReplacer("{id}", strconv.Itoa(int(n.ID)), "{dir}", n.Dir)
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		n.settings[key] = fill.Replace(value)
	}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(n.settings)) {
		if value := n.settings[key]; value != "" {
			text.WriteString(key + "=" + value + "\n")
		}
	}
	return os.WriteFile(n.SettingsFile(), []byte(text.String()), 0o644)
}

// UseBinary makes the next start run another release of Sazava.
func (n *Node) UseBinary(path string) { n.command[slices.Index(n.command, "serve")-1] = path }

// UseServe makes the next start run another command, as in Config, on this host.
func (n *Node) UseServe(serve ...string) { n.command = append(slices.Clip(serve), n.SettingsFile()) }
