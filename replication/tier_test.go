package replication

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage/producers"
	"sazava/storage/tier/s3/s3test"
)

// eager has followers hear of each commit at once, and consumers read from them.
var eager = map[string]string{"replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector"}

func TestTheStartOfBothTiersOutlivesARestartAndAnEmptiedReplica(t *testing.T) {
	t.Parallel()
	for _, fromLast := range []bool{false, true} {
		c := newTieredCluster(t, 2, map[string]string{"follower.fetch.last.tiered.offset.enable": fmt.Sprint(fromLast)})
		leader, follower := c.nodes[0], c.nodes[1]
		first := write("once", &batch.Producer{ID: 7})
		receipt, err := leader.partition("t", 0).Append(first)
		must(t, errors.Join(err, settle(leader.partition("t", 0), receipt)))
		leader.fill(1, 9, 4)
		c.configure("t", tiered("local.retention.bytes=-1", "segment.ms=60000"))
		leader.ahead.Store(int64(time.Hour))
		leader.fill(9, 13, 2)
		produce(t, leader.partition("t", 0), "v013")
		want := append([]string{"once"}, numbered(1, 14)...)

		follower.stop()
		c.elect("t", 0)
		leader.stop()
		leader.start()
		c.elect("t", 0)
		leader.serves(0, want...)

		must(t, os.RemoveAll(follower.dir))
		follower.start()
		c.awaitISR("t", 0, 1)
		wantEqual(t, "the first offset that the new replica copied", follower.partition("t", 0).Offsets().LocalStart, map[bool]int64{false: 9, true: 13}[fromLast])
		follower.stop()
		follower.start()
		c.elect("t", 1, 0)
		follower.awaitCommitted(14)
		follower.serves(0, want...)
		retried, err := follower.partition("t", 0).Append(write("once", &batch.Producer{ID: 7}))
		must(t, err)
		wantEqual(t, "the offset of a retry whose batch is only in the store", retried.BaseOffset, 0)
	}
}

func TestObjectsGoOnlyOnceEveryLiveReplicaHasTheStart(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 2, nil)
	leader, p := c.nodes[0], c.nodes[0].partition("t", 0)
	leader.fill(0, 9, 3)
	c.nodes[1].cut.Store(true)
	_, err := p.DeleteRecords(4)
	must(t, err)
	leader.tend()
	wantEqual(t, "copies while a follower has not heard", len(c.remote.Keys(".log")), 3)
	c.nodes[1].cut.Store(false)
	_, err = p.AwaitDeletion(t.Context(), 4)
	must(t, err)
	leader.tend()
	wantEqual(t, "copies", len(c.remote.Keys(".log")), 2)
	leader.serves(4, numbered(4, 9)...)
	_, err = leader.readAll(3)
	wantError(t, err, kerr.OffsetOutOfRange)
}

func TestALeaderThatMissedARiseOfTheStartLearnsItFromTheBucket(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 2, eager)
	c.nodes[0].fill(0, 9, 3)
	c.nodes[1].awaitCommitted(9)
	c.nodes[1].tend()
	c.nodes[1].stop()
	c.elect("t", 0)
	_, err := c.nodes[0].partition("t", 0).DeleteRecords(7)
	must(t, err)
	c.nodes[0].tend()
	c.nodes[0].stop()
	c.nodes[1].start()
	c.elect("t", 1)
	_, err = c.nodes[1].readAll(0)
	wantError(t, err, kerr.OffsetOutOfRange)
	c.nodes[1].serves(7, numbered(7, 9)...)
}

func TestCopiesThatOverlapOrFailedCountOnceTowardsRetention(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 2, eager)
	old, next := c.nodes[0], c.nodes[1]
	old.fill(0, 4, 4)
	produce(t, old.partition("t", 0), numbered(4, 6)...)
	c.remote.Obey(failing("PUT", ".log", s3test.Late))
	if old.tryTend() == nil {
		t.Fatal("a copy that failed went unreported")
	}
	c.remote.Obey(nil)
	c.elect("t", 1, 0)
	next.fill(6, 12, 3) // its first copy has two epochs
	c.remote.Release()
	old.awaitCommitted(12)
	old.tend()
	c.elect("t", 0, 1)
	size := len(write("v000", nil).Records)
	c.configure("t", tiered(fmt.Sprint("retention.bytes=", 8*size+1)))
	old.tend()
	old.serves(0, numbered(0, 12)...)
	c.configure("t", tiered(fmt.Sprint("retention.bytes=", 8*size)))
	old.tend()
	old.serves(4, numbered(4, 12)...)
}

func TestAfterAnUncleanElectionTheLostRecordsNeverComeBack(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 2, eager)
	old, next := c.nodes[0], c.nodes[1]
	old.fill(0, 3, 3)
	next.awaitCommitted(3)
	next.stop()
	c.elect("t", 0)
	for range 3 {
		produce(t, old.partition("t", 0), "lost", "lost")
		old.tend()
	}
	old.frozen.Store(true)
	old.cut.Store(true)
	next.start()
	c.elect("t", 1)
	next.fill(3, 12, 3)
	next.serves(0, numbered(0, 12)...)

	// The deposed leader deletes all that it has, which is the first three records of the new log too.
	old.confirmedBefore.Store(true)
	_, err := old.partition("t", 0).DeleteRecords(9)
	must(t, err)
	old.tend()
	next.stop()
	next.start()
	c.elect("t", 1)
	next.tend()
	next.serves(3, numbered(3, 12)...)

	old.frozen.Store(false)
	old.cut.Store(false)
	c.elect("t", 1)
	c.awaitISR("t", 0, 1)
	c.elect("t", 0, 1)
	start := old.partition("t", 0).Offsets().Start
	old.serves(start, numbered(int(start), 12)...)
}

func TestAnAbortIsFoundWhereverItsMarkerIs(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil)
	n, p := c.nodes[0], c.nodes[0].partition("t", 0)
	appendInTransaction(t, p, 7)
	n.tend()
	wantEqual(t, "copies while the transaction is open", len(c.remote.Keys(".log")), 0)
	n.fill(1, 4, 1)
	marker := partition.Write{Records: batch.Marker{ProducerID: 7}.Batch(time.Now().UnixMilli()), Origin: producers.Coordinator, LeaderEpoch: partition.AnyEpoch, Now: time.Now()}
	_, err := p.Append(marker)
	must(t, err)
	n.fill(5, 7, 2)
	wantEqual(t, "the local start", p.Offsets().LocalStart, 7)
	for offset, want := range map[int64]int{0: 1, 2: 1, 4: 1, 5: 0} {
		req := ask("t", offset)
		req.IsolationLevel = 1
		wantEqual(t, fmt.Sprint("aborts from offset ", offset), len(n.connect().park(req)().Topics[0].Partitions[0].AbortedTransactions), want)
	}
}

func TestWhileTheStoreIsDownWritesGoOnAndNothingIsDeleted(t *testing.T) {
	t.Parallel()
	for _, fault := range []s3test.Fault{s3test.Fail, s3test.Throttle, s3test.Hang, s3test.LoseAnswer, s3test.Late} {
		t.Run(fmt.Sprint("fault ", fault), func(t *testing.T) {
			t.Parallel()
			overrides := map[string]string{"log.retention.check.interval.ms": "1"}
			if fault == s3test.Hang {
				overrides["rsm.config.storage.s3.api.call.attempt.timeout"] = "300"
			}
			c := newTieredCluster(t, 1, overrides, "retention.bytes=0")
			n, p := c.nodes[0], c.nodes[0].partition("t", 0)
			produce(t, p, numbered(0, 3)...)
			c.remote.Obey(failing("PUT", ".index", fault))
			if n.tryTend() == nil {
				t.Fatal("the copy did not fail")
			}
			produce(t, p, "v003")
			n.serves(0, numbered(0, 4)...)
			usage, _ := p.Remote().Usage()
			if names, _ := n.tier.Failures(); usage.PendingBytes == 0 || !slices.Equal(names, []string{"t-0"}) {
				t.Fatalf("failing: %v, with %+v", names, usage)
			}
			c.remote.Obey(nil)
			c.remote.Release()
			c.configure("t", tiered())
			eventually(t, "the copies are made", func() bool { return n.tryTend() == nil })
			wantEqual(t, "the local start", p.Offsets().LocalStart, 4)
			wantEqual(t, "indexes", len(c.remote.Keys(".index")), len(c.remote.Keys(".log")))
			names, _ := n.tier.Failures()
			wantEqual(t, "failures", len(names), 0)
		})
	}
}

func TestASlowDownloadDelaysNoOtherAndIsNotBegunAgain(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil)
	n := c.nodes[0]
	n.fill(0, 3, 3)
	held, release := c.remote.hold(t, "GET", ".log")
	cold := n.connect()
	eventually(t, "the download begins", func() bool { return len(cold.one(ask("t", 0)).RecordBatches) == 0 && held.Load() > 0 })
	reply := n.connect().park(ask("t", 0))
	produce(t, n.partition("t", 0), "v003")
	wantEqual(t, "the tail", strings.Join(valuesOf(t, n.connect().one(ask("t", 3)).RecordBatches), ""), "v003")
	wantEqual(t, "the answer meanwhile", cold.one(ask("t", 0)).ErrorCode, 0)
	release()
	wantEqual(t, "records", len(valuesOf(t, reply().Topics[0].Partitions[0].RecordBatches)), 3)
	wantEqual(t, "downloads", held.Load(), 1)
}

func TestACopyThatIsReadInOrderTakesOneRequest(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil)
	n := c.nodes[0]
	var values []string
	for _, name := range numbered(0, 7) { // Each is a block of its own.
		values = append(values, name+strings.Repeat(".", 600<<10))
		produce(t, n.partition("t", 0), values[len(values)-1])
	}
	n.tend()
	wantEqual(t, "copies", len(c.remote.Keys(".log")), 1)
	requests, release := c.remote.hold(t, "GET", ".log")
	release()
	got, err := n.readAll(0)
	must(t, err)
	wantEqual(t, "the values are those written", slices.Equal(got, values), true)
	wantEqual(t, "requests", requests.Load(), 1)
}

func TestOneFetchServesManyRemotePartitionsWithinItsLimit(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil)
	n := c.nodes[0]
	c.create("t", 3, tiered(), 0)
	for i := range int32(3) {
		produce(t, n.partition("t", i), numbered(0, 4)...)
		_, err := n.partition("t", i).Remote().Tend(t.Context())
		must(t, err)
	}
	served := func(maxBytes int) (count int) {
		req := ask("t", 0, 0, 0)
		req.MaxBytes = int32(maxBytes)
		for _, topic := range n.connect().fetch(req).Topics {
			for _, answer := range topic.Partitions {
				count += len(valuesOf(t, answer.RecordBatches))
			}
		}
		return count
	}
	eventually(t, "all partitions are in one reply", func() bool { return served(1<<20) == 12 })
	wantEqual(t, "records within the limit", served(6*len(write("v000", nil).Records)), 6)
	wantEqual(t, "records above the limit", served(1), 1)
}

func TestManyColdReadersShareASmallCache(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, map[string]string{"rsm.config.fetch.chunk.cache.size": "0"})
	n, value := c.nodes[0], strings.Repeat("x", 300<<10)
	for range 2 {
		produce(t, n.partition("t", 0), slices.Repeat([]string{value}, 24)...)
		n.tend()
	}
	var breaks atomic.Int32
	c.remote.Obey(func(method, key string) s3test.Fault {
		if strings.HasSuffix(key, ".log") && breaks.Add(1) == 1 {
			return s3test.BreakOff
		}
		return s3test.None
	})
	offsets, reader := []int64{0, 6, 12, 18, 24, 30, 36, 42}, n.connect()
	eventually(t, "all reach the end", func() bool {
		for i := range offsets {
			answer := reader.one(ask("t", offsets[i]))
			wantEqual(t, "the error", answer.ErrorCode, 0)
			offsets[i] += int64(len(valuesOf(t, answer.RecordBatches)))
			if size := n.tier.Stats().CacheBytes; size > 4<<20+64<<10 {
				t.Fatalf("the cache has %d bytes", size)
			}
		}
		return slices.Min(offsets) == 48
	})
}

func TestIdleSegmentsAndThoseFromTheFutureLeaveTheDisk(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil, "local.retention.bytes=-1", "local.retention.ms=60000")
	n, p := c.nodes[0], c.nodes[0].partition("t", 0)
	var builder batch.Builder
	builder.Add(time.Now().Add(50*time.Minute).UnixMilli(), nil, []byte("v000"))
	_, err := p.Append(partition.Write{Records: builder.Finish(nil), LeaderEpoch: partition.AnyEpoch, Now: time.Now()})
	must(t, err)
	n.tend()
	wantEqual(t, "the local start at first", p.Offsets().LocalStart, 0)
	n.ahead.Store(int64(2 * time.Minute))
	n.tend()
	wantEqual(t, "the local start", p.Offsets().LocalStart, 1)
	n.serves(0, "v000")
}

func TestAListThatIsNotLoadedIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil)
	n, p := c.nodes[0], c.nodes[0].partition("t", 0)
	n.fill(0, 4, 2)
	c.elect("t", 0)
	c.remote.Obey(failing("LIST", "", s3test.Fail))
	_, err := n.readAll(0)
	wantError(t, err, kerr.KafkaStorageError)
	for _, timestamp := range []int64{0, partition.LatestTiered} {
		_, err = p.ListOffset(partition.OffsetQuery{Timestamp: timestamp, LeaderEpoch: partition.AnyEpoch})
		wantError(t, err, kerr.KafkaStorageError)
	}
	c.remote.Obey(nil)
	n.tend()
	wantEqual(t, "copies", len(c.remote.Keys(".log")), 2)
	n.serves(0, numbered(0, 4)...)
}

func TestASegmentLeavesTheDiskOnlyIfTheStoreHasItJustThen(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 2, eager, "local.retention.bytes=-1", "segment.ms=60000")
	leader, follower := c.nodes[0], c.nodes[1]
	leader.ahead.Store(int64(time.Hour))
	leader.fill(0, 6, 2)
	c.remote.SetObject(c.remote.Keys(".log")[1], []byte("short"))
	c.configure("t", tiered())
	follower.awaitCommitted(6)
	follower.tend()
	wantEqual(t, "the local start of a follower with one segment", follower.partition("t", 0).Offsets().LocalStart, 0)
	leader.tend()
	wantEqual(t, "the leader's", leader.partition("t", 0).Offsets().LocalStart, 2)
	leader.tend()
	follower.tend()
	wantEqual(t, "the follower's once the copy is made again", follower.partition("t", 0).Offsets().LocalStart, 6)
	leader.serves(0, numbered(0, 6)...)
	_, err := follower.readAll(0)
	wantError(t, err, kerr.NotLeaderForPartition)
}

func TestARecreatedTopicSeesNoObjectOfTheOldOne(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil)
	produce(t, c.nodes[0].partition("t", 0), "old", "old")
	c.nodes[0].tend()
	c.create("t", 1, tiered(), 0)
	c.nodes[0].fill(0, 2, 2)
	c.nodes[0].serves(0, numbered(0, 2)...)
}

func TestABadObjectIsAnErrorAndNeverAGap(t *testing.T) {
	t.Parallel()
	flip := func(at int) func([]byte) []byte {
		return func(content []byte) []byte {
			content = slices.Clone(content)
			content[at] ^= 1
			return content
		}
	}
	for name, spoil := range map[string]func([]byte) []byte{
		"missing": func([]byte) []byte { return nil }, "short": func(content []byte) []byte { return content[:len(content)-1] },
		"a wrong offset": flip(7), "a wrong epoch": flip(15), "a wrong record": flip(70),
	} {
		for _, suffix := range []string{".log", ".index"} {
			c := newTieredCluster(t, 1, nil)
			n := c.nodes[0]
			n.fill(0, 6, 2)
			key := c.remote.Keys(suffix)[1]
			sound := c.remote.Object(key)
			c.remote.SetObject(key, spoil(sound))
			if got, err := n.readAll(0); !errors.Is(err, kerr.KafkaStorageError) || !slices.Equal(got, numbered(0, 2)) || n.tier.BadObjects.Observe(time.Now()) == "" {
				t.Fatalf("%s %s: got %v, %v", name, suffix, got, err)
			}
			if got, err := n.readAll(4); err != nil || !slices.Equal(got, numbered(4, 6)) {
				t.Fatalf("after %s %s: got %v, %v", name, suffix, got, err)
			}
			c.remote.SetObject(key, sound)
			n.ahead.Store(int64(time.Minute))
			eventually(t, "the object that was put back is read", func() bool { _, err := n.readAll(0); return err == nil })
		}
	}
}

func TestACrashAtAnyCallOfTheStoreLosesNothingAndLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	for _, lands := range []bool{false, true} {
		t.Run(fmt.Sprint("the call lands: ", lands), func(t *testing.T) {
			t.Parallel()
			for calls := int64(1); crashAfter(t, calls, lands); calls++ {
			}
		})
	}
}

func crashAfter(t *testing.T, calls int64, lands bool) (crashed bool) {
	c := newTieredCluster(t, 1, nil)
	n := c.nodes[0]
	defer n.stop()
	n.callsLeft.Store(calls)
	n.lands.Store(lands)
	tend := func() {
		if err := n.tryTend(); err != nil && !errors.Is(err, errCrashed) {
			t.Fatal(err)
		} else if err != nil {
			crashed = true
			n.stop()
			n.start()
			c.elect("t", 0)
			n.tend()
		}
	}
	for round := range 3 {
		produce(t, n.partition("t", 0), numbered(2*round, 2*round+2)...)
		_, err := n.partition("t", 0).DeleteRecords(int64(3 * round / 2))
		must(t, err)
		tend()
	}
	n.callsLeft.Store(0)
	n.serves(3, numbered(3, 6)...)
	if keys := c.remote.Keys("/0/"); len(keys) != 5 || len(c.remote.Keys("/topic/")) != 1 {
		t.Fatalf("after a crash at call %d the bucket has %q", calls, c.remote.Keys(""))
	}
	return crashed
}

func TestOnlyAnOrderThatIsCurrentDropsTheRemoteRecords(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, map[string]string{"log.retention.check.interval.ms": "1"})
	n := c.nodes[0]
	n.fill(0, 4, 2)
	// Metadata from an old backup may lack the setting.
	for _, configs := range []map[string]string{tiered("remote.log.copy.disable=true"), {"retention.ms": "-1"}} {
		c.configure("t", configs)
		n.tend()
		n.serves(0, numbered(0, 4)...)
	}
	produce(t, n.partition("t", 0), "v004")
	c.configure("t", tiered("remote.storage.enable=false", "remote.log.delete.on.disable=true"))
	n.frozen.Store(true)
	wantError(t, n.tryTend(), kerr.RequestTimedOut)
	n.serves(0, numbered(0, 5)...)
	n.frozen.Store(false)
	n.ahead.Store(int64(time.Hour))
	n.tend()
	n.serves(4, "v004")
	wantEqual(t, "objects", len(c.remote.Keys("/0/")), 0)
}

func TestARestoreThatIsCutShortIsFinishedByTheNextLeader(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 2, nil)
	c.elect("t", 0, 1)
	c.nodes[0].fill(0, 6, 2)
	folders, err := c.nodes[0].tier.FindSources(t.Context(), "t")
	must(t, err)
	source, err := c.nodes[0].tier.ReadSource(t.Context(), folders[0], false)
	must(t, err)
	c.nodes[0].fill(6, 8, 2) // too late to be restored
	values := map[string]string{metadata.TierName: "t", metadata.TierSource: source.Folder}
	source.Parts[0].AddTo(values, 0)
	c.mu.Lock()
	c.remote.entries[metadata.TopicID{byte(c.epochs + 1)}.String()] = values
	c.mu.Unlock()
	c.create("t", 1, tiered(), 0, 1)

	_, err = c.nodes[0].partition("t", 0).Append(write("early", nil))
	wantError(t, err, kerr.NotLeaderForPartition)
	c.nodes[0].callsLeft.Store(8)
	if !errors.Is(c.nodes[0].tryTend(), errCrashed) {
		t.Fatal("the restore was not cut short")
	}
	c.nodes[0].stop()
	c.elect("t", 1)
	c.nodes[0].start()
	c.nodes[1].tend()
	produce(t, c.nodes[1].partition("t", 0), "new")
	c.awaitISR("t", 0, 1)
	c.elect("t", 0, 1)
	c.nodes[0].awaitCommitted(7)
	c.nodes[0].serves(0, append(numbered(0, 6), "new")...)
}

// cutWithinACopy gives node 1 the first four records in two segments, and the store one copy of six.
func cutWithinACopy(t *testing.T, size int32) *cluster {
	c := newTieredCluster(t, size, eager)
	for _, values := range [][]string{numbered(0, 2), numbered(2, 4)} {
		produce(t, c.nodes[0].partition("t", 0), values...)
		for _, n := range c.nodes[1:] {
			n.awaitCommitted(c.nodes[0].partition("t", 0).Offsets().End)
			n.tend()
		}
	}
	c.nodes[1].stop()
	c.edit("t", 0, func(p *metadata.Partition) { p.ISR = slices.Delete([]int32{0, 1, 2}[:size], 1, 2) })
	c.nodes[0].fill(4, 6, 2)
	return c
}

func TestAReplicaThatLagsKeepsWhatAnUncleanElectionWouldNeed(t *testing.T) {
	t.Parallel()
	c := cutWithinACopy(t, 2)
	c.nodes[0].stop()
	c.nodes[1].start()
	c.nodes[1].tend()
	c.elect("t", 1)
	c.nodes[1].serves(0, numbered(0, 4)...)
}

func TestAfterAnUncleanCutWithinACopyAReplicaFetchesItsRecordsAgain(t *testing.T) {
	t.Parallel()
	for _, restarts := range []bool{false, true} {
		c := cutWithinACopy(t, 3)
		ahead := c.nodes[2]
		ahead.awaitCommitted(6)
		c.configure("t", tiered(fmt.Sprint("local.retention.bytes=", 4*len(write("v000", nil).Records))))
		ahead.tend()
		wantEqual(t, "the local start", ahead.partition("t", 0).Offsets().LocalStart, 2)
		if c.nodes[0].stop(); restarts {
			ahead.stop()
			ahead.start()
		}
		c.nodes[1].start()
		c.elect("t", 1)
		c.awaitISR("t", 1, 2)
		c.elect("t", 2, 1)
		ahead.awaitCommitted(4)
		ahead.serves(0, numbered(0, 4)...)
	}
}

func TestDamageOnDiskIsMendedFromTheStore(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil, "local.retention.bytes=-1", "segment.ms=60000")
	n := c.nodes[0]
	n.ahead.Store(int64(time.Hour))
	n.fill(0, 6, 3)
	c.remote.Obey(failing("GET", ".log", s3test.Fail))
	n.stop()
	n.flip(1, inRecord)
	n.start()
	c.elect("t", 0)
	eventually(t, "the wait is reported", func() bool {
		n.connect().one(ask("t", 1))
		return strings.Contains(strings.Join(n.manager.Load().DamageWaiting(), ""), "object store")
	})
	c.remote.Obey(nil)
	c.awaitMended(numbered(0, 6))
}
