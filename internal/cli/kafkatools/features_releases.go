package kafkatools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	metadataVersion = "metadata.version"
	// firstMetadataLevel is that of the first of metadataReleases.
	firstMetadataLevel = 7
)

func metadataReleases() []string {
	return strings.Fields(`3.3-IV3 3.4-IV0 3.5-IV0 3.5-IV1 3.5-IV2 3.6-IV0 3.6-IV1 3.6-IV2 3.7-IV0 3.7-IV1 3.7-IV2 3.7-IV3 3.7-IV4 3.8-IV0 3.9-IV0
		4.0-IV0 4.0-IV1 4.0-IV2 4.0-IV3 4.1-IV0 4.1-IV1 4.2-IV0 4.2-IV1 4.3-IV0 4.4-IV0 4.4-IV1 4.4-IV2`)
}

// A kafkaFeature has, for each level from 1, the metadata level from which it is the default.
type kafkaFeature struct {
	name  string
	since []int16
	// needs is the metadata level that its levels from 1 require, or 0.
	needs int16
}

func kafkaFeatures() []kafkaFeature {
	return []kafkaFeature{
		{"kraft.version", []int16{21}, 0},
		{"transaction.version", []int16{24, 24}, 0},
		{"group.version", []int16{22}, 0},
		{"eligible.leader.replicas.version", []int16{26}, 23},
		{"share.version", []int16{28, 31}, 0},
		{"streams.version", []int16{29}, 0},
	}
}

func (f kafkaFeature) levelAt(metadataLevel int16) (level int16) {
	for _, since := range f.since {
		if since <= metadataLevel {
			level++
		}
	}
	return level
}

func levelText(feature string, level int16) string {
	releases, i := metadataReleases(), int(level)-firstMetadataLevel
	switch {
	case feature != metadataVersion:
		return decimal(level)
	case i < 0 || i >= len(releases):
		return "UNKNOWN " + decimal(level)
	}
	return releases[i]
}

// parseRelease takes 4.0-IV1, or 4.0 and 4.0.1 for the last level of 4.0.
func parseRelease(text string) (int16, error) {
	parts := strings.Split(text, ".")
	short := strings.Join(parts[:min(2, len(parts))], ".")
	for i, release := range slices.Backward(metadataReleases()) {
		if release == short || strings.HasPrefix(release, short+"-") {
			return int16(firstMetadataLevel + i), nil
		}
	}
	return 0, fmt.Errorf("the release %s is unknown: use one of %s", text, strings.Join(metadataReleases(), ", "))
}

func (r *run) printVersionMapping(release string) error {
	releases := metadataReleases()
	release = cmp.Or(release, releases[len(releases)-1])
	level, err := parseRelease(release)
	if err != nil {
		return err
	}
	r.printf("%s=%d (%s)\n", metadataVersion, level, release)
	for _, f := range kafkaFeatures() {
		r.printf("%s=%d\n", f.name, f.levelAt(level))
	}
	return nil
}

func (r *run) printDependencies(named []string) error {
	if len(named) == 0 {
		return errors.New("--feature must be specified")
	}
	all := kafkaFeatures()
	for _, text := range named {
		name, level, err := parseFeature(text)
		switch i := slices.IndexFunc(all, func(f kafkaFeature) bool { return f.name == name }); {
		case err != nil:
			return err
		case name == metadataVersion && slices.Contains(metadataReleases(), levelText(name, level)):
			r.printf("%s=%d (%s) has no dependencies.\n", name, level, levelText(name, level))
		case i < 0 || level < 0 || int(level) > len(all[i].since):
			return fmt.Errorf("there is no %s=%d in Kafka %s", name, level, kafkaVersion)
		case level > 0 && all[i].needs > 0:
			r.printf("%s=%d requires:\n    %s=%d (%s)\n", name, level, metadataVersion, all[i].needs, levelText(metadataVersion, all[i].needs))
		default:
			r.printf("%s=%d has no dependencies.\n", name, level)
		}
	}
	return nil
}
