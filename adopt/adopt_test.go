package adopt_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/adopt"
	"sazava/broker"
	"sazava/controller/backup"
	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

func oldMessage(offset int64) []byte {
	body := append([]byte{1, 0}, make([]byte, 16)...)
	return append(kbin.AppendUint32(kbin.AppendInt32(kbin.AppendInt64(nil, offset), int32(4+len(body))), crc32.ChecksumIEEE(body)), body...)
}

func TestWhatCannotBeCarriedOverIsNamedAndNothingChanges(t *testing.T) {
	replace := func(path, old, text string) func(files) {
		return func(f files) { f[path] = []byte(strings.Replace(string(f[path]), old, text, 1)) }
	}
	add := func(values ...[]byte) func(files) { return func(f files) { f.more(values...) } }
	for name, c := range map[string]struct {
		edit      func(files)
		overrides string
		words     []string
	}{
		"ZooKeeper":          {replace("a/meta.properties", "version=1", "version=0"), "", []string{"/a", "ZooKeeper", "MirrorMaker"}},
		"half migrated":      {add(entry(21, 0, int8(1), nil)), "", []string{"ZooKeeper", "not over"}},
		"too old":            {add(entry(12, 0, "metadata.version", int16(6), nil)), "", []string{"3.3", "kafka-features.sh"}},
		"too new":            {add(entry(12, 0, "metadata.version", int16(34), nil)), "", []string{"34", "newer Sazava"}},
		"an unknown record":  {add(entry(99, 0)), "", []string{"kind 99"}},
		"a newer record":     {add(entry(5, 3)), "", []string{"kind 5 and version 3"}},
		"a short record":     {add(entry(2, 0, "x")), "", []string{"ends early"}},
		"a damaged log":      {func(f files) { f[metadataLog][70] ^= 1 }, "", []string{metadataLog, "damaged"}},
		"a short snapshot":   {func(f files) { f[snapshot] = entries(0, 1, entry(20, 0, nil)) }, "", []string{snapshot, "damaged"}},
		"no snapshot":        {func(f files) { delete(f, snapshot) }, "", []string{"from offset 0", "missing"}},
		"no metadata":        {func(f files) { delete(f, snapshot); delete(f, metadataLog) }, "", []string{"no metadata for them"}},
		"metadata elsewhere": {nil, "metadata.log.dir=/b", []string{`set metadata.log.dir to "/a"`}},
		"another node":       {nil, "node.id=2", []string{"set node.id=1"}},
		"another cluster":    {nil, "cluster.id=other", []string{clusterID, `"other"`}},
		"two clusters":       {replace("b/meta.properties", clusterID, "other"), "", []string{clusterID, `"other"`}},
		"nobody's logs":      {func(f files) { delete(f, "b/meta.properties") }, "", []string{`"/b" has logs but no meta.properties`}},
		"one of a cluster":   {add(topicEntries("wide", 1, 2)...), "", []string{"[2]", "alone"}},
		"a voter left out": {
			func(f files) {
				f[metadataLog] = append(f[metadataLog], control(f.metadataEnd(), 6, []byte{0, 0, 4, 0, 0, 0})...)
			}, "", []string{"3 controllers"},
		},
		"a directory left out": {
			add(entry(0, 3, int32(1), false, idOf(""), int64(1), []int32{}, []int32{}, nil, false, false, []byte{1, 0, 33, 3}, idOf("a"), idOf("b"))),
			"log.dirs=/a", []string{"__consumer_offsets-0", "2 log directories"},
		},
		"a log twice":    {func(f files) { f.label("b/trimmed-0", "trimmed") }, "", []string{"trimmed-0 is in both"}},
		"a tiered topic": {add(config(2, "moved", "remote.storage.enable", "true")), "", []string{`"moved" is tiered`}},
		"a bad setting":  {add(config(2, "moved", "retention.ms", "soon")), "", []string{`"moved"`, "retention.ms"}},
		"a listener":     {add(config(4, "1", "listeners", "SSL://:9093")), "", []string{"broker 1", `"listeners"`}},
		"a token":        {add(entry(10, 0, "User:a", "User:a", []int32{}, int64(0), 2*written, 2*written, "t", nil)), "", []string{"delegation tokens"}},
		"an odd ACL":     {add(entry(18, 0, idOf("x"), int8(99), "x", int8(3), "User:eve", "*", int8(3), int8(2), nil)), "", []string{"User:eve"}},
		"an address's quota": {
			add(entry(14, 0, int8(2), "ip", "192.0.2.1", nil, "connection_creation_rate", 5.0, false, nil)), "", []string{"192.0.2.1"},
		},
		"an old format": {func(f files) { f.segment("a/compacted-0", 0, "", oldMessage(0)) }, "", []string{"compacted-0", "0.11"}},
		"an old tail":   {func(f files) { f.segment("a/compacted-0", 0, "", append(records(3, 0), oldMessage(1)...)) }, "", []string{"0.11"}},
		"an early share group": {
			func(f files) {
				f.more(entry(12, 0, "metadata.version", int16(25), nil))
				f.addLog(metadata.OffsetsTopic, groupKey(11, "jobs"), value(int32(1), nil), groupKey(11, "jobs"), nil)
			}, "", []string{`"jobs" is a share group of Kafka 4.0`},
		},
		"bad checkpoint": {replace("a/log-start-offset-checkpoint", "1\n", "2\n"), "", []string{"log-start-offset-checkpoint", "damaged"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := kafkas()
			if c.edit != nil {
				c.edit(f)
			}
			disk := f.inMemory(t)
			o := optionsFor(t, disk, "", strings.Fields(c.overrides)...)
			_, checked := adopt.Check(t.Context(), o)
			_, err := adopt.Run(t.Context(), o)
			wantError(t, err, append(c.words, "nothing was changed")...)
			if fmt.Sprint(checked) != err.Error() || len(disk.history) > 0 {
				t.Errorf("a check says %v, and there were %d changes", checked, len(disk.history))
			}
		})
	}
}

func TestADiskWithoutHardLinksIsLeftAsItWas(t *testing.T) {
	disk := kafkas().inMemory(t)
	original := filesIn(t, disk, "/")
	disk.rule = func(op string) error { return map[string]error{"link": syscall.EPERM}[op] }
	_, err := adopt.Run(t.Context(), optionsFor(t, disk, ""))
	wantError(t, err, "adoption.undo.retention.ms=0")
	sameFiles(t, "after the refusal", filesIn(t, disk, "/"), original)

	o := optionsFor(t, disk, "", "adoption.undo.retention.ms=0")
	run(t, "with no way back", o)
	_, err = adopt.Undo(t.Context(), o, approve)
	wantError(t, err, "no way back")
}

func seedOf(t *testing.T, f files, overrides ...string) (*backup.Backup, *metadata.Image, *adopt.Report) {
	t.Helper()
	disk := f.inMemory(t)
	report, err := adopt.Run(t.Context(), optionsFor(t, disk, "", overrides...))
	check(t, err)
	seed, err := backup.Decode(filesIn(t, disk, "/")["a/__metadata/seed"])
	check(t, err)
	image, err := seed.Image()
	check(t, err)
	return seed, image, report
}

func TestTheSeedHoldsWhatKafkasLogEndsWith(t *testing.T) {
	f := kafkas()
	tagged := func(tag byte, field ...byte) []byte { return append([]byte{tag, byte(len(field))}, field...) }
	f.more(topicEntries("wide", 1, 2, 3)...)
	f.more(
		entry(5, 2, int32(0), idOf("wide"), byte(2), tagged(0, 2, 0, 0, 0, 3), tagged(1, 0, 0, 0, 3)),
		entry(5, 2, int32(0), idOf("wide"), byte(1), tagged(6, 2, 0, 0, 0, 2)),
		config(2, "wide", "confluent.value.schema.validation", "false"), config(2, "wide", "message.timestamp.difference.max.ms", "5"),
		config(4, "2", "listeners", "SSL://:9093"), config(4, "", "log.message.timestamp.difference.max.ms", "7"),
		entry(10, 0, "User:a", "User:a", []int32{}, int64(0), 2*written, int64(1), "expired", nil),
	)
	begin, end, abort := entry(23, 0, nil), entry(24, 0, nil), entry(25, 0, nil)
	f.more(slices.Concat([][]byte{begin}, topicEntries("aborted", 2), [][]byte{abort, begin}, topicEntries("deleted", 2), [][]byte{end, begin}, topicEntries("open", 2))...)
	whole := f.metadataEnd()
	f[metadataLog] = append(f[metadataLog], entries(whole, 2, end)[:65]...)

	seed, image, report := seedOf(t, f, "controller.quorum.voters=1@localhost:9093", "listeners=PLAINTEXT://:9092,C://:9093",
		"controller.listener.names=C", "listener.security.protocol.map=C:PLAINTEXT,PLAINTEXT:PLAINTEXT")
	p := image.Partition("wide", 0)
	got := fmt.Sprint(seed.ClusterID, seed.Epoch, seed.Revision, p.LeaderEpoch, p.LastKnown, image.Topic("wide").Configs, image.Topic("deleted").Configs,
		image.Topic("aborted") == nil, image.Topic("open") == nil, image.ClusterConfigs(), image.BrokerConfigs(2), len(image.KnownBrokers()), len(report.Notes))
	want := fmt.Sprint(clusterID, 2, whole, 4, []int32{2, 3}, map[string]string{"message.timestamp.difference.max.ms": "5"},
		map[string]string{}, true, true, map[string]string{"log.message.timestamp.after.max.ms": "7", "log.message.timestamp.before.max.ms": "7"},
		map[string]string{}, 3, 2)
	if got != want {
		t.Errorf("the seed has\n%s, not\n%s\n%s", got, want, report)
	}
}

func TestADirectoryThatWasOnlyFormattedKeepsItsUsers(t *testing.T) {
	f := files{"a/meta.properties": []byte("version=1\r\nnode.id=1\r\ncluster.id=" + clusterID), "a/bootstrap.checkpoint": snapshotOf(
		entry(12, 0, "metadata.version", int16(21), nil), entry(11, 0, "admin", int8(2), "salt", "stored", "server", int32(4096), nil),
	)}
	seed, image, _ := seedOf(t, f, "log.dirs=/a")
	if user := image.Entries(metadata.CredentialEntries).Get("admin"); seed.ClusterID != clusterID || !strings.Contains(user.Values["SCRAM-SHA-512"], "4096") {
		t.Errorf("cluster %q has the user %v", seed.ClusterID, user)
	}
}

// tightDisk is the real one, with as much room as it is told.
type tightDisk struct {
	adopt.OS
	usable int64
}

func (d tightDisk) Space(string) (total, usable int64, err error) { return 1000, d.usable, nil }

func TestTheWayBackGoesWithTimeOrWhenItHoldsRoomThatIsNeeded(t *testing.T) {
	for name, c := range map[string]struct {
		usable    int64
		retention string
		removed   string
		stays     bool
	}{
		"room to spare":         {500, "100000", "a/trimmed-0", true},
		"nothing to win":        {10, "100000", "", true},
		"short of room":         {10, "100000", "a/trimmed-0", false},
		"a log that was moving": {10, "100000", "b/moved-0", false},
		"run out":               {500, "1", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			f, root := files{}, t.TempDir()
			for path, content := range kafkas() {
				if !strings.Contains(path, "compacted-0") {
					f[path] = content
				}
			}
			f.writeTo(t, vfs.OS{}, root)
			o := optionsFor(t, tightDisk{usable: 900}, root, "adoption.undo.retention.ms="+c.retention)
			run(t, "at first", o)
			if o.Disk = (tightDisk{usable: c.usable}); c.removed != "" {
				check(t, os.RemoveAll(root+"/"+c.removed))
			}
			ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: 50 * time.Millisecond, false: time.Minute}[c.stays])
			defer cancel()
			if adopt.Expire(ctx, o); adopt.HasWayBack(o) != c.stays {
				t.Errorf("the way back stays: %t", !c.stays)
			}
		})
	}
}

func offsetsOf(t *testing.T, address, topic string, count int) (offsets []int64) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ConsumeTopics(topic), kgo.MetadataMinAge(10*time.Millisecond))
	check(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for len(offsets) < count {
		fetches := client.PollFetches(ctx)
		check(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { offsets = append(offsets, r.Offset) })
	}
	return offsets
}

func TestABrokerServesKafkasDirectoriesAndGivesThemBack(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	kafkas().writeTo(t, vfs.OS{}, root)
	original := filesIn(t, vfs.OS{}, root)
	log, err := os.Create(t.TempDir() + "/log")
	check(t, err)
	defer log.Close()
	config := broker.Config{Logger: zerolog.New(log).Level(zerolog.WarnLevel), Overrides: []string{
		"node.id=1", "log.dirs=" + root + "/a," + root + "/b", "listeners=PLAINTEXT://127.0.0.1:0", "http.listener=off", "log.cleaner.enable=false",
	}}
	o, err := broker.Adoption(config)
	check(t, err)
	want := map[string][]int64{"trimmed": {3, 4}, "compacted": {6, 11, 22, 25, 30, 31}, "moved": {0, 1}}
	for range 2 {
		b, err := broker.Start(t.Context(), config)
		check(t, err)
		t.Cleanup(func() { check(t, b.Close()) })
		client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.MetadataMinAge(10*time.Millisecond))
		check(t, err)
		t.Cleanup(client.Close)
		for topic, offsets := range want {
			check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte("new")}).FirstErr())
			want[topic] = append(offsets, offsets[len(offsets)-1]+1)
			if got := offsetsOf(t, b.Addr(), topic, len(want[topic])); !slices.Equal(got, want[topic]) {
				t.Errorf("%s has the offsets %v, not %v", topic, got, want[topic])
			}
		}
		committed, err := kadm.NewClient(client).FetchOffsets(t.Context(), "readers")
		if offset, _ := committed.Lookup("trimmed", 0); err != nil || offset.At != 4 || offset.LeaderEpoch != -1 {
			t.Errorf("the group is at %+v: %v", offset, err)
		}
		_, err = adopt.Undo(t.Context(), o, approve)
		wantError(t, err, "stop the node first")
		check(t, b.Close())
	}
	if said, _ := os.ReadFile(log.Name()); strings.Contains(strings.ReplaceAll(string(said), "keptAsDamaged", ""), "amage") || strings.Contains(string(said), `"level":"error"`) {
		t.Errorf("the broker found fault:\n%s", said)
	}

	declined := errors.New("declined")
	_, err = adopt.Undo(t.Context(), o, func(loss *adopt.Loss) error { return fmt.Errorf("%w\n%s", declined, loss) })
	wantError(t, err, "compacted-0: offsets 32 to 33\n", "moved-0: offsets 2 to 3\n", "trimmed-0: offsets 5 to 6\n")
	undo(t, "at last", o)
	// Kafka would have cut the torn write too.
	const torn = "a/trimmed-0/00000000000000000000.log"
	original[torn] = original[torn][:len(original[torn])-40]
	sameFiles(t, "after the undo", filesIn(t, vfs.OS{}, root), original)
}

func FuzzMetadataRecords(f *testing.F) {
	for _, seed := range slices.Concat(topicEntries("x", 1), [][]byte{config(2, "x", "a", "b"), entry(5, 0, int32(0), idOf("moved"), nil), entry(0, 4), entry(14, 0)}) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		files := kafkas()
		files.more(value)
		_, err := adopt.Check(t.Context(), optionsFor(t, files.inMemory(t), ""))
		if _, refused := errors.AsType[*adopt.RefusalError](err); err != nil && !refused {
			t.Fatal(err)
		}
	})
}
