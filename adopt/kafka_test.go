package adopt_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/adopt"
	"sazava/controller/backup"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/storage/vfs"
)

// This file lays out directories as Kafka leaves them. make compat adopts those of a real one.

const (
	clusterID   = "4L6g3nShT-eMCtK--X86sw"
	metadataLog = "a/__cluster_metadata-0/00000000000000000003.log"
	snapshot    = "a/__cluster_metadata-0/00000000000000000003-0000000001.checkpoint"
	copyEnding  = ".0123456789abcdef0123456789abcdef"
)

var written = time.Now().UnixMilli()

func idOf(topic string) (id metadata.TopicID) {
	copy(id[:], topic)
	return id
}

// entry encodes a record of the metadata log, up to its tagged fields.
func entry(kind, version byte, fields ...any) []byte {
	out := []byte{1, kind, version}
	for _, field := range fields {
		switch v := field.(type) {
		case nil:
			out = append(out, 0)
		case string:
			out = kbin.AppendCompactString(out, v)
		case []int32:
			out = kbin.AppendCompactArrayLen(out, len(v))
			out, _ = binary.Append(out, binary.BigEndian, v)
		default:
			out, _ = binary.Append(out, binary.BigEndian, v)
		}
	}
	return out
}

// topicEntries are those of a topic with one partition.
func topicEntries(name string, replicas ...int32) [][]byte {
	none := []int32{}
	return [][]byte{
		entry(2, 0, name, idOf(name), nil),
		entry(3, 0, int32(0), idOf(name), replicas, replicas, none, none, replicas[0], int32(3), int32(7), nil),
	}
}

func config(kind int8, name, key string, value any) []byte {
	return entry(4, 0, kind, name, key, value, nil)
}

func batchOf(offset int64, epoch int32, producer *batch.Producer, keysAndValues ...[]byte) batch.Batch {
	var builder batch.Builder
	for pair := range slices.Chunk(keysAndValues, 2) {
		builder.Add(written, pair[0], pair[1])
	}
	b := builder.Finish(producer)
	b.SetBaseOffset(offset)
	b.SetLeaderEpoch(epoch)
	return b
}

// entries are one batch each.
func entries(offset int64, epoch int32, values ...[]byte) (log []byte) {
	for i, value := range values {
		log = append(log, batchOf(offset+int64(i), epoch, nil, nil, value)...)
	}
	return log
}

func control(offset int64, kind byte, value []byte) []byte {
	b := batchOf(offset, 2, nil, []byte{0, 0, 0, kind}, value)
	b[22] |= 0x20
	return sealed(b)
}

// emptiedMarker is what Kafka's cleaner leaves of a producer's last marker.
func emptiedMarker(offset int64) []byte {
	b := batch.Marker{ProducerID: 7, ProducerEpoch: 2}.Batch(written)[:batch.HeaderSize]
	b.SetBaseOffset(offset)
	b.SetLeaderEpoch(3)
	b.SetFrame(len(b))
	clear(b[len(b)-4:])
	return sealed(b)
}

func sealed(b []byte) []byte {
	binary.BigEndian.PutUint32(b[17:], crc32.Checksum(b[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b
}

func snapshotOf(values ...[]byte) []byte {
	return append(entries(0, 1, values...), control(int64(len(values)), 4, []byte{0, 0, 0})...)
}

// records have their offsets for keys and values.
func records(epoch int32, offsets ...int64) (log []byte) {
	for _, offset := range offsets {
		text := fmt.Append(nil, offset)
		log = append(log, batchOf(offset, epoch, nil, text, text)...)
	}
	return log
}

// files are by path. A folder's path ends with a slash.
type files map[string][]byte

func (f files) label(folder, topic string) {
	f[folder+"/partition.metadata"] = []byte("version: 0\ntopic_id: " + idOf(topic).String())
}

// segment writes the indexes of one that is too small for any offset to be indexed.
func (f files) segment(folder string, base int64, ending string, log []byte) {
	name := fmt.Sprintf("%s/%020d", folder, base)
	f[name+".log"+ending], f[name+".index"+ending], f[name+".timeindex"+ending] = log, nil, nil
	if first, _, err := batch.Next(log); err == nil {
		f[name+".timeindex"+ending] = kbin.AppendInt32(kbin.AppendInt64(nil, written), int32(first.LastOffset()-base))
	}
}

// more adds records to the metadata log.
func (f files) more(values ...[]byte) {
	f[metadataLog] = append(f[metadataLog], entries(f.metadataEnd(), 2, values...)...)
}

func (f files) metadataEnd() int64 {
	end := int64(3)
	for b, rest, err := batch.Next(f[metadataLog]); err == nil; b, rest, err = batch.Next(rest) {
		end = b.LastOffset() + 1
	}
	return end
}

// kafkas returns the directories a and b of a node that has crashed, in the middle of everything.
func kafkas() files {
	f := files{
		"a/.lock": nil, "a/lost+found/": nil, "a/notes.txt": []byte("someone's"),
		"a/log-start-offset-checkpoint":      []byte("0\n1\ntrimmed 0 3\n"),
		"a/recovery-point-offset-checkpoint": []byte("0\n2\ntrimmed 0 0\ncompacted 0 30\n"),
		"a/replication-offset-checkpoint":    []byte("0\n1\ntrimmed 0 4\n"),
		"a/cleaner-offset-checkpoint":        []byte("0\n1\ncompacted 0 20\n"),
		"b/cleaner-offset-checkpoint":        nil,
	}
	for _, dir := range []string{"a", "b"} {
		f[dir+"/meta.properties"] = []byte("#\n#Thu Jan 01\nnode.id=1\ndirectory.id=of-" + dir + "\nversion=1\ncluster.id=" + clusterID + "\n")
	}
	f[snapshot] = snapshotOf(slices.Concat(
		[][]byte{entry(12, 0, "metadata.version", int16(27), nil)}, topicEntries("trimmed", 1), topicEntries("deleted", 1),
	)...)
	f.more(slices.Concat(topicEntries("compacted", 1), topicEntries("moved", 1), topicEntries(metadata.OffsetsTopic, 1))...)
	f.more(config(2, "compacted", "cleanup.policy", "compact"), config(2, metadata.OffsetsTopic, "cleanup.policy", "compact"),
		config(2, "deleted", "retention.ms", "1"), entry(9, 0, idOf("deleted"), nil))

	// Its epochs begin at its start, its indexes are padded, and its last write is torn.
	f.label("a/trimmed-0", "trimmed")
	f.segment("a/trimmed-0", 0, "", slices.Concat(records(1, 0, 1), records(3, 2, 3, 4), records(3, 5)[:40]))
	f["a/trimmed-0/00000000000000000000.index"], f["a/trimmed-0/00000000000000000000.timeindex"] = make([]byte, 80), make([]byte, 120)
	f["a/trimmed-0/leader-epoch-checkpoint"] = []byte("0\n1\n3 3\n")

	// Its segments do not abut. One compaction is decided but not carried out, and the next has only begun.
	f.label("a/compacted-0", "compacted")
	f.segment("a/compacted-0", 0, "", nil)
	f.segment("a/compacted-0", 5, "", records(3, 5, 6, 7))
	f.segment("a/compacted-0", 10, "", records(3, 10, 11, 12))
	f.segment("a/compacted-0", 5, ".swap", records(3, 6, 11))
	f.segment("a/compacted-0", 15, ".deleted", records(3, 15))
	f.segment("a/compacted-0", 20, "", append(records(3, 22, 25), emptiedMarker(26)...))
	f.segment("a/compacted-0", 20, ".cleaned", records(3, 25))
	f.segment("a/compacted-0", 30, "", records(3, 30, 31))
	f["a/compacted-0/leader-epoch-checkpoint"] = []byte("0\n1\n3 0\n")

	// Only the copy is left of one move between disks, and another is half done.
	f.label("b/moved-0"+copyEnding+"-future", "moved")
	f.segment("b/moved-0"+copyEnding+"-future", 0, "", records(2, 0, 1))
	f.label("b/trimmed-0"+copyEnding+"-future", "trimmed")
	f.label("b/deleted-0"+copyEnding+"-delete", "deleted")

	// Kafka 3 has committed an offset, which has no topic id.
	key := kmsg.OffsetCommitKey{Version: 1, Group: "readers", Topic: "trimmed"}
	value := kmsg.OffsetCommitValue{Version: 1, Offset: 4, CommitTimestamp: written, ExpireTimestamp: -1}
	f.segment("b/__consumer_offsets-0", 0, "", batchOf(0, 3, nil, key.AppendTo(nil), value.AppendTo(nil)))
	return f
}

func (f files) writeTo(t *testing.T, disk vfs.FS, root string) {
	t.Helper()
	for _, path := range slices.Sorted(maps.Keys(f)) {
		check(t, disk.MkdirAll(filepath.Dir(root+"/"+path)))
		if !strings.HasSuffix(path, "/") {
			check(t, vfs.WriteFile(disk, filepath.Join(root, path), f[path]))
		}
	}
}

func (f files) inMemory(t *testing.T) *crashDisk {
	disk := newCrashDisk()
	f.writeTo(t, disk, "/")
	return disk.settled()
}

func filesIn(t *testing.T, disk vfs.FS, root string) files {
	t.Helper()
	found := files{}
	var walk func(folder string)
	walk = func(folder string) {
		entries, err := disk.List(filepath.Join(root, folder))
		check(t, err)
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name); entry.IsDir {
				found[path+"/"] = nil
				walk(path)
			} else {
				found[path], err = vfs.ReadFile(disk, filepath.Join(root, path))
				check(t, err)
			}
		}
	}
	walk("")
	return found
}

func sameFiles(t *testing.T, when string, got, want files) {
	t.Helper()
	for path, content := range want {
		if found, ok := got[path]; !ok || string(found) != string(content) {
			t.Fatalf("%s: %s is %.200q (found: %t), not %.200q", when, path, found, ok, content)
		}
	}
	for path := range got {
		if _, ok := want[path]; !ok {
			t.Fatalf("%s: %s is too many", when, path)
		}
	}
}

func optionsFor(t *testing.T, disk adopt.Disk, root string, overrides ...string) adopt.Options {
	t.Helper()
	static, _, err := settings.Load(settings.Sources{Overrides: append([]string{"node.id=1", "log.dirs=" + root + "/a," + root + "/b"}, overrides...)})
	check(t, err)
	return adopt.Options{Settings: static, Disk: disk, Plant: planter(disk, root)}
}

// planter stores the seed as a/__metadata/seed.
func planter(disk vfs.FS, root string) func(*backup.Backup) error {
	return func(seed *backup.Backup) error {
		seed.TakenAt = time.UnixMilli(0)
		if err := disk.MkdirAll(root + "/a/__metadata"); err != nil {
			return err
		}
		return vfs.ReplaceFile(disk, root+"/a/__metadata/seed", seed.Encode())
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("the error lacks %q: %v", word, err)
		}
	}
}
