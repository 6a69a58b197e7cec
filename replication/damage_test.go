package replication

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/protocol/batch"
	"sazava/replication/partition"
)

var (
	scrubbing = map[string]string{"log.scrub.interval.ms": "5", "replica.fetch.wait.max.ms": "10", "log.segment.delete.delay.ms": "0"}
	// smallSegments rolls every few batches of fill.
	smallSegments = map[string]string{"segment.index.bytes": "48", "index.interval.bytes": "0"}
)

// fill produces count values and returns them.
func fill(t *testing.T, p *partition.Partition, count int) (values []string) {
	for i := range count {
		values = append(values, fmt.Sprint("value ", i))
	}
	produce(t, p, values...)
	return values
}

func (n *node) files(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(n.dir, "t-0", pattern))
	must(n.cluster.t, err)
	return found
}

// Places in a batch.
const (
	inOffset = 7
	inLength = 9
	inEpoch  = 15
	inMagic  = 16
	inRecord = batch.HeaderSize + 8
)

// flip changes one bit of the stored batch at offset.
func (n *node) flip(offset int64, place int) {
	t := n.cluster.t
	for _, path := range n.files("*.log") {
		content, err := os.ReadFile(path)
		must(t, err)
		for at := 0; at < len(content); at += batch.Batch(content[at:]).Size() {
			if batch.Batch(content[at:]).BaseOffset() == offset {
				file, err := os.OpenFile(path, os.O_WRONLY, 0)
				must(t, err)
				defer file.Close()
				_, err = file.WriteAt([]byte{content[at+place] ^ 0x40}, int64(at+place))
				must(t, err)
				return
			}
		}
	}
	t.Fatalf("no batch at %d", offset)
}

// holdsSound waits until the node serves just these values, with good checksums.
func (n *node) holdsSound(want []string) {
	t := n.cluster.t
	t.Helper()
	eventually(t, "a replica holds every record unharmed", func() bool {
		var got []string
		for len(got) < len(want) {
			req := ask("t", int64(len(got)))
			req.ReplicaID = -2
			b, _, err := batch.Next(n.connect().one(req).RecordBatches)
			if err != nil || b.VerifyCRC() != nil || b.BaseOffset() != int64(len(got)) {
				return false
			}
			got = append(got, valuesOf(t, b)...)
		}
		return slices.Equal(got, want)
	})
}

func (c *cluster) awaitMended(values []string) {
	c.t.Helper()
	for _, n := range c.nodes {
		n.holdsSound(values)
		wantEqual(c.t, "files set aside", len(n.files("*.damaged")), 0)
	}
	eventually(c.t, "all are in sync", func() bool { return len(c.state("t").ISR) == len(c.nodes) })
}

func TestScenario12AFlippedOldBitIsScrubbedAndMended(t *testing.T) {
	t.Parallel()
	for i, place := range []int{inOffset, inLength, inEpoch, inMagic, inRecord, inRecord} {
		t.Run(fmt.Sprint("byte ", place), func(t *testing.T) {
			t.Parallel()
			c, victim := newCluster(t, 2, scrubbing), int32(i%2)
			c.create("t", 1, smallSegments, 0, 1)
			values := fill(t, c.nodes[0].partition("t", 0), 12)
			before := c.state("t")
			c.nodes[victim].flip(5, place)
			c.awaitMended(values)
			wantEqual(t, "the partition's state", c.state("t"), before)
		})
	}
}

func TestALeaderWhoseBatchAFollowerRefusesMendsIt(t *testing.T) {
	t.Parallel()
	for _, place := range []int{inOffset, inLength, inEpoch, inRecord} {
		t.Run(fmt.Sprint("byte ", place), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, map[string]string{"replica.fetch.wait.max.ms": "10"})
			c.create("t", 1, nil, 0, 1, 2)
			c.nodes[2].stop()
			c.elect("t", 0, 1)
			values := fill(t, c.nodes[0].partition("t", 0), 12)
			c.nodes[0].flip(5, place)
			c.nodes[2].start()
			c.awaitMended(values)
		})
	}
}

func TestALeaderThatReadsABadHeaderMendsIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10"})
	c.create("t", 1, nil, 0, 1)
	values := fill(t, c.nodes[0].partition("t", 0), 50)
	c.nodes[0].flip(5, inMagic)
	c.nodes[0].connect().one(ask("t", 6))
	c.awaitMended(values)
}

func TestDamageWaitsForAReplicaThatIsAway(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, scrubbing)
	c.create("t", 1, smallSegments, 0, 1)
	leader := c.nodes[0].partition("t", 0)
	values := fill(t, leader, 12)
	c.nodes[1].stop()
	c.elect("t", 0)
	c.nodes[0].flip(5, inRecord)
	eventually(t, "the wait is reported", func() bool { return len(c.nodes[0].manager.Load().DamageWaiting()) == 1 })
	produce(t, leader, "more")
	wantEqual(t, "the last record", valuesOf(t, c.nodes[0].connect().one(ask("t", 12)).RecordBatches)[0], "more")
	wantEqual(t, "the error at the damage", c.nodes[0].connect().one(ask("t", 5)).ErrorCode, kerr.KafkaStorageError.Code)

	c.nodes[1].start()
	c.awaitMended(append(values, "more"))
	eventually(t, "the wait is over", func() bool { return len(c.nodes[0].manager.Load().DamageWaiting()) == 0 })
}

func TestReplicasDamagedInOverlappingPlacesMendEachOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, map[string]string{"replica.fetch.wait.max.ms": "10"})
	c.create("t", 1, nil, 0, 1, 2)
	values := fill(t, c.nodes[0].partition("t", 0), 12)
	for i, offsets := range [][]int64{{3, 4, 5}, {2, 3, 4}, {2, 5, 11}} {
		c.nodes[i].stop()
		for _, offset := range offsets {
			c.nodes[i].flip(offset, inRecord)
		}
	}
	for _, n := range c.nodes {
		n.start()
	}
	c.awaitMended(values)
}

func TestABatchThatIsBadEverywhereIsSetAsideAndWritesGoOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, scrubbing)
	c.create("t", 1, smallSegments, 0, 1, 2)
	c.nodes[2].stop() // it will need the offset from the others
	c.elect("t", 0, 1)
	values := fill(t, c.nodes[0].partition("t", 0), 12)
	for _, n := range c.nodes[:2] {
		n.flip(5, inRecord)
	}
	for _, n := range c.nodes[:2] {
		eventually(t, "the damage is found", func() bool { return len(n.manager.Load().DamageWaiting()) == 1 })
	}
	c.nodes[2].start()
	c.awaitISR("t", 0, 1, 2)
	produce(t, c.nodes[0].partition("t", 0), "more")
	want := append(slices.Delete(values, 5, 6), "more")
	for _, n := range c.nodes {
		eventually(t, "a replica serves all the rest", func() bool { return slices.Equal(n.served(), want) })
	}
	for _, n := range c.nodes[:2] {
		m := n.manager.Load()
		eventually(t, "the loss is told", func() bool { return m.ObserveSetAside(time.Now()) == "t-0 from offset 5 below 6" })
		wantEqual(t, "files set aside", len(n.files("*.damaged")), 1)
	}
}

// served returns the values that a reader gets, up to the end or an error.
func (n *node) served() (values []string) {
	for offset := int64(0); ; {
		req := ask("t", offset)
		req.ReplicaID = -2
		b, _, err := batch.Next(n.connect().one(req).RecordBatches)
		if err != nil {
			return values
		}
		values, offset = append(values, valuesOf(n.cluster.t, b)...), b.LastOffset()+1
	}
}

func TestAFollowerKeepsWhatItsLeaderKeeps(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10"})
	c.create("t", 1, smallSegments, 0, 1)
	values := fill(t, c.nodes[0].partition("t", 0), 12)
	c.nodes[1].holdsSound(values)
	retainIn8Days := func(n *node) {
		p := n.partition("t", 0)
		log, err := n.store.OpenLog(p.Name, p.TopicID, n.settings.Load().Topic(smallSegments))
		must(t, err)
		must(t, log.Retain(time.Now().Add(8*24*time.Hour)))
	}
	retainIn8Days(c.nodes[1])
	wantEqual(t, "the follower's start", c.nodes[1].partition("t", 0).Offsets().Start, 0)
	retainIn8Days(c.nodes[0])
	eventually(t, "the follower takes its leader's start", func() bool { return c.nodes[1].partition("t", 0).Offsets().Start == 12 })
}

func TestAFollowerTakesNoFlippedOffsetForAGap(t *testing.T) {
	t.Parallel()
	// The batch that leaps ends a reply, so nothing in that contradicts it.
	for _, perReply := range []int{1, 3} {
		t.Run(fmt.Sprint(perReply, " batches in a reply"), func(t *testing.T) {
			t.Parallel()
			size := len(write("value 0", nil).Records)
			c := newCluster(t, 3, map[string]string{"replica.fetch.wait.max.ms": "10", "replica.fetch.max.bytes": fmt.Sprint(perReply * size)})
			c.create("t", 1, nil, 0, 1, 2)
			c.nodes[2].stop()
			c.elect("t", 0, 1)
			values := fill(t, c.nodes[0].partition("t", 0), 100)
			c.nodes[0].flip(5, inOffset)
			c.nodes[2].start()
			c.awaitMended(values)
		})
	}
}

func TestACoordinatorLoadsPastDamageInFreshRecords(t *testing.T) {
	t.Parallel()
	for _, place := range []int{inOffset, inLength, inRecord} {
		t.Run(fmt.Sprint("byte ", place), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10"})
			c.create("t", 1, nil, 0, 1)
			leader := c.nodes[0].partition("t", 0)
			values := fill(t, leader, 100)
			c.nodes[0].flip(5, place)
			eventually(t, "a load gets every record", func() bool {
				var got []string
				for offset := int64(0); offset < int64(len(values)); {
					buf, err := leader.ReadLocal(offset, 2*len(write("value 0", nil).Records), nil, c.state("t").LeaderEpoch)
					if err != nil {
						return false
					}
					for len(buf) > 0 {
						var b batch.Batch
						if b, buf, err = batch.Next(buf); err != nil || b.VerifyCRC() != nil {
							t.Fatalf("a load got damaged bytes at offset %d", offset)
						}
						got, offset = append(got, valuesOf(t, b)...), b.LastOffset()+1
					}
				}
				wantEqual(t, "the records", fmt.Sprint(got), fmt.Sprint(values))
				return true
			})
		})
	}
}
