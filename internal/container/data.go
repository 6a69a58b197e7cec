package container

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// ownData is the volume that the image declares, so it is always mounted.
const ownData = "/var/lib/sazava"

// imageDataDirs are where Kafka's images keep their logs when no setting says.
func imageDataDirs() []string {
	return []string{"/var/lib/kafka/data", "/bitnami/kafka/data", "/kafka/kafka-logs", "/tmp/kraft-combined-logs", "/tmp/kafka-logs"}
}

// placeData puts the logs in the volume that the service mounts.
func (d *draft) placeData() error {
	mounted := slices.DeleteFunc(imageDataDirs(), func(dir string) bool { return !d.inVolume(dir) })
	if dir := d.get("metadata.log.dir"); dir != "" && len(mounted) > 0 && !d.inVolume(d.absolute(dir)) {
		d.note("the metadata in %q will be lost with this container: to keep it with the data, remove %s", dir, d.variable("metadata.log.dir"))
	}
	if given := cmp.Or(d.get("log.dirs"), d.get("log.dir")); given != "" {
		for dir := range strings.SplitSeq(given, ",") {
			if dir = d.absolute(strings.TrimSpace(dir)); len(mounted) > 0 && !d.inVolume(dir) {
				d.note("the data in %q will be lost with this container: to keep it in the volume, set %s=%s", dir, d.variable("log.dirs"), mounted[0])
			}
		}
		return nil
	}
	// Data stays where it is, whatever has been mounted since. Kafka's may be in a volume at /tmp.
	candidates := slices.Concat(mounted, []string{path.Join(ownData, "sazava-data")}, imageDataDirs())
	i := slices.IndexFunc(candidates, func(dir string) bool { return d.exists(path.Join(dir, "meta.properties")) })
	d.Settings["log.dirs"] = candidates[max(i, 0)]
	if len(mounted) == 0 && i <= 0 && slices.Contains(d.Mounts, "/tmp") {
		d.note("the data is in %s, and not in the volume at /tmp: to keep it there, set %s=/tmp/kafka-logs", ownData, d.variable("log.dirs"))
	}
	// wurstmeister/kafka puts the container's name in the directory's.
	if old, _ := fs.Glob(d.Files, "kafka/kafka-logs-*/meta.properties"); i < 0 && len(old) > 0 {
		return fmt.Errorf("%q holds Apache Kafka's data, which Sazava does not read: mount an empty volume, or add %s=/kafka/kafka-logs to start empty beside it",
			"/"+path.Dir(old[0]), d.variable("log.dirs"))
	}
	return nil
}

// inVolume does not count /tmp, which is mounted for scratch space.
func (d *draft) inVolume(dir string) bool {
	return slices.ContainsFunc(d.Mounts, func(mount string) bool {
		return mount != "/tmp" && strings.HasPrefix(dir+"/", mount+"/")
	})
}
