package container

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"sazava/internal/settings"
	"sazava/storage/vfs"
)

// formatFile keeps what was said before a node's first start. It is with the
// data, since the step that formats may have a container of its own.
const formatFile = "format.json"

type format struct {
	ClusterID string               `json:"clusterId,omitempty"`
	Users     settings.Credentials `json:"users,omitempty"`
}

// Dirs are a node's directories, that of the metadata first. There is at least one.
type Dirs []string

// DirsIn returns the directories of settings that need not be sound otherwise.
func DirsIn(given map[string]string) (dirs Dirs) {
	logs := cmp.Or(strings.Trim(given["log.dirs"], ", \t"), strings.Trim(given["log.dir"], ", \t"), "sazava-data")
	for dir := range strings.SplitSeq(given["metadata.log.dir"]+","+logs, ",") {
		if dir = strings.TrimSpace(dir); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// used returns a directory in which a node has run, or "".
func (dirs Dirs) used() string {
	for _, dir := range dirs {
		if _, err := os.Stat(filepath.Join(dir, "meta.properties")); err == nil {
			return dir
		}
	}
	return ""
}

func (dirs Dirs) readFormat() (f format, err error) {
	name := filepath.Join(dirs[0], formatFile)
	if _, err := os.Stat(name); err != nil {
		return f, nil // A directory that is broken is for the broker to report.
	}
	encoded, err := os.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(encoded, &f)
	}
	if err != nil {
		return f, fmt.Errorf("reading what kafka-storage left in %q: %w", name, err)
	}
	return f, nil
}

func (dirs Dirs) writeFormat(f format) error {
	encoded, err := json.Marshal(f)
	if err == nil {
		err = vfs.OS{}.MkdirAll(dirs[0])
	}
	if err != nil {
		return err
	}
	return vfs.ReplaceFile(vfs.OS{}, filepath.Join(dirs[0], formatFile), encoded)
}

func (dirs Dirs) addToFormat(clusterID string, users settings.Credentials) error {
	f, err := dirs.readFormat()
	if err != nil {
		return err
	}
	for name, earlier := range f.Users {
		maps.Copy(earlier, users[name])
		users[name] = earlier
	}
	return dirs.writeFormat(format{cmp.Or(clusterID, f.ClusterID), users})
}

// Formatted returns the settings that kafka-storage format has given the node. As in Kafka, they win over CLUSTER_ID.
func (dirs Dirs) Formatted() (map[string]string, error) {
	f, err := dirs.readFormat()
	given := map[string]string{}
	if f.ClusterID != "" {
		given["cluster.id"] = f.ClusterID
	}
	if len(f.Users) > 0 {
		encoded, errEncode := json.Marshal(f.Users)
		given[settings.ScramCredentialsKey], err = string(encoded), errEncode
	}
	return given, err
}

// ForgetUsers comes once the users are in the metadata, so that one who is deleted does not return at the next start.
func (dirs Dirs) ForgetUsers() error {
	f, err := dirs.readFormat()
	if err != nil || len(f.Users) == 0 {
		return err
	}
	return dirs.writeFormat(format{ClusterID: f.ClusterID})
}

// describe fails, as Kafka's tool does, where nothing is formatted: scripts go by that.
func (dirs Dirs) describe() (string, error) {
	f, err := dirs.readFormat()
	if used := dirs.used(); used != "" {
		var meta map[string]string
		meta, err = settings.ReadFile(filepath.Join(used, "meta.properties"))
		f.ClusterID = meta["cluster.id"]
	}
	if err == nil && f.ClusterID == "" {
		err = errors.New(dirs[0] + " is not formatted")
	}
	return fmt.Sprintf("Found log directory:\n  %s\n\nFound metadata: {cluster.id=%s}", strings.Join(dirs, "\n  "), f.ClusterID), err
}
