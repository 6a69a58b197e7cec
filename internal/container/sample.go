package container

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"sazava/internal/settings"
)

const (
	// sampleFile is the copy of the image's sample server.properties that no script edits.
	sampleFile = "/usr/local/share/sazava/server.properties"
	// sampleKey marks a file that began as the sample. It is a key, since scripts strip comments.
	sampleKey = "sample.file"
)

// readEdits returns what a script has changed in the sample, and leaves in d.implied the untouched lines
// that those changes count on. The other lines would outweigh the image's defaults and one another.
func (d *draft) readEdits(file string, raw []byte) (map[string]string, error) {
	sample, err := fs.ReadFile(d.Files, d.inRoot(sampleFile))
	if err != nil {
		return nil, fmt.Errorf("%q has %s, but there is no sample to compare it with: %w", file, sampleKey, err)
	}
	lines, untouched := strings.Split(string(raw), "\n"), map[string]string{}
	for line := range strings.SplitSeq(string(sample), "\n") {
		key, text, _ := strings.Cut(line, "=")
		// Only the first is the sample's: a script may append the same line.
		if i := slices.IndexFunc(lines, func(l string) bool { return strings.TrimSpace(l) == line }); i >= 0 && text != "" {
			lines, untouched[key] = slices.Delete(lines, i, i+1), text
		}
	}
	edits, err := settings.ParseFile(file, []byte(strings.Join(lines, "\n")))
	delete(edits, sampleKey)
	maps.Copy(d.implied, impliedBy(edits, untouched))
	return edits, err
}

func impliedBy(edits, untouched map[string]string) map[string]string {
	implied := map[string]string{}
	imply := func(keys ...string) {
		for _, key := range keys {
			implied[key] = untouched[key]
		}
	}
	hasVoters, hasBootstrap := edits["controller.quorum.voters"] != "", edits["controller.quorum.bootstrap.servers"] != ""
	hasZooKeeper := edits["zookeeper.connect"] != "" && !hasVoters && !hasBootstrap
	if hasZooKeeper {
		imply("broker.id", "offsets.topic.replication.factor")
		untouched["listeners"], _, _ = strings.Cut(untouched["listeners"], ",")
	} else if hasVoters || hasBootstrap {
		imply("node.id")
	}
	if edits["advertised.listeners"] != "" || hasBootstrap && !hasVoters {
		imply("listeners")
	}
	if hasVoters || hasBootstrap || strings.Contains(edits["listeners"]+edits["advertised.listeners"]+implied["listeners"], "CONTROLLER:") {
		imply("controller.listener.names", "listener.security.protocol.map")
	}
	return implied
}

// addImplied comes last, so that a sample's line never outweighs a variable.
func (d *draft) addImplied() {
	if d.get("node.id")+d.get("broker.id") != "" {
		delete(d.implied, "node.id")
		delete(d.implied, "broker.id")
	}
	for key, text := range d.implied {
		d.fallBack(key, text)
	}
}
