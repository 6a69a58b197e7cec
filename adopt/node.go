package adopt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/magiconair/properties"
	"github.com/rs/zerolog"

	"sazava/controller/backup"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/storage/vfs"
)

// Kafka's names in a directory.
const (
	metaFile        = "meta.properties"
	lockFile        = ".lock"
	cleanMarkerFile = ".kafka_cleanshutdown"
	bootstrapFile   = "bootstrap.checkpoint"
	metadataFolder  = "__cluster_metadata-0"
)

const (
	// wayBackFolder holds a directory as Kafka left it, and the manifestFile.
	wayBackFolder = "__kafka"
	manifestFile  = "adoption.json"
)

var (
	kafkasFile = regexp.MustCompile(`^(\.lock|\.kafka_cleanshutdown|bootstrap\.checkpoint|(log-start|recovery-point|replication|cleaner)-offset-checkpoint(\.tmp)?)$`)
	// logFolder also matches the folders that Kafka or Sazava has set aside, or is copying to.
	logFolder = regexp.MustCompile(`^([a-zA-Z0-9._-]+)-(0|[1-9][0-9]*)(?:\.[0-9a-f]+-(delete|stray|future|moved))?$`)
)

// Options say whose directories are meant.
type Options struct {
	Settings *settings.Server
	Disk     Disk
	Logger   zerolog.Logger
	// Vet, unless nil, returns why the node would not start. It is asked only of directories that are Kafka's.
	Vet func() error
	// Plant durably gives a voter the metadata that it may found the cluster from.
	Plant func(seed *backup.Backup) error
}

type owner int8

const (
	nobody owner = iota
	kafka
	sazava
)

// A directory is an entry of log.dirs, or metadata.log.dir.
type directory struct {
	path      string
	holdsLogs bool
	owner     owner
	meta      *properties.Properties
	// manifest is nil unless the directory has one.
	manifest *manifest
	// nextLook is when Expire may look at every segment again.
	nextLook time.Time
}

func (d *directory) join(names ...string) string {
	return filepath.Join(d.path, filepath.Join(names...))
}

func (d *directory) clusterID() string { return d.meta.GetString("cluster.id", "") }

// A node is a set of directories as they were found.
type node struct {
	Options
	// dirs ends with home, which is metadata.log.dir.
	dirs []*directory
	home *directory
	// unreadable is why some directories could not be looked at.
	unreadable error
	// decided says that Kafka's metadata log is in the way back.
	decided bool
}

// A manifest is a directory's plan, and its record of the way back.
type manifest struct {
	Version   int       `json:"version"`
	AdoptedAt time.Time `json:"adopted_at"`
	// Dirs is how many directories were adopted together.
	Dirs int `json:"dirs"`
	// Kept says that the way back names every file. UsableBytes is what the volume then had free.
	Kept        bool  `json:"kept"`
	UsableBytes int64 `json:"usable_bytes"`
	// Undo is set, in home, once the directories are being given back.
	Undo undoStep `json:"undo,omitempty"`

	Clean bool `json:"clean"`
	// Complete says that the node has every log that Kafka counted on.
	Complete bool       `json:"complete"`
	Logs     []*logPlan `json:"logs"`
	// Remove names what goes from the directory itself.
	Remove []string `json:"remove"`
}

const manifestVersion = 1

func look(o Options) *node {
	n := &node{Options: o}
	home := absolute(o.Settings.MetadataLogDir)
	n.home = &directory{path: home}
	for _, path := range o.Settings.LogDirs {
		if path = absolute(path); path == home {
			n.home.holdsLogs = true
		} else {
			n.dirs = append(n.dirs, &directory{path: path, holdsLogs: true})
		}
	}
	n.dirs = append(n.dirs, n.home)
	for _, d := range n.dirs {
		n.unreadable = errors.Join(n.unreadable, d.readMeta(o.Disk), d.readManifest(o.Disk))
	}
	kept, err := listIfThere(o.Disk, n.home.join(wayBackFolder))
	n.decided, n.unreadable = slices.Contains(kept, vfs.Entry{Name: metadataFolder, IsDir: true}), errors.Join(n.unreadable, err)
	return n
}

func absolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return filepath.Clean(path)
}

func (d *directory) readMeta(disk Disk) error {
	text, err := vfs.ReadFile(disk, d.join(metaFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if d.meta, err = (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(bytes.TrimPrefix(text, []byte("\ufeff"))); err == nil {
		if _, ours := d.meta.Get("sazava.format"); ours {
			d.owner = sazava
		} else if _, kafkas := d.meta.Get("version"); kafkas {
			d.owner = kafka
		}
	}
	if d.owner == nobody {
		return fmt.Errorf("%q is damaged", d.join(metaFile))
	}
	return nil
}

func (d *directory) readManifest(disk Disk) error {
	path, m := d.join(wayBackFolder, manifestFile), new(manifest)
	text, err := vfs.ReadFile(disk, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case json.Unmarshal(text, m) != nil || m.Version != manifestVersion:
		return fmt.Errorf("%q is damaged, or a later release wrote it", path)
	}
	d.manifest = m
	return nil
}

func (d *directory) writeManifest(disk Disk) error {
	text, err := json.Marshal(d.manifest)
	if err != nil {
		return err
	}
	return vfs.ReplaceFile(disk, d.join(wayBackFolder, manifestFile), text)
}

func (n *node) ownedBy(who owner) []*directory {
	return slices.DeleteFunc(slices.Clone(n.dirs), func(d *directory) bool { return d.owner != who })
}

func (n *node) undoing() bool {
	return n.decided && n.home.manifest != nil && n.home.manifest.Undo != ""
}

// lock keeps other Sazava processes out, refuses directories that Kafka runs on, and returns the node as it then is.
func (n *node) lock() (_ *node, unlock func(), err error) {
	var locks []io.Closer
	unlock = func() {
		for _, lock := range locks {
			_ = lock.Close() // Nothing was written through it.
		}
	}
	for _, d := range n.dirs {
		if d.owner == nobody {
			continue
		}
		lock, err := n.Disk.Lock(d.path)
		if err != nil {
			unlock()
			return nil, nil, fmt.Errorf("%q: %w: stop the node first", d.path, err)
		}
		locks = append(locks, lock)
	}
	n = look(n.Options)
	if err := errors.Join(n.unreadable, n.checkKafkaStopped()); err != nil {
		unlock()
		return nil, nil, err
	}
	return n, unlock, nil
}

var errKafkaRuns = errors.New("stop Kafka first")

func (n *node) checkKafkaStopped() error {
	for _, d := range n.ownedBy(kafka) {
		if runs, err := n.Disk.KafkaHolds(d.join(lockFile)); err != nil {
			return err
		} else if runs {
			return fmt.Errorf("%q is in use: %w", d.path, errKafkaRuns)
		}
	}
	return nil
}

// parseFolder returns the partition that a folder is named after, and the ending of one that is no live log.
func parseFolder(entry vfs.Entry) (tp metadata.TopicPartition, ending string, ok bool) {
	parts := logFolder.FindStringSubmatch(entry.Name)
	if parts == nil || !entry.IsDir || entry.Name == metadataFolder {
		return tp, "", false
	}
	index, err := strconv.ParseInt(parts[2], 10, 32)
	return metadata.TopicPartition{Topic: parts[1], Partition: int32(index)}, parts[3], err == nil
}
